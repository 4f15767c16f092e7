// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Lengths of time and moments, as people type them. */
#include <ctype.h>
#include <time.h>

#include "cepctl.h"

#define TIME_MAX_US	3600e6

static bool is_word(const char *text, size_t len, const char *word)
{
	return strlen(word) == len && !strncasecmp(text, word, len);
}

/* Zero if there is no such unit. */
static double unit_us(const char *text, size_t len)
{
	static const struct {
		const char *names[5];
		double us;
	} units[] = {
		{ { "us" }, 1 },
		{ { "ms" }, 1e3 },
		{ { "s", "sec", "second", "seconds" }, 1e6 },
		{ { "m", "min", "minute", "minutes" }, 60e6 },
		{ { "h", "hr", "hour", "hours" }, 3600e6 },
		{ { "d", "day", "days" }, 86400e6 },
		{ { "w", "week", "weeks" }, 7 * 86400e6 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (const char *const *name = units[i].names; *name; name++)
			if (is_word(text, len, *name))
				return units[i].us;
	return 0;
}

/* "2", "0.5s", "1h30m" or "2 hours". Returns what follows, or NULL. */
static const char *read_length(const char *text, double *us)
{
	const char *start = text;

	for (*us = 0; isdigit((unsigned char)*text) || *text == '.'; text += strspn(text, " ")) {
		char *end;
		double value = strtod(text, &end), unit;
		size_t len = 0;

		if (end == text)
			return NULL;
		end += strspn(end, " ");
		while (isalpha((unsigned char)end[len]))
			len++;
		unit = text == start && !*end ? 1e6 : unit_us(end, len);
		if (!unit)
			return NULL;
		*us += value * unit;
		text = end + len;
	}
	return text == start ? NULL : text;
}

uint64_t parse_time_us(struct argp_state *state, const char *what, const char *text)
{
	double us;
	const char *rest = read_length(text, &us);

	if (rest && !*rest && us <= TIME_MAX_US)
		return us;
	argp_error(state, "%s must be a time of at most an hour, such as 2, 0.5s or 20ms, not '%s'",
		   what, text);
	return 0;
}

/* Returns what follows, or NULL after changing nothing. */
static const char *read_fields(const char *text, const char *format, struct tm *moment)
{
	struct tm copy = *moment;
	const char *rest = strptime(text, format, &copy);

	if (rest)
		*moment = copy;
	return rest;
}

/* Returns what follows the day, if the text starts with one. */
static const char *read_day(const char *text, struct tm *moment)
{
	size_t len = strcspn(text, " ");

	if (is_word(text, len, "yesterday"))
		moment->tm_mday--;
	else if (!is_word(text, len, "today"))
		return read_fields(text, "%Y-%m-%d", moment) ?: text;
	return text + len;
}

/* A day, a time of day, or both; local unless it ends in a zone. Negative if it is not that. */
static time_t read_date(const char *text, time_t now)
{
	struct tm moment, zone = {};
	const char *clock, *rest;
	time_t result;

	localtime_r(&now, &moment);
	moment.tm_hour = 0;
	moment.tm_min = 0;
	moment.tm_sec = 0;
	clock = read_day(text, &moment);
	rest = clock + strspn(clock, " T");
	if (*rest || clock == text)
		rest = read_fields(rest, "%H:%M:%S", &moment) ?: read_fields(rest, "%H:%M", &moment);
	if (!rest)
		return -1;
	if (*rest) {
		rest = strcmp(rest, " UTC") ? strptime(rest, "%z", &zone) : "";
		return rest && !*rest ? timegm(&moment) - zone.tm_gmtoff : -1;
	}
	moment.tm_isdst = -1;
	result = mktime(&moment);
	/* In the morning, "22:00" is last night. */
	if (clock == text && result > now) {
		moment.tm_mday--;
		moment.tm_isdst = -1;
		result = mktime(&moment);
	}
	return result;
}

/* Since the epoch. A length of time means so long ago. */
uint64_t parse_moment_us(struct argp_state *state, const char *text)
{
	uint64_t now = epoch_us();
	double ago;
	const char *rest = read_length(text + (*text == '-'), &ago);
	time_t seconds;

	if (rest && (!*rest || !strcasecmp(rest, "ago")))
		return ago < now ? now - (uint64_t)ago : 0;
	if (!strcasecmp(text, "now"))
		return now;
	if (*text == '@')
		return parse_number(state, "the time after @", text + 1, 0, UINT32_MAX) * 1000000;
	seconds = read_date(text, now / 1000000);
	if (seconds < 0)
		argp_error(state, "'%s' is not a time such as 2h, 03:00, yesterday or 2031-05-17 22:00",
			   text);
	return seconds * 1000000ULL;
}
