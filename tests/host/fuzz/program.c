// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Programs, which use the character device. A pointer into the first page is a bad one. */
#include "fuzz.h"

#define EVENTS_MAX	4
#define HANDLES_MAX	12
#define BAD_POINTER	8

/* The kernel reads as much as a structure claims to have, up to a page. */
union argument {
	struct cep_command command;
	struct cep_batch batch;
	struct cep_dump dump;
	struct cep_stats stats;
	struct cep_port_defaults defaults;
	u8 bytes[PAGE_SIZE];
};

static long program_ioctl(struct consumer *consumer, unsigned int request, void *argument)
{
	long err;

	shim_process_enter(consumer->process);
	err = shim_ioctl(consumer->file, request, argument);
	shim_process_enter(NULL);
	check_errno(err);
	return err;
}

static int program_open(struct consumer *consumer)
{
	bool privileged = consumer->kind == CONSUMER_PRIVILEGED;

	consumer->process = shim_process_create(privileged ? 0 : 1000, privileged ? U64_MAX : 0,
						consumer->host->node.net);
	shim_process_enter(consumer->process);
	consumer->file = shim_open(0);
	shim_process_enter(NULL);
	return PTR_ERR_OR_ZERO(consumer->file);
}

static void program_close(struct consumer *consumer)
{
	shim_close(consumer->file);
}

static u32 bad_size(struct input *in, u32 size)
{
	return size + one_of(in, 8, -4, PAGE_SIZE);
}

static void spoil_command(struct cep_command *command, u32 *param_size, struct input *in)
{
	switch (below(in, 10)) {
	case 0:
		command->size = bad_size(in, command->size);
		break;
	case 1:
		*param_size = bad_size(in, *param_size);
		break;
	case 2:
		command->op = one_of(in, 0, CEP_OP_WAIT + 1);
		break;
	case 3:
		command->flags = next_byte(in);
		break;
	case 4:
		command->param = one_of(in, 0, BAD_POINTER);
		break;
	case 5:
		command->data = BAD_POINTER;
		break;
	case 6:
		command->data_len = next_byte(in);
		break;
	case 7:
		command->value++;
		break;
	case 8:
		command->cep = U32_MAX;
		break;
	default:
		command->reserved = 1;
	}
}

/* The second command succeeds unless it is linked to a first that has failed. */
static int run_in_batch(struct consumer *consumer, struct cep_command *command, struct input *in)
{
	struct cep_command commands[PAGE_SIZE / sizeof(*command) + 1] = {
		*command, { sizeof(*command), CEP_OP_SET_OPTIONS, CEP_COMMAND_LINKED }
	};
	union argument page = { .batch = { sizeof(page.batch), sizeof(*command), (uintptr_t)commands, 2 } };
	int err;

	if (one_in(in, 8))
		page.batch.command_size = one_of(in, 4, 2 * PAGE_SIZE);
	err = program_ioctl(consumer, CEP_IOC_BATCH, &page);
	if (err)
		return err;
	check(page.batch.out_failed == !!commands[0].out_status + !!commands[1].out_status);
	check(!commands[0].out_status == (commands[1].out_status != -ECANCELED));
	command->cep = commands[0].cep;
	return commands[0].out_status;
}

static int program_call(struct endpoint *endpoint, struct call *call)
{
	u8 choices[] = { call->variant / 4, shim_random(256), shim_random(256) };
	struct input in = { choices, sizeof(choices) };
	union argument param = {}, page = { .command = {
		.size = sizeof(page.command),
		.op = call->op,
		.flags = call->variant & 2 ? CEP_COMMAND_SET_CONTEXT : 0,
		.cep = endpoint->handle,
		.param = call->param.size ? (uintptr_t)&param : 0,
		.value = call->value,
		.data = (uintptr_t)call->data,
		.data_len = call->len,
	} };

	if (call->variant >= 224)
		spoil_command(&page.command, &call->param.size, &in);
	memcpy(&param, &call->param, sizeof(call->param));
	if (call->variant & 1)
		return run_in_batch(endpoint->consumer, &page.command, &in);
	return program_ioctl(endpoint->consumer, CEP_IOC_COMMAND, &page);
}

static int run_plain(struct consumer *consumer, enum cep_op op, u32 *handle, void *param)
{
	struct cep_command command = { sizeof(command), op, .cep = *handle, .param = (uintptr_t)param };
	int err = program_ioctl(consumer, CEP_IOC_COMMAND, &command);

	*handle = command.cep;
	return err;
}

static int program_create(struct endpoint *endpoint, struct input *in)
{
	struct cep_options options = { sizeof(options), one_in(in, 32) ? ~0U : 0 };
	u32 handle = 0;
	int err = run_plain(endpoint->consumer, CEP_OP_CREATE, &handle, &options);

	endpoint->handle = handle;
	return err;
}

static void program_destroy(struct endpoint *endpoint)
{
	int err;

	do
		err = run_plain(endpoint->consumer, CEP_OP_DESTROY, &endpoint->handle, NULL);
	while (err == -EFAULT);
	check(!err);
}

static int program_describe(struct endpoint *endpoint, struct cep_event *now)
{
	now->size = sizeof(*now);
	return run_plain(endpoint->consumer, CEP_OP_DESCRIBE, &endpoint->handle, now);
}

static void describe_oddly(struct endpoint *endpoint, struct input *in)
{
	union argument page = { .command.size = bad_size(in, sizeof(struct cep_event)) };

	run_plain(endpoint->consumer, CEP_OP_DESCRIBE, &endpoint->handle,
		  one_in(in, 4) ? (void *)BAD_POINTER : &page);
}

static struct endpoint *find_handle(const struct consumer *consumer, u32 handle)
{
	for (u32 i = 0; i < world.nr_endpoints; i++)
		if (world.endpoints[i].consumer == consumer && world.endpoints[i].handle == handle)
			return &world.endpoints[i];
	return NULL;
}

static struct endpoint *take_event(struct consumer *consumer, const struct cep_event *event,
				   u64 began)
{
	struct endpoint *endpoint = find_handle(consumer, event->cep);

	if (event->flags & CEP_EVENT_NEW_CEP) {
		check(!endpoint);
		endpoint = endpoint_adopt(consumer, find_handle(consumer, event->listener));
	}
	if (!endpoint) {
		consumer->lossy = true;
		return NULL;
	}
	check(!endpoint->died_at || endpoint->died_at > began);
	endpoint->handle = event->cep;
	check_event(endpoint, event);
	return endpoint;
}

static int wait_for_events(struct consumer *consumer, struct cep_event *events, struct input *in)
{
	u32 handles[HANDLES_MAX], none = 0;
	struct cep_wait_param param = {
		.size = sizeof(param),
		.event_size = sizeof(*events),
		.ceps = (uintptr_t)handles,
		.events = (uintptr_t)events,
		.max_events = EVENTS_MAX,
	};

	param.timeout_us = in->left ? one_of(in, 0, 100, 20 * MS, CEP_FOREVER) : 0;
	for (u32 count = one_of(in, 0, 1, 2, HANDLES_MAX); param.num_ceps < count; param.num_ceps++) {
		struct endpoint *endpoint = endpoint_get(in, consumer);

		handles[param.num_ceps] = endpoint ? endpoint->handle : 0;
		if (endpoint)
			endpoint_put(endpoint);
	}
	switch (below(in, 24)) {
	case 19:
		param.reserved = 1;
		break;
	case 20:
		param.event_size = one_of(in, 4, 2 * PAGE_SIZE);
		break;
	case 21:
		param.max_events = 0;
		break;
	case 22:
		param.ceps = BAD_POINTER;
		break;
	case 23:
		param.events = BAD_POINTER;
		break;
	}
	return run_plain(consumer, CEP_OP_WAIT, &none, &param) ? 0 : param.out_num_events;
}

static int read_events(struct consumer *consumer, struct cep_event *events, size_t size)
{
	ssize_t result = shim_read(consumer->file, events, size);

	if (result < 0 && result != -ERESTARTSYS)
		check_errno(result);
	return max_t(ssize_t, result, 0) / sizeof(*events);
}

static int get_events(struct consumer *consumer, struct cep_event *events, struct input *in)
{
	bool fatal = one_in(in, 2);
	struct watchdog watchdog;
	int count;

	if (one_in(in, 4))
		shim_poll(consumer->file, 10 * MS);
	watchdog_start(&watchdog, 50 * MS, fatal);
	if (one_in(in, 3))
		count = read_events(consumer, events, one_of(in, 700, 1400, 2800, 100));
	else
		count = wait_for_events(consumer, events, in);
	watchdog_stop(&watchdog);
	return count;
}

static bool program_fetch(struct consumer *consumer, struct input *in, bool block)
{
	u64 began = ++world.ticks, faults = shim_faults.uaccess.hits;
	struct endpoint *endpoints[EVENTS_MAX];
	struct cep_event events[EVENTS_MAX] = {};
	int count;

	consumer->unordered |= consumer->readers++;
	count = block ? read_events(consumer, events, sizeof(events)) : get_events(consumer, events, in);
	consumer->readers--;
	consumer->lossy |= faults != shim_faults.uaccess.hits;
	for (int i = 0; i < count; i++)
		endpoints[i] = take_event(consumer, &events[i], began);
	for (int i = 0; i < count; i++)
		if (endpoints[i] && endpoint_react(endpoints[i], events[i].state))
			endpoint_destroy(endpoints[i]);
	return count;
}

static void dump(struct consumer *consumer, struct input *in)
{
	static const u32 requests[] = { CEP_IOC_LIST, CEP_IOC_PORTS, CEP_IOC_HISTORY, CEP_IOC_PEERS };
	static const u32 sizes[] = {
		sizeof(struct cep_entry), sizeof(struct cep_port_info), sizeof(struct cep_failure),
		sizeof(struct cep_peer_info),
	};
	int which = below(in, ARRAY_SIZE(requests));
	u8 records[PAGE_SIZE];
	union argument page = { .dump = {
		.size = sizeof(page.dump),
		.record_size = sizes[which] + one_of(in, 0, 64),
		.records = (uintptr_t)records,
		.max_records = 8,
	} };

	if (one_in(in, 4))
		page.dump.record_size = bad_size(in, page.dump.record_size);
	if (one_in(in, 8))
		page.dump.max_records = 0;
	if (one_in(in, 8))
		page.dump.records = BAD_POINTER;
	while (!program_ioctl(consumer, requests[which], &page) && page.dump.out_num_records)
		check(page.dump.out_num_records <= page.dump.max_records);
}

static void kill(struct consumer *consumer, struct input *in)
{
	struct endpoint *endpoint = endpoint_get(in, NULL);
	struct cep_event now = {};

	if (!endpoint)
		return;
	endpoint->consumer->interface->describe(endpoint, &now);
	endpoint_put(endpoint);
	program_ioctl(consumer, CEP_IOC_KILL, &(struct cep_kill){
		sizeof(struct cep_kill), one_in(in, 16), now.local_id, now.remote_id
	});
}

void step_observe(struct input *in)
{
	struct host *host = pick_host(in);
	struct consumer *consumer = &host->consumers[one_of(in, CONSUMER_PRIVILEGED, CONSUMER_PROGRAM)];
	u32 device = host->paths[0].device, port = one_of(in, 1, 1, 2, 0);
	union argument page = {};

	switch (below(in, 8)) {
	case 0:
	case 1:
		check_entries();
		break;
	case 2:
	case 3:
		dump(consumer, in);
		break;
	case 4:
		kill(consumer, in);
		break;
	case 5:
		page.stats = (struct cep_stats){ sizeof(page.stats), below(in, 5), device, port };
		program_ioctl(consumer, CEP_IOC_STATS, &page);
		break;
	case 6:
		page.defaults = (struct cep_port_defaults){
			sizeof(page.defaults), device, port, next_byte(in)
		};
		program_ioctl(consumer, CEP_IOC_PORT_DEFAULTS, &page);
		break;
	default:
		spoil(in, &page, 16);
		program_ioctl(consumer, CEP_IOC_COMMAND + below(in, 11), &page);
	}
}

const struct interface program_interface = {
	.open = program_open,
	.close = program_close,
	.create = program_create,
	.destroy = program_destroy,
	.call = program_call,
	.describe = program_describe,
	.inspect = describe_oddly,
	.fetch = program_fetch,
};
