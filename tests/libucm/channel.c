// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the library itself keeps for a channel, against a stand-in for the kernel. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <infiniband/cep.h>

#include "check.h"

#define HANDLES	8

static struct cep_channel *channel;

static struct {
	struct {
		bool destroyed;
		uint64_t context;
		uint16_t rejected;
	} ceps[HANDLES];
	struct cep_event queue[HANDLES];
	unsigned int queued;
	uint8_t state;
	/* Another thread's doing, between the kernel's answer and the library's next step. */
	void (*meanwhile)(void);
} kernel;

static void *pointer(uint64_t value)
{
	return (void *)(uintptr_t)value;
}

static int run_wait(struct cep_wait_param *wait)
{
	unsigned int count = kernel.queued < wait->max_events ? kernel.queued : wait->max_events;

	/* Also for a wait without end, which a test must never come to. */
	if (!count)
		return -ETIME;
	memcpy(pointer(wait->events), kernel.queue, count * sizeof(*kernel.queue));
	kernel.queued -= count;
	memmove(kernel.queue, kernel.queue + count, kernel.queued * sizeof(*kernel.queue));
	wait->out_num_events = count;
	if (kernel.meanwhile)
		kernel.meanwhile();
	return 0;
}

static int run(struct cep_command *command)
{
	typeof(*kernel.ceps) *cep = &kernel.ceps[command->cep];
	void *param = pointer(command->param);

	if (command->op == CEP_OP_WAIT)
		return run_wait(param);
	if (cep->destroyed)
		return -ENOENT;
	if (command->flags & CEP_COMMAND_SET_CONTEXT)
		cep->context = command->context;
	if (command->op == CEP_OP_DESTROY)
		cep->destroyed = true;
	else if (command->op == CEP_OP_REJECT)
		cep->rejected = ((struct cep_answer_param *)param)->reason;
	else if (command->op == CEP_OP_DESCRIBE)
		*(struct cep_event *)param = (struct cep_event) {
			.context = cep->context, .state = kernel.state,
		};
	return 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
typeof(open) __real_open;
typeof(int (const char *, int)) __wrap_open;
typeof(int (int, unsigned long, void *)) __wrap_ioctl;

int __wrap_open(const char *path __attribute__((unused)), int flags)
{
	return __real_open("/dev/null", flags);
}

int __wrap_ioctl(int fd __attribute__((unused)), unsigned long request, void *argument)
{
	struct cep_batch *batch = argument;

	if (request == CEP_IOC_COMMAND) {
		errno = -run(argument);
		return errno ? -1 : 0;
	}
	for (unsigned int i = 0; i < batch->count; i++) {
		struct cep_command *command = (struct cep_command *)pointer(batch->commands) + i;

		command->out_status = run(command);
		batch->out_failed += !!command->out_status;
	}
	return 0;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void start(void)
{
	cep_close(channel);
	memset(&kernel, 0, sizeof(kernel));
	CHECK(!cep_open(&channel, 0));
}

static void post(uint32_t cep, enum cep_event_type type, uint32_t listener)
{
	kernel.queue[kernel.queued++] = (struct cep_event) {
		.cep = cep, .type = type, .listener = listener,
		.flags = listener ? CEP_EVENT_NEW_CEP : 0,
	};
}

static bool next_is(uint32_t cep, uint64_t context)
{
	struct cep_event event;

	return cep_next_event(channel, &event) == 1 && event.cep == cep && event.context == context;
}

static bool none_left(void)
{
	return !cep_next_event(channel, &(struct cep_event) {});
}

static void test_every_way_to_destroy(void)
{
	struct cep_command single = cep_prepare(CEP_OP_DESTROY, 3, NULL, 0, NULL, 0);
	struct cep_command batch[] = {
		cep_prepare(CEP_OP_DESTROY, 4, NULL, 0, NULL, 0),
		cep_prepare(CEP_OP_DISCONNECT, 6, NULL, 0, NULL, 0),
	};

	start();
	for (uint32_t cep = 1; cep <= 6; cep++)
		post(cep, CEP_EVENT_DISCONNECTED, 0);
	post(1, CEP_EVENT_CLOSED, 0);
	CHECK(cep_read_ahead(channel, 0) == 7 && next_is(1, 0));
	CHECK(!cep_destroy(channel, 1) && !cep_destroy(channel, 2) && !cep_submit(channel, &single));
	CHECK(!cep_submit_batch(channel, batch, ARRAY_SIZE(batch)));
	CHECK(!cep_call(channel, CEP_OP_DESTROY, 5, NULL, 0, NULL, 0));
	CHECK(cep_read_ahead(channel, 0) == 1 && next_is(6, 0) && none_left());
	CHECK(cep_read_ahead(channel, 0) == -ETIME);
}

static void post_requests(void)
{
	post(3, CEP_EVENT_REQUEST, 1);
	post(4, CEP_EVENT_REQUEST, 2);
	post(3, CEP_EVENT_REJECTED, 0);
	post(4, CEP_EVENT_REJECTED, 0);
	post(5, CEP_EVENT_REPLY, 0);
}

static void change_listeners(void)
{
	CHECK(!cep_destroy(channel, 1) && !cep_set_context(channel, 2, pointer(22)));
	CHECK(!cep_destroy(channel, 5));
}

static void check_requests_followed(void)
{
	CHECK(kernel.ceps[3].destroyed && kernel.ceps[3].rejected == CEP_REJ_NO_LISTENER);
	CHECK(next_is(4, 22) && kernel.ceps[4].context == 22);
	CHECK(!cep_set_context(channel, 4, pointer(44)) && !cep_destroy(channel, 2));
	CHECK(next_is(4, 44) && none_left() && !kernel.ceps[4].destroyed);
}

static void test_requests_follow_their_listener(void)
{
	start();
	post_requests();
	CHECK(cep_read_ahead(channel, 0) == 5);
	change_listeners();
	check_requests_followed();
}

static void interfere(void)
{
	CHECK(cep_read_ahead(channel, 0) == -EALREADY && none_left());
	change_listeners();
}

static void test_changes_during_a_read(void)
{
	start();
	post_requests();
	kernel.meanwhile = interfere;
	CHECK(cep_read_ahead(channel, 0) > 0);
	check_requests_followed();
}

static void test_other_calls_take_buffered_events_first(void)
{
	struct cep_event events[4];

	start();
	post_requests();
	CHECK(cep_wait(channel, NULL, 0, events, 4, 0) == 1 && kernel.queued == 4);
	CHECK(cep_read_ahead(channel, 0) == 4);
	post(6, CEP_EVENT_REPLY, 0);
	CHECK(cep_wait(channel, &(uint32_t) { 5 }, 1, events, 4, 0) == 1 && events->cep == 5);
	CHECK(cep_wait(channel, &(uint32_t) { 2 }, 1, events, 4, 0) == 1 && events->cep == 4);
	CHECK(cep_read(channel, events, 4) == 1 && events->cep == 3);
	CHECK(next_is(4, 0) && none_left());
}

static void test_blocking_alternate(void)
{
	struct cep_path_param path = {};
	struct cep_event event;

	start();
	kernel.state = CEP_STATE_RESOLVED;
	CHECK(!cep_call_wait(channel, CEP_OP_SET_ALTERNATE, 1, &path, sizeof(path), NULL, 0, &event));

	kernel.state = CEP_STATE_ESTABLISHED;
	post(1, CEP_EVENT_DELAYED, 0);
	post(1, CEP_EVENT_ALTERNATE_REPLY, 0);
	CHECK(!cep_call_wait(channel, CEP_OP_SET_ALTERNATE, 1, &path, sizeof(path), NULL, 0, &event));
	CHECK(event.type == CEP_EVENT_ALTERNATE_REPLY);

	/* A stale connection is disconnected by the kernel itself. */
	post(1, CEP_EVENT_DISCONNECTED, 0);
	CHECK(cep_call_wait(channel, CEP_OP_SET_ALTERNATE, 1, &path, sizeof(path), NULL, 0,
			    &event) == -ECONNRESET);
}

int main(void)
{
	test_every_way_to_destroy();
	test_requests_follow_their_listener();
	test_changes_during_a_read();
	test_other_calls_take_buffered_events_first();
	test_blocking_alternate();
	cep_close(channel);
	return summary();
}
