// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Events for those who wait for them: who is woken, and what a blocking call returns. */
#include "lab.h"

#define READERS	6

static struct program program;

/* A thread that takes one event. */
struct reader {
	struct task_struct *task;
	struct cep_event event;
	u32 only;
	bool bad_buffer;
	bool done;
	int result;
};

static void read_one(void *argument)
{
	struct reader *reader = argument;
	struct cep_wait_param param = {
		.size = sizeof(param),
		.event_size = sizeof(reader->event),
		.ceps = (uintptr_t)&reader->only,
		.events = reader->bad_buffer ? 0 : (uintptr_t)&reader->event,
		.timeout_us = CEP_FOREVER,
		.num_ceps = !!reader->only,
		.max_events = 1,
	};

	reader->result = program_run(&program, CEP_OP_WAIT, 0, &param);
	reader->done = true;
}

static void start(struct reader *reader)
{
	reader->task = shim_spawn("reader", read_one, reader);
	if (!shim_preemption)
		shim_settle();
}

/* Without preemption, a reader that has been woken has not yet run. */
static int count_woken(const struct reader *readers)
{
	int count = 0;

	for (int i = 0; i < READERS; i++)
		count += readers[i].task && !readers[i].done && !readers[i].task->asleep;
	return count;
}

static void cause_event(u32 cep)
{
	struct cep_listen_param param = { sizeof(param) };

	expect(!program_run(&program, CEP_OP_LISTEN, cep, &param));
	expect(!program_run(&program, CEP_OP_CANCEL, cep, NULL));
}

static void begin(void)
{
	lab_open(CEP_LINK_INFINIBAND);
	program = program_start(1000, 0);
}

static void end(void)
{
	program_exit(&program);
	lab_close();
}

UNIT(one_event_wakes_one_reader)
{
	struct reader readers[READERS] = {};

	begin();
	for (int i = 0; i < READERS; i++)
		start(&readers[i]);
	for (int i = 0; i < READERS; i++) {
		cause_event(program_create(&program));
		expect_equal(count_woken(readers), 1);
		shim_settle();
	}
	for (int i = 0; i < READERS; i++)
		expect(readers[i].done && !readers[i].result);
	end();
}

UNIT(named_reader_wakes_only_for_its_cep)
{
	struct reader readers[READERS] = {};
	u32 other;

	begin();
	for (int i = 0; i < 2; i++) {
		readers[i].only = program_create(&program);
		start(&readers[i]);
	}
	other = program_create(&program);
	cause_event(other);
	expect(!program_run(&program, CEP_OP_DESTROY, other, NULL));
	expect_equal(count_woken(readers), 0);

	cause_event(readers[0].only);
	expect_equal(count_woken(readers), 1);
	shim_settle();
	expect(readers[0].done && readers[0].event.cep == readers[0].only);

	start(&readers[2]);
	expect(!program_run(&program, CEP_OP_DESTROY, readers[1].only, NULL));
	expect_equal(count_woken(readers), 1);
	shim_settle();
	expect_equal(readers[1].result, -ENOENT);
	shim_signal(readers[2].task, false);
	shim_settle();
	expect_equal(readers[2].result, -EINTR);
	end();
}

/* A reader with a bad buffer is woken for an event that it must leave to the next. */
UNIT(no_wakeup_is_lost)
{
	begin();
	for (int round = 0; round < 300; round++) {
		struct reader readers[READERS] = {};
		u32 ceps[READERS];

		shim_preemption = round % 4 * 15;
		for (int i = 0; i < READERS; i++) {
			ceps[i] = program_create(&program);
			readers[i].bad_buffer = i < READERS - 1 && shim_chance(40);
			start(&readers[i]);
		}
		for (int i = 0; i < READERS; i++)
			if (!readers[i].bad_buffer)
				cause_event(ceps[i]);
		shim_settle();
		for (int i = 0; i < READERS; i++) {
			expect(readers[i].bad_buffer || (readers[i].done && !readers[i].result));
			if (!readers[i].done)
				shim_signal(readers[i].task, false);
		}
		shim_settle();
	}
	end();
}

UNIT(message_is_dropped_until_its_event_has_room)
{
	struct cep_options options = { .flags = CEP_OPT_REPORT_DELAY };
	const struct cep_msg *req;
	struct cep_event event;
	struct ib_cep *cep;

	lab_open(CEP_LINK_INFINIBAND);
	cep = lab_connect(SERVICE);
	expect(!ib_cep_set_options(cep, &options));
	shim_settle();
	req = &lab_last(CEP_MSG_REQ)->msg;
	peer_send(peer_answer(req, CEP_MSG_MRA));
	shim_faults.alloc.countdown = 1;
	peer_send((struct cep_msg){ .kind = CEP_MSG_REJ, .receiver_id = req->sender_id, .reason = 28 });
	expect(shim_faults.alloc.hits == 1 && ib_cep_state(cep) == CEP_STATE_REQ_SENT);
	expect_equal(lab_counters()->dropped[CEP_DROP_NO_ROOM], 1);

	/* The final event needs no memory. */
	shim_faults.alloc.per_mille = 1000;
	expect(!ib_cep_cancel(cep));
	lab_event(cep, CEP_EVENT_DELAYED);
	event = lab_event(cep, CEP_EVENT_CLOSED);
	expect(event.flags & CEP_EVENT_FINAL && event.status == -ECANCELED);
	shim_faults.alloc.per_mille = 0;
	lab_close();
}

static void kill_task(void *task)
{
	shim_signal(task, true);
}

UNIT(blocking_call_says_what_came_instead)
{
	struct ib_cep *listener, *cep;
	struct cep_event event;

	lab_open(CEP_LINK_INFINIBAND);
	listener = lab_listen(NULL, 0);
	expect_equal(ib_cep_await(listener, CEP_EVENT_REQUEST, &event), -EINVAL);

	peer_send(peer_req(1));
	cep = lab_take_request(listener);
	expect(!ib_cep_accept(cep, &(struct cep_conn_param){ .qpn = 77 }, NULL, 0));
	shim_settle();
	peer_send(peer_answer(&lab_last(CEP_MSG_REP)->msg, CEP_MSG_DREQ));
	expect_equal(ib_cep_await(cep, CEP_EVENT_ESTABLISHED, &event), -ECONNRESET);
	expect(!ib_cep_disconnect(cep, CEP_DISCONNECT_EITHER, NULL, 0));
	expect_equal(ib_cep_await(cep, CEP_EVENT_ESTABLISHED, &event), -ECONNRESET);
	expect_equal(ib_cep_await(cep, CEP_EVENT_ESTABLISHED, &event), -ECANCELED);

	peer_send(peer_req(2));
	cep = lab_take_request(listener);
	expect_equal(ib_cep_accept_wait(cep, &(struct cep_conn_param){ .qpn = 77 }, NULL, 0, &event),
		     -ETIMEDOUT);

	shim_after(MS, kill_task, current);
	expect_equal(ib_cep_await(lab_connect(SERVICE + 1), CEP_EVENT_REPLY, &event), -EINTR);
	lab_close();
}
