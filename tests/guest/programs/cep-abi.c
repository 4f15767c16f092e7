// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: cep-abi LOCAL_IPV4
 *
 * Takes CEPs through their lives on loopback by bare ioctls. Each command is first
 * tried in every malformed way, which must give the right errno and change
 * nothing, and then runs padded with zeros, as a later program would send it.
 * Also built for 32 bits.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <infiniband/cep.h>

#define PADDING		16
#define BAD_POINTER	8
#define UNKNOWN_FLAG	(1U << 15)
#define CONTEXT		0x1122334455667788ULL

/* The same in every ABI. */
_Static_assert(sizeof(struct cep_command) == 56 && sizeof(struct cep_event) == 688 &&
	       sizeof(struct cep_conn_param) == 88 && sizeof(struct cep_listen_param) == 112,
	       "a structure's size has changed");

#define EXPECT(result, wanted)	expect(result, wanted, __LINE__)
#define STEP(op, cep, param, data_max) \
	step(cep_prepare(CEP_OP_##op, cep, param, sizeof(*(param)), data, data_max))
#define PLAIN_STEP(op, cep, data_max) \
	step(cep_prepare(CEP_OP_##op, cep, NULL, 0, data, data_max))

union padded {
	uint32_t size;
	uint64_t alignment;
	uint8_t bytes[4096];
};

static const uint8_t data[2 * CEP_DATA_MAX] = "private data";
static int fd, checks, current_op;

static void expect(long result, long wanted, int line)
{
	if (result != wanted)
		errx(1, "line %d, operation %d: %ld instead of %ld", line, current_op, result,
		     wanted);
	checks++;
}

static int call(unsigned long request, void *argument)
{
	return ioctl(fd, request, argument) ? -errno : 0;
}

static int submit(struct cep_command command)
{
	return call(CEP_IOC_COMMAND, &command);
}

static struct cep_event describe(uint32_t cep)
{
	struct cep_event event = {};

	if (cep)
		EXPECT(submit(cep_prepare(CEP_OP_DESCRIBE, cep, &event, sizeof(event), NULL, 0)), 0);
	return event;
}

/* A structure that has grown is still taken at its first length. */
static uint32_t shortest(unsigned long request, const struct cep_command *command,
			 const void *structure, uint32_t size)
{
	bool options = request == CEP_IOC_COMMAND && structure != command &&
		       (command->op == CEP_OP_CREATE || command->op == CEP_OP_SET_OPTIONS);

	return options ? offsetof(struct cep_options, keepalive_us) : size;
}

/* Tries the structure at @copy, which @argument is or points to, in each wrong size. */
static void try_sizes(unsigned long request, void *argument, union padded *copy, const void *good)
{
	uint32_t size = *(const uint32_t *)good;

	memset(copy, 0, sizeof(*copy));
	memcpy(copy, good, size);
	copy->size = 0;
	EXPECT(call(request, argument), -ENODATA);
	copy->size = shortest(request, argument, copy, size) - 1;
	EXPECT(call(request, argument), -ENODATA);
	copy->size = UINT32_MAX;
	EXPECT(call(request, argument), -E2BIG);
	copy->size = size + PADDING;
	copy->bytes[copy->size - 1] = 1;
	EXPECT(call(request, argument), -E2BIG);
	copy->bytes[copy->size - 1] = 0;
}

#define EXPECT_WITH(change, wanted) do {	\
	struct cep_command bad = command;	\
						\
	bad.change;				\
	EXPECT(submit(bad), wanted);		\
} while (0)

/* Returns the command's CEP. Its private data must be as long as is allowed. */
static uint32_t step(struct cep_command command)
{
	struct cep_event before = describe(command.cep), after;
	union padded padded_command, padded_param;
	void *param = (void *)(uintptr_t)command.param;

	current_op = command.op;
	if (!command.data_len)
		command.data = 0;
	EXPECT_WITH(flags |= UNKNOWN_FLAG, -EOPNOTSUPP);
	EXPECT_WITH(reserved = 1, -EOPNOTSUPP);
	if (command.cep)
		EXPECT_WITH(cep += 1000, -ENOENT);
	if (command.data_len) {
		EXPECT_WITH(data_len++, -EMSGSIZE);
		EXPECT_WITH(data_len = UINT32_MAX, -EMSGSIZE);
		EXPECT_WITH(data = BAD_POINTER, -EFAULT);
	}
	if (param) {
		EXPECT_WITH(param = BAD_POINTER, -EFAULT);
		command.param = (uintptr_t)&padded_param;
		try_sizes(CEP_IOC_COMMAND, &command, &padded_param, param);
	}
	try_sizes(CEP_IOC_COMMAND, &padded_command, &padded_command, &command);

	after = describe(command.cep);
	EXPECT(memcmp(&before, &after, sizeof(before)), 0);
	EXPECT(call(CEP_IOC_COMMAND, &padded_command), 0);
	memcpy(&command, &padded_command, sizeof(command));
	return command.cep;
}

static uint32_t create(void)
{
	struct cep_options options = {};
	struct cep_command command = cep_prepare(CEP_OP_CREATE, 0, &options, sizeof(options),
						 NULL, 0);

	command.flags = CEP_COMMAND_SET_CONTEXT;
	command.context = CONTEXT;
	return step(command);
}

/* Returns the event's CEP. */
static uint32_t await(uint32_t cep, enum cep_event_type type)
{
	struct cep_event event;
	struct cep_wait_param wait = {
		.event_size = sizeof(event),
		.ceps = (uintptr_t)&cep,
		.num_ceps = 1,
		.events = (uintptr_t)&event,
		.max_events = 1,
		.timeout_us = 60000000,
	};

	STEP(WAIT, 0, &wait, 0);
	EXPECT(event.type, type);
	EXPECT(event.context == CONTEXT, 1);
	if (event.message && event.message != CEP_MSG_SIDR_REP)
		EXPECT(memcmp(event.private_data, data, sizeof("private data")), 0);
	return event.cep;
}

static void test_lives(struct cep_addr address)
{
	uint32_t listener = create(), service = create(), active = create(), passive;
	struct cep_listen_param sidr = { .local = address, .flags = CEP_LISTEN_SIDR };
	struct cep_conn_param one = { .qpn = 0x7001 }, other = { .qpn = 0x7002 };
	struct cep_resolve_param where = { .remote = address };
	struct cep_listen_param listen = { .local = address };
	struct cep_path_param path = { .service_id = 1 };
	struct cep_answer_param answer = { .qpn = 2 };
	struct cep_query_param query = {};
	struct cep_options options = {};

	STEP(SET_OPTIONS, listener, &options, 0);
	PLAIN_STEP(SET_DISCRIMINATOR, active, CEP_REQ_DATA_MAX);
	STEP(LISTEN, listener, &listen, 0);
	STEP(LISTEN, service, &sidr, 0);
	STEP(RESOLVE, active, &where, 0);
	await(active, CEP_EVENT_RESOLVED);
	path.path = describe(active).path;
	STEP(SET_PATH, create(), &path, 0);

	STEP(SIDR_QUERY, active, &query, CEP_SIDR_REQ_DATA_MAX - CEP_IP_HEADER_SIZE);
	STEP(SIDR_RESPOND, await(service, CEP_EVENT_SIDR_REQUEST), &answer, CEP_SIDR_REP_DATA_MAX);
	await(active, CEP_EVENT_SIDR_REPLY);

	STEP(CONNECT, active, &one, CEP_REQ_DATA_MAX - CEP_IP_HEADER_SIZE);
	STEP(REJECT, await(listener, CEP_EVENT_REQUEST), &answer, CEP_REJ_DATA_MAX);
	await(active, CEP_EVENT_REJECTED);

	STEP(CONNECT, active, &one, CEP_REQ_DATA_MAX - CEP_IP_HEADER_SIZE);
	passive = await(listener, CEP_EVENT_REQUEST);
	STEP(ACCEPT, passive, &other, CEP_REP_DATA_MAX);
	await(active, CEP_EVENT_REPLY);
	PLAIN_STEP(CONFIRM, active, CEP_RTU_DATA_MAX);
	await(active, CEP_EVENT_ESTABLISHED);
	await(passive, CEP_EVENT_ESTABLISHED);
	path.flags = UNKNOWN_FLAG;
	EXPECT(submit(cep_prepare(CEP_OP_MIGRATED, active, &path, sizeof(path), NULL, 0)),
	       -EOPNOTSUPP);
	PLAIN_STEP(DISCONNECT, active, CEP_DREQ_DATA_MAX);
	await(passive, CEP_EVENT_DISCONNECT_REQUEST);
	PLAIN_STEP(DISCONNECT, passive, CEP_DREP_DATA_MAX);
	await(active, CEP_EVENT_DISCONNECTED);

	PLAIN_STEP(CANCEL, listener, 0);
	PLAIN_STEP(DESTROY, listener, 0);
	EXPECT(submit(cep_prepare(CEP_OP_DESTROY, listener, NULL, 0, NULL, 0)), -ENOENT);
}

static void test_batches(void)
{
	struct cep_command commands[] = {
		cep_prepare(CEP_OP_CREATE, 0, NULL, 0, NULL, 0),
		cep_prepare(CEP_OP_CONFIRM, 0, NULL, 0, NULL, 0),
		cep_prepare(CEP_OP_DESTROY, 0, NULL, 0, NULL, 0),
		cep_prepare(CEP_OP_CREATE, 0, NULL, 0, NULL, 0),
	};
	struct cep_batch batch = { sizeof(batch), sizeof(*commands), (uintptr_t)commands, 4, 0 };
	union padded copy;

	commands[1].flags = CEP_COMMAND_LINKED;
	commands[2].flags = CEP_COMMAND_LINKED;
	try_sizes(CEP_IOC_BATCH, &copy, &copy, &batch);
	EXPECT(commands[0].cep, 0);
	EXPECT(call(CEP_IOC_BATCH, &batch), 0);
	EXPECT(batch.out_failed, 2);
	EXPECT(commands[1].out_status, -EBADFD);
	EXPECT(commands[2].out_status, -ECANCELED);
	EXPECT(describe(commands[3].cep).state, CEP_STATE_IDLE);

	batch.count = CEP_BATCH_MAX + 1;
	EXPECT(call(CEP_IOC_BATCH, &batch), -E2BIG);
	batch.count = 1;
	batch.commands = BAD_POINTER;
	EXPECT(call(CEP_IOC_BATCH, &batch), -EFAULT);
}

static void test_batch_from_a_later_release(void)
{
	struct {
		struct cep_command command;
		uint64_t novelty;
	} later[] = {
		{ cep_prepare(CEP_OP_CREATE, 0, NULL, 0, NULL, 0), 0 },
		{ cep_prepare(CEP_OP_DESTROY, 777, NULL, 0, NULL, 0), 1 },
	};
	struct cep_batch batch = { sizeof(batch), sizeof(*later), (uintptr_t)later, 2, 0 };

	later[0].command.size = sizeof(*later);
	later[1].command.size = sizeof(*later);
	EXPECT(call(CEP_IOC_BATCH, &batch), 0);
	EXPECT(later[0].command.out_status, 0);
	EXPECT(later[1].command.out_status, -E2BIG);
	EXPECT(later[1].command.cep, 777);
}

static void test_observers(void)
{
	struct cep_port_info port;
	struct cep_entry entry;
	struct cep_dump ports = { sizeof(ports), sizeof(port), (uintptr_t)&port, 0, 1, 0 };
	struct cep_dump list = { sizeof(list), sizeof(entry), (uintptr_t)&entry, 0, 1, 0 };
	struct cep_stats stats = { .size = sizeof(stats), .port = 1 };
	union padded copy;

	try_sizes(CEP_IOC_PORTS, &copy, &copy, &ports);
	EXPECT(call(CEP_IOC_PORTS, &copy), 0);
	EXPECT(strcmp(port.name, "rxe0"), 0);
	try_sizes(CEP_IOC_LIST, &copy, &copy, &list);
	EXPECT(call(CEP_IOC_LIST, &copy), 0);
	EXPECT(entry.pid, getpid());
	list.record_size = 8;
	EXPECT(call(CEP_IOC_LIST, &list), -ENODATA);

	stats.device = port.device;
	try_sizes(CEP_IOC_STATS, &copy, &copy, &stats);
	EXPECT(call(CEP_IOC_STATS, &copy), 0);
	stats.flags = UNKNOWN_FLAG;
	EXPECT(call(CEP_IOC_STATS, &stats), -EOPNOTSUPP);
	stats.flags = 0;
	stats.port = 2;
	EXPECT(call(CEP_IOC_STATS, &stats), -ENODEV);
}

/* Events are waiting, and no failed attempt to fetch them may lose one. */
static void test_reading(void)
{
	struct cep_event event;
	struct cep_wait_param wait = {
		.event_size = sizeof(event),
		.events = BAD_POINTER,
		.max_events = 1,
	};
	struct cep_listen_param listen = {};
	uint32_t cep = create();

	STEP(LISTEN, cep, &listen, 0);
	PLAIN_STEP(CANCEL, cep, 0);
	wait.ceps = (uintptr_t)&cep;
	wait.num_ceps = 1;
	EXPECT(submit(cep_prepare(CEP_OP_WAIT, 0, &wait, sizeof(wait), NULL, 0)), -EFAULT);
	wait.num_ceps = CEP_BATCH_MAX + 1;
	EXPECT(submit(cep_prepare(CEP_OP_WAIT, 0, &wait, sizeof(wait), NULL, 0)), -E2BIG);
	EXPECT(read(fd, &event, sizeof(event) - 1) < 0 ? errno : 0, ENODATA);
	await(cep, CEP_EVENT_CLOSED);
	EXPECT(read(fd, &event, sizeof(event)), sizeof(event));
}

int main(int argc, char **argv)
{
	struct cep_addr address = {
		.gid = { [10] = 0xff, [11] = 0xff },
		.family = CEP_FAMILY_IP,
		.ip_port = 7000 + sizeof(long),
	};

	if (argc != 2 || inet_pton(AF_INET, argv[1], address.gid + 12) != 1)
		errx(2, "usage: cep-abi LOCAL_IPV4");
	fd = open(CEP_DEVICE_PATH, O_RDWR);
	if (fd < 0)
		err(2, CEP_DEVICE_PATH);

	EXPECT(call(_IO(CEP_IOC_TYPE, 0xff), NULL), -ENOTTY);
	EXPECT(call(CEP_IOC_COMMAND, NULL), -EFAULT);
	EXPECT(submit(cep_prepare(0, create(), NULL, 0, NULL, 0)), -EOPNOTSUPP);
	EXPECT(submit(cep_prepare(0xffff, create(), NULL, 0, NULL, 0)), -EOPNOTSUPP);
	test_lives(address);
	test_batches();
	test_batch_from_a_later_release();
	test_observers();
	test_reading();
	printf("%zu bits: %d checks\n", 8 * sizeof(long), checks);
	return 0;
}
