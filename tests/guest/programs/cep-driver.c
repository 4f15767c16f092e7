// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * libucm by remote control, for tests/guest/cep.py.
 *
 * Each input line is a libucm call without its prefix, then key=value words:
 * cep=, data= in hexadecimal, and the members of the call's structure. wait=1
 * chooses a call's blocking form. The output is a JSON line for each event that
 * the call took, then one with "result".
 *
 * SIGUSR1 interrupts the call in progress, and SIGUSR2 cancels its CEP.
 */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/driver.h"

#define MAX_RECORDS	64
#define UNUSED		__attribute__((unused))

/* A structure with the members that the line names. */
#define PARAM(type, fields)	((struct type *)fill(&(struct type) {}, fields, ""))

struct cep_channel *channel;
struct json_object *reply;

static _Atomic uint32_t current_cep;
static struct cep_event events[MAX_RECORDS];
static struct bytes data;
static bool blocking;

/* Reports the outcome of a blocking call, which it left in events[0]. */
static int outcome(int ret)
{
	if (events->type != CEP_EVENT_NONE)
		report_event(events);
	return ret;
}

static int report_events(int count)
{
	for (int i = 0; i < count; i++)
		report_event(&events[i]);
	return count;
}

/* With destroy=, each callback destroys that CEP, whose own events must then stay away. */
static void on_event(struct cep_channel *own, struct cep_callback *callback UNUSED,
		     const struct cep_event *event)
{
	report_event(event);
	cep_destroy(own, number_argument("destroy", 0));
}

static void *context_argument(void)
{
	static struct cep_callback callback = { on_event };

	if (number_argument("callback", 0))
		return &callback;
	return (void *)(uintptr_t)number_argument("context", 0);
}

static int do_create(uint32_t cep)
{
	int ret = cep_create(channel, context_argument(), &cep);

	add_number(reply, "cep", cep);
	return ret;
}

static int do_destroy(uint32_t cep)
{
	return cep_destroy(channel, cep);
}

static int do_set_context(uint32_t cep)
{
	return cep_set_context(channel, cep, context_argument());
}

static int do_set_options(uint32_t cep)
{
	return cep_set_options(channel, cep, PARAM(cep_options, options_fields));
}

static int do_set_discriminator(uint32_t cep)
{
	return cep_set_discriminator(channel, cep, number_argument("offset", 0), data.data,
				     data.len);
}

static int do_cancel(uint32_t cep)
{
	return cep_cancel(channel, cep);
}

static int do_describe(uint32_t cep)
{
	return cep_describe(channel, cep, events) ?: report_events(1);
}

static int do_resolve(uint32_t cep)
{
	const struct cep_resolve_param *param = PARAM(cep_resolve_param, resolve_fields);

	return blocking ? outcome(cep_resolve_wait(channel, cep, param, events)) :
			  cep_resolve(channel, cep, param);
}

static int do_set_path(uint32_t cep)
{
	return cep_set_path(channel, cep, PARAM(cep_path_param, path_param_fields));
}

static int do_connect(uint32_t cep)
{
	const struct cep_conn_param *param = PARAM(cep_conn_param, conn_fields);

	if (blocking)
		return outcome(cep_connect_wait(channel, cep, param, data.data, data.len, events));
	return cep_connect(channel, cep, param, data.data, data.len);
}

static int do_confirm(uint32_t cep)
{
	return blocking ? outcome(cep_confirm_wait(channel, cep, data.data, data.len, events)) :
			  cep_confirm(channel, cep, data.data, data.len);
}

static int offer(uint32_t cep, typeof(cep_listen) *call)
{
	struct cep_listen_param *param = PARAM(cep_listen_param, listen_fields);
	int ret = call(channel, cep, param);

	add_number(reply, "ip_port", param->out_ip_port);
	add_number(reply, "service_id", param->out_service_id);
	return ret;
}

static int do_listen(uint32_t cep)
{
	return offer(cep, cep_listen);
}

static int do_sidr_register(uint32_t cep)
{
	return offer(cep, cep_sidr_register);
}

static int do_accept(uint32_t cep)
{
	const struct cep_conn_param *param = PARAM(cep_conn_param, conn_fields);

	if (blocking)
		return outcome(cep_accept_wait(channel, cep, param, data.data, data.len, events));
	return cep_accept(channel, cep, param, data.data, data.len);
}

static int do_discard(uint32_t cep)
{
	return cep_discard(channel, cep);
}

static int do_establish(uint32_t cep)
{
	return cep_establish(channel, cep);
}

static int do_reject(uint32_t cep)
{
	return cep_reject(channel, cep, PARAM(cep_answer_param, answer_fields), data.data,
			  data.len);
}

static int do_delay(uint32_t cep)
{
	return cep_delay(channel, cep, number_argument("time_us", 0), data.data, data.len);
}

static int do_disconnect(uint32_t cep)
{
	return blocking ? outcome(cep_disconnect_wait(channel, cep, data.data, data.len, events)) :
			  cep_disconnect(channel, cep, data.data, data.len);
}

static int do_sidr_query(uint32_t cep)
{
	const struct cep_query_param *param = PARAM(cep_query_param, query_fields);

	if (blocking)
		return outcome(cep_sidr_query_wait(channel, cep, param, data.data, data.len,
						   events));
	return cep_sidr_query(channel, cep, param, data.data, data.len);
}

static int do_sidr_respond(uint32_t cep)
{
	return cep_sidr_respond(channel, cep, PARAM(cep_answer_param, answer_fields), data.data,
				data.len);
}

static int do_set_alternate(uint32_t cep)
{
	const struct cep_path_param *param = PARAM(cep_path_param, path_param_fields);

	if (blocking)
		return outcome(cep_call_wait(channel, CEP_OP_SET_ALTERNATE, cep, param,
					     sizeof(*param), data.data, data.len, events));
	return cep_set_alternate(channel, cep, &param->path, data.data, data.len);
}

static int do_alternate_respond(uint32_t cep)
{
	return cep_alternate_respond(channel, cep, PARAM(cep_answer_param, answer_fields),
				     data.data, data.len);
}

static int do_migrated(uint32_t cep)
{
	struct cep_path old_path = {};
	int ret = cep_migrated(channel, cep, &old_path);

	json_object_object_add(reply, "old_path", to_json(&old_path, path_fields));
	return ret;
}

static int do_migrated_reload(uint32_t cep)
{
	return cep_migrated_reload(channel, cep, data.data, data.len);
}

static size_t room_for_events(void)
{
	uint64_t room = number_argument("max_events", 1);

	return room < MAX_RECORDS ? room : MAX_RECORDS;
}

/* ceps= is a list with commas. */
static int do_wait(uint32_t cep UNUSED)
{
	static uint32_t ceps[CEP_BATCH_MAX + 1];
	char *list = (char *)text_argument("ceps");
	size_t count = 0;

	while (list && count <= CEP_BATCH_MAX)
		ceps[count++] = strtoul(strsep(&list, ","), NULL, 0);
	return report_events(cep_wait(channel, ceps, count, events, room_for_events(),
				      number_argument("timeout_us", CEP_FOREVER)));
}

static int do_read(uint32_t cep UNUSED)
{
	return report_events(cep_read(channel, events, room_for_events()));
}

static int do_read_ahead(uint32_t cep UNUSED)
{
	return cep_read_ahead(channel, number_argument("timeout_us", CEP_FOREVER));
}

/* Takes all that has been read ahead. */
static int do_next_events(uint32_t cep UNUSED)
{
	int count = 0;

	while (count < MAX_RECORDS && cep_next_event(channel, &events[count]))
		count++;
	return report_events(count);
}

static int do_poll(uint32_t cep UNUSED)
{
	struct pollfd readable = { .fd = cep_fd(channel), .events = POLLIN };
	int ret = poll(&readable, 1, (int)(number_argument("timeout_us", 0) / 1000));

	return ret < 0 ? -errno : ret;
}

static int do_dispatch(uint32_t cep UNUSED)
{
	return cep_dispatch(channel, number_argument("timeout_us", CEP_FOREVER));
}

static int do_list_ports(uint32_t cep UNUSED)
{
	struct json_object *list = json_object_new_array();
	struct cep_port_info port;
	uint64_t cursor = 0;
	int ret;

	json_object_object_add(reply, "ports", list);
	while ((ret = cep_list_ports(channel, &cursor, &port, 1)) > 0)
		json_object_array_add(list, to_json(&port, port_fields));
	return ret;
}

static int do_list(uint32_t cep UNUSED)
{
	struct json_object *list = json_object_new_array();
	struct cep_entry entries[MAX_RECORDS];
	uint64_t cursor = 0;
	int ret;

	json_object_object_add(reply, "entries", list);
	while ((ret = cep_list(channel, &cursor, entries, MAX_RECORDS)) > 0)
		for (int i = 0; i < ret; i++)
			json_object_array_add(list, entry_to_json(&entries[i]));
	return ret;
}

static int do_read_counters(uint32_t cep UNUSED)
{
	struct cep_counters counters = {};
	int ret = cep_read_counters(channel, number_argument("device", 0),
				    number_argument("port", 1), number_argument("flags", 0),
				    &counters);

	json_object_object_add(reply, "counters", to_json(&counters, counters_fields));
	return ret;
}

static int do_default_traffic_class(uint32_t cep UNUSED)
{
	return cep_default_traffic_class(&PARAM(cep_resolve_param, resolve_fields)->local);
}

#define COMMAND(name)	{ #name, do_##name }

static const struct command cm_commands[] = {
	COMMAND(create), COMMAND(destroy), COMMAND(set_context), COMMAND(set_options),
	COMMAND(set_discriminator), COMMAND(cancel), COMMAND(describe), COMMAND(resolve),
	COMMAND(set_path), COMMAND(connect), COMMAND(confirm), COMMAND(listen), COMMAND(accept),
	COMMAND(discard), COMMAND(establish), COMMAND(reject), COMMAND(delay), COMMAND(disconnect),
	COMMAND(sidr_register), COMMAND(sidr_query), COMMAND(sidr_respond), COMMAND(set_alternate),
	COMMAND(alternate_respond), COMMAND(migrated), COMMAND(migrated_reload), COMMAND(wait),
	COMMAND(read), COMMAND(poll), COMMAND(dispatch), COMMAND(list_ports), COMMAND(list),
	COMMAND(read_counters), COMMAND(default_traffic_class), COMMAND(read_ahead),
	COMMAND(next_events), {}
};

static const struct command *find(const struct command *command, const char *name)
{
	while (command->name && strcmp(command->name, name) != 0)
		command++;
	return command->name ? command : NULL;
}

static void run(char *line)
{
	const char *name = split_line(line);
	const struct command *command = find(cm_commands, name) ?: find(qp_commands, name);

	if (!command)
		errx(2, "unknown command %s", name);
	current_cep = number_argument("cep", 0);
	blocking = number_argument("wait", 0);
	bytes_argument("data", &data);

	reply = json_object_new_object();
	json_object_object_add(reply, "result", json_object_new_int(command->run(current_cep)));
	check_all_arguments_used();
	puts(json_object_to_json_string_ext(reply, JSON_C_TO_STRING_PLAIN));
	fflush(stdout);
	json_object_put(reply);
}

static void on_signal(int number)
{
	if (number == SIGUSR2)
		cep_cancel(channel, current_cep);
}

int main(int argc, char **argv)
{
	bool nonblock = argc > 1 && !strcmp(argv[1], "--nonblock");
	int ret = cep_open(&channel, nonblock ? CEP_OPEN_NONBLOCK : 0);
	struct sigaction action = { .sa_handler = on_signal };
	char *line = NULL;
	size_t room = 0;

	if (ret)
		errx(1, "cep_open: %s", cep_strerror(ret));
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);

	while (!feof(stdin)) {
		if (getline(&line, &room, stdin) > 0)
			run(line);
		else if (ferror(stdin) && errno == EINTR)
			clearerr(stdin);
		else if (ferror(stdin))
			err(2, "stdin");
	}
	free(line);
	cep_close(channel);
	return 0;
}
