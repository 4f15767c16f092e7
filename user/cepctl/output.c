// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Text, JSON and tables. */
#include <inttypes.h>
#include <libsmartcols.h>
#include <stdarg.h>
#include <time.h>

#include "output.h"

/* A long table goes out in parts, so that memory stays small. Columns only ever widen. */
#define TABLE_PART_ROWS	4096

struct output_options output;
static size_t elements_printed;

static error_t parse_output_option(int key, char *arg __attribute__((unused)),
				   struct argp_state *state)
{
	if (key == 'j')
		output.json = true;
	else if (key == 'P')
		output.json = output.pretty = true;
	else if (key == 'H')
		output.no_header = true;
	else if (key == 'h')
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option output_options[] = {
	{ "no-header", 'H', NULL, 0, "Leave out the table's headings", 0 },
	{ "json", 'j', NULL, 0, "Print JSON", 0 },
	{ "pretty", 'P', NULL, 0, "Print indented JSON", 0 },
	{ NULL, 'h', NULL, OPTION_HIDDEN, NULL, 0 },
	{}
};

const struct argp table_argp = { .options = output_options, .parser = parse_output_option };
const struct argp json_argp = { .options = output_options + 1, .parser = parse_output_option };

struct text text(const char *format, ...)
{
	struct text result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.s, sizeof(result.s), format, arguments);
	va_end(arguments);
	return result;
}

struct text address_text(const struct cep_addr *addr)
{
	struct text result = {};

	cep_addr_format(addr, result.s, sizeof(result.s));
	return result;
}

struct text explanation(const struct cep_event *event)
{
	struct text result = {};

	cep_explain(event, result.s, sizeof(result.s));
	return result;
}

struct text time_text(uint64_t us)
{
	if (us < 1000)
		return text("%" PRIu64 " us", us);
	if (us < 1000000)
		return text("%.*f ms", us < 100000 ? 2 : 0, us / 1e3);
	return us < 1000 * SECOND_US ? text("%.1f s", us / 1e6) : age_text(us);
}

/* In its two largest units. */
struct text age_text(uint64_t us)
{
	uint64_t seconds = us / SECOND_US, minutes = seconds / 60, hours = minutes / 60;

	if (hours >= 24)
		return text("%" PRIu64 "d%02" PRIu64 "h", hours / 24, hours % 24);
	if (hours)
		return text("%" PRIu64 "h%02" PRIu64 "m", hours, minutes % 60);
	if (minutes)
		return text("%" PRIu64 "m%02" PRIu64 "s", minutes, seconds % 60);
	return text("%" PRIu64 "s", seconds);
}

struct text date_text(uint64_t since_epoch_us)
{
	time_t seconds = since_epoch_us / SECOND_US;
	struct text result = {};
	struct tm local;

	strftime(result.s, sizeof(result.s), "%F %T", localtime_r(&seconds, &local));
	return result;
}

struct text printable(const char *untrusted, size_t size)
{
	struct text result = {};
	size_t len = 0;

	for (size_t i = 0; i < size && untrusted[i] && len + sizeof("\\xff") <= sizeof(result.s);
	     i++) {
		unsigned char c = untrusted[i];

		if (c >= ' ' && c <= '~' && c != '\\')
			result.s[len++] = c;
		else
			len += snprintf(result.s + len, sizeof(result.s) - len, "\\x%02x", c);
	}
	return result;
}

static struct json_object *put(struct json_object *object, const char *key, struct json_object *value)
{
	json_object_object_add(object, key, must(value));
	return value;
}

/* A NULL value leaves the key out. */
void put_string(struct json_object *object, const char *key, const char *value)
{
	if (value)
		put(object, key, json_object_new_string(value));
}

void put_number(struct json_object *object, const char *key, uint64_t value)
{
	put(object, key, json_object_new_int64((int64_t)value));
}

void put_bool(struct json_object *object, const char *key, bool value)
{
	put(object, key, json_object_new_boolean(value));
}

struct json_object *put_object(struct json_object *object, const char *key)
{
	return put(object, key, json_object_new_object());
}

struct json_object *put_array(struct json_object *object, const char *key)
{
	return put(object, key, json_object_new_array());
}

void append_string(struct json_object *array, const char *value)
{
	json_object_array_add(array, must(json_object_new_string(value)));
}

struct json_object *new_object(void)
{
	return must(json_object_new_object());
}

static void write_json(struct json_object *object)
{
	int style = output.pretty ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;

	fputs(json_object_to_json_string_ext(object, style | JSON_C_TO_STRING_NOSLASHESCAPE),
	      stdout);
	json_object_put(object);
}

void print_json(struct json_object *object)
{
	write_json(object);
	putchar('\n');
}

void print_json_element(struct json_object *object)
{
	fputs(elements_printed++ ? ",\n" : "[", stdout);
	write_json(object);
}

void end_json_array(void)
{
	puts(elements_printed ? "]" : "[]");
}

struct libscols_table *table_new(const char *const headings[], size_t count)
{
	struct libscols_table *table = must(scols_new_table());

	/* As for a pipe: a cell is never cut or folded to fit the window. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	scols_table_enable_noheadings(table, output.no_header);
	/* Cells are ASCII already, through printable(). */
	scols_table_enable_noencoding(table, true);
	for (size_t i = 0; i < count; i++) {
		bool numbers = *headings[i] == '>';

		must(scols_table_new_column(table, headings[i] + numbers, 0,
					    numbers ? SCOLS_FL_RIGHT : 0));
	}
	return table;
}

/* Prints the rows so far. */
void table_flush(struct libscols_table *table)
{
	if (scols_table_is_empty(table))
		return;
	scols_print_table(table);
	scols_table_remove_lines(table);
	scols_table_enable_noheadings(table, true);
	for (size_t i = 0; i < scols_table_get_ncols(table); i++) {
		struct libscols_column *column = scols_table_get_column(table, i);

		scols_column_set_whint(column, scols_column_get_width(column));
	}
}

void table_add(struct libscols_table *table, const char *const cells[])
{
	struct libscols_line *line;

	if (scols_table_get_nlines(table) == TABLE_PART_ROWS)
		table_flush(table);
	line = must(scols_table_new_line(table, NULL));
	for (size_t i = 0; i < scols_table_get_ncols(table); i++)
		scols_line_set_data(line, i, cells[i] && *cells[i] ? cells[i] : "-");
}

void table_end(struct libscols_table *table)
{
	/* The library prints no headings for an empty table. */
	if (scols_table_is_empty(table) && !scols_table_is_noheadings(table)) {
		size_t count = scols_table_get_ncols(table);

		for (size_t i = 0; i < count; i++) {
			struct libscols_column *column = scols_table_get_column(table, i);

			printf("%s%s", scols_cell_get_data(scols_column_get_header(column)),
			       i + 1 < count ? "  " : "\n");
		}
	}
	scols_print_table(table);
	scols_unref_table(table);
}
