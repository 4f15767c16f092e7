// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <infiniband/verbs.h>

#include "base/error.h"
#include "base/settings.h"

#define PREFIX "CEP_JOB_"
#define DAY_MS (24 * 3600 * 1000)
#define DEPTH_MAX (1 << 24)

struct word {
	const char *name;
	int value;
};

enum kind { NUMBER, TIME, WORD, TEXT };

struct setting {
	const char *name;
	size_t offset;
	const char *initial;
	enum kind kind;
	int min, max;
	const struct word *words;	/* accepted beside a number or time */
};

static const struct word automatic[] = { { "auto", UNSET }, {} };
static const struct word any[] = { { "any", 0 }, {} };
static const struct word never[] = { { "off", 0 }, {} };
static const struct word sl_words[] = { { "auto", UNSET }, { "sa", SL_FROM_SA }, {} };
static const struct word on_off_auto[] = {
	{ "auto", SWITCH_AUTO }, { "on", 1 }, { "off", 0 }, { "yes", 1 }, { "no", 0 },
	{ "true", 1 }, { "false", 0 }, { "1", 1 }, { "0", 0 }, {}
};

/* The same without "auto". */
#define ON_OFF (on_off_auto + 1)

static const struct word link_layers[] = {
	{ "auto", UNSET },
	{ "infiniband", IBV_LINK_LAYER_INFINIBAND }, { "ib", IBV_LINK_LAYER_INFINIBAND },
	{ "ethernet", IBV_LINK_LAYER_ETHERNET }, { "roce", IBV_LINK_LAYER_ETHERNET }, {}
};

static const struct word addressings[] = {
	{ "auto", UNSET }, { "lid", BY_LID }, { "gid", BY_GID }, { "ip", BY_IP }, {}
};

static const struct word gid_types[] = {
	{ "auto", UNSET }, { "ib", IBV_GID_TYPE_IB },
	{ "roce-v1", IBV_GID_TYPE_ROCE_V1 }, { "v1", IBV_GID_TYPE_ROCE_V1 },
	{ "roce-v2", IBV_GID_TYPE_ROCE_V2 }, { "v2", IBV_GID_TYPE_ROCE_V2 }, {}
};

static const struct word mtus[] = {
	{ "auto", UNSET }, { "256", IBV_MTU_256 }, { "512", IBV_MTU_512 },
	{ "1024", IBV_MTU_1024 }, { "2048", IBV_MTU_2048 }, { "4096", IBV_MTU_4096 },
	{ "1k", IBV_MTU_1024 }, { "2k", IBV_MTU_2048 }, { "4k", IBV_MTU_4096 }, {}
};

static const struct word launchers[] = {
	{ "auto", UNSET }, { "pmix", LAUNCHER_PMIX }, { "pmi1", LAUNCHER_PMI1 }, {}
};

static const struct word log_levels[] = {
	{ "quiet", LOG_QUIET }, { "warn", LOG_WARN }, { "info", LOG_INFO },
	{ "debug", LOG_DEBUG }, {}
};

#define FIELD(field) #field, offsetof(struct settings, field)

static const struct setting all_settings[] = {
	{ FIELD(devices),	  "",	   TEXT,   0, 0, NULL },
	{ FIELD(network),	  "",	   TEXT,   0, 0, NULL },
	{ FIELD(adapters),	  "auto",  NUMBER, 1, INT_MAX, automatic },
	{ FIELD(ports),		  "1",	   NUMBER, 1, PORTS_PER_ADAPTER_MAX, NULL },
	{ FIELD(port),		  "auto",  NUMBER, 1, 255, automatic },
	{ FIELD(qps_per_port),	  "1",	   NUMBER, 1, QPS_PER_PORT_MAX, NULL },
	{ FIELD(link_layer),	  "auto",  WORD,   0, 0, link_layers },
	{ FIELD(addressing),	  "auto",  WORD,   0, 0, addressings },
	{ FIELD(gid_type),	  "auto",  WORD,   0, 0, gid_types },
	{ FIELD(gid_index),	  "auto",  NUMBER, 0, 255, automatic },
	{ FIELD(pkey),		  "auto",  NUMBER, 1, 0xffff, automatic },
	{ FIELD(numa_distance),	  "auto",  NUMBER, 0, 255, automatic },
	{ FIELD(mtu),		  "auto",  WORD,   0, 0, mtus },
	{ FIELD(traffic_class),	  "auto",  NUMBER, 0, 255, automatic },
	{ FIELD(sl),		  "auto",  NUMBER, 0, SL_MAX, sl_words },
	{ FIELD(xrc),		  "off",   WORD,   0, 0, on_off_auto },
	{ FIELD(xrc_dir),	  "/dev/shm", TEXT, 0, 0, NULL },
	{ FIELD(srq),		  "auto",  WORD,   0, 0, on_off_auto },
	{ FIELD(blocking),	  "on",	   WORD,   0, 0, ON_OFF },
	{ FIELD(cq_depth),	  "auto",  NUMBER, 1, DEPTH_MAX, automatic },
	{ FIELD(srq_depth),	  "256",   NUMBER, 1, DEPTH_MAX, NULL },
	{ FIELD(send_depth),	  "32",	   NUMBER, 1, SEND_DEPTH_MAX, NULL },
	{ FIELD(recv_depth),	  "32",	   NUMBER, 1, DEPTH_MAX, NULL },
	{ FIELD(send_sge),	  "1",	   NUMBER, 1, 1024, NULL },
	{ FIELD(recv_sge),	  "1",	   NUMBER, 1, 1024, NULL },
	{ FIELD(read_depth),	  "auto",  NUMBER, 0, 255, automatic },
	{ FIELD(ack_timeout),	  "1s",	   TIME,   1, 3600 * 1000, NULL },
	/* Soft-RoCE takes 7 to mean for ever, and would never report a dead peer. */
	{ FIELD(retry_count),	  "6",	   NUMBER, 0, 7, NULL },
	{ FIELD(rnr_retry),	  "7",	   NUMBER, 0, 7, NULL },
	{ FIELD(rnr_timer),	  "12",	   NUMBER, 0, 31, NULL },
	{ FIELD(message_size),	  "any",   NUMBER, 1, INT_MAX, any },
	{ FIELD(copy_limit),	  "64k",   NUMBER, 0, 1 << 24, NULL },
	{ FIELD(pin_limit),	  "4m",	   NUMBER, 0, INT_MAX, NULL },
	{ FIELD(shared_memory),	  "on",	   WORD,   0, 0, ON_OFF },
	{ FIELD(send_buffers),	  "128",   NUMBER, 1, 1 << 20, NULL },
	{ FIELD(queue_limit),	  "1024",  NUMBER, 1, DEPTH_MAX, NULL },
	{ FIELD(inbox_limit),	  "16k",   NUMBER, 1, DEPTH_MAX, NULL },
	{ FIELD(methods),	  "",	   TEXT,   0, 0, NULL },
	{ FIELD(exclude_methods), "",	   TEXT,   0, 0, NULL },
	{ FIELD(eager),		  "off",   WORD,   0, 0, ON_OFF },
	{ FIELD(eager_threshold), "0",	   NUMBER, 0, INT_MAX, NULL },
	{ FIELD(gather),	  "off",   WORD,   0, 0, ON_OFF },
	{ FIELD(launcher),	  "auto",  WORD,   0, 0, launchers },
	{ FIELD(ud_buffers),	  "1024",  NUMBER, 16, 1 << 16, NULL },
	{ FIELD(connect_timeout), "30s",   TIME,   20, 3600 * 1000, NULL },
	{ FIELD(resend),	  "100ms", TIME,   20, 60 * 1000, NULL },
	{ FIELD(keepalive),	  "20s",   TIME,   20, DAY_MS, never },
	{ FIELD(barrier_timeout), "5min",  TIME,   20, DAY_MS, NULL },
	{ FIELD(verbose),	  "warn",  NUMBER, LOG_QUIET, LOG_DEBUG, log_levels },
};

static const struct word count_units[] = { { "", 1 }, { "k", 1 << 10 }, { "m", 1 << 20 }, {} };
static const struct word time_units[] = { { "ms", 1 }, { "s", 1000 }, { "min", 60000 }, {} };

static const struct word *find_word(const struct word *word, const char *name)
{
	for (; word && word->name; word++)
		if (!strcasecmp(word->name, name))
			return word;
	return NULL;
}

/* Decimal or 0x hexadecimal, a fraction if the unit makes it whole, and a unit. */
static bool parse_quantity(const char *text, const struct word *units, int min, int max,
			   int *value)
{
	unsigned long long number, scale = 1;
	const struct word *unit;
	char *end;

	if (!isdigit((unsigned char)*text))
		return false;
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (number > INT_MAX)
		return false;
	if (*end == '.')
		for (end++; isdigit((unsigned char)*end) && scale < 1000; end++, scale *= 10)
			number = number * 10 + (*end - '0');
	unit = find_word(units, end);
	if (!unit || number * unit->value % scale)
		return false;
	number = number * unit->value / scale;
	if (number < (unsigned int)min || number > (unsigned int)max)
		return false;
	*value = (int)number;
	return true;
}

int settings_split_item(char *item, int min, int max, int *number)
{
	char *colon = strchr(item, ':');

	*number = UNSET;
	if (!colon)
		return 0;
	*colon = '\0';
	return parse_quantity(colon + 1, count_units, min, max, number) ? 0 : -EINVAL;
}

static int refuse(const struct setting *setting, const char *source, const char *value)
{
	char valid[ERROR_MAX] = "";

	if (setting->kind == NUMBER)
		list_append(valid, sizeof(valid), "%d to %d", setting->min, setting->max);
	if (setting->kind == TIME)
		list_append(valid, sizeof(valid), "%dms to %ds, with a unit (ms, s or min)",
			    setting->min, setting->max / 1000);
	for (const struct word *word = setting->words; word && word->name; word++)
		list_append(valid, sizeof(valid), "%s", word->name);
	return fail(-EINVAL, "%s=%.40s: valid values are %s", source, value, valid);
}

static int assign(struct settings *settings, const struct setting *setting,
		  const char *source, const char *value)
{
	const struct word *word = find_word(setting->words, value);
	void *field = (char *)settings + setting->offset;

	if (setting->kind == TEXT) {
		if (snprintf(field, SETTING_TEXT_MAX, "%s", value) >= SETTING_TEXT_MAX)
			return fail(-EINVAL, "%s: longer than %d characters", source,
				    SETTING_TEXT_MAX - 1);
		return 0;
	}
	if (word) {
		*(int *)field = word->value;
		return 0;
	}
	if (setting->kind != WORD &&
	    parse_quantity(value, setting->kind == TIME ? time_units : count_units,
			   setting->min, setting->max, field))
		return 0;
	return refuse(setting, source, value);
}

static const struct setting *find_setting(const char *name, size_t len)
{
	for (size_t i = 0; i < ARRAY_SIZE(all_settings); i++)
		if (strlen(all_settings[i].name) == len &&
		    !strncasecmp(all_settings[i].name, name, len))
			return &all_settings[i];
	return NULL;
}

static int load_variable(struct settings *settings, const struct setting *setting)
{
	const char *value;
	char variable[64];

	snprintf(variable, sizeof(variable), PREFIX "%s", setting->name);
	for (char *c = variable; *c; c++)
		*c = (char)toupper(*c);
	value = secure_getenv(variable);
	return assign(settings, setting, variable, value && *value ? value : setting->initial);
}

static int load_option(struct settings *settings, const char *option)
{
	size_t len = strcspn(option, "=");
	const struct setting *setting = find_setting(option, len);

	if (!setting)
		return fail(-EINVAL, "%.60s: no such setting", option);
	if (!option[len])
		return fail(-EINVAL, "%s: expected %s=VALUE", option, setting->name);
	return assign(settings, setting, setting->name, option + len + 1);
}

int settings_load(struct settings *settings, const char *options)
{
	char *words = strdup(options ?: ""), *rest = words, *option;
	int err = words ? 0 : no_memory();

	for (size_t i = 0; i < ARRAY_SIZE(all_settings) && !err; i++)
		err = load_variable(settings, &all_settings[i]);
	while (!err && (option = strtok_r(rest, " \t\n", &rest)))
		err = load_option(settings, option);
	free(words);
	return err;
}

const char *settings_stray_variable(void)
{
	for (char **entry = environ; entry && *entry; entry++) {
		const char *name;

		if (strncmp(*entry, PREFIX, strlen(PREFIX)) != 0)
			continue;
		name = *entry + strlen(PREFIX);
		if (!find_setting(name, strcspn(name, "=")))
			return *entry;
	}
	return NULL;
}
