// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What an operator can find out afterwards, who may see it, and ending a connection. */
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#include "pair.h"
#include "protocol/ip.h"

#define ALICE	1000
#define BOB	1001

static int dump(struct program *program, unsigned int request, void *records, size_t size, u32 room)
{
	struct cep_dump page = { sizeof(page), size, (uintptr_t)records, .max_records = room };

	return program_ioctl(program, request, &page) ?: page.out_num_records;
}

static int failures_seen_by(u32 uid, u64 capabilities)
{
	struct program program = program_start(uid, capabilities);
	static struct cep_failure failures[8];
	int count = dump(&program, CEP_IOC_HISTORY, failures, sizeof(*failures), ARRAY_SIZE(failures));

	program_exit(&program);
	return count;
}

static void refuse_request(u32 id, u64 service_id)
{
	struct cep_msg req = peer_req(id);

	req.service_id = service_id;
	peer_send(req);
}

UNIT(flood_cannot_push_the_rest_out_of_the_history)
{
	struct cep_failure failure;
	u64 cursor = 0;

	lab_open(CEP_LINK_INFINIBAND);
	lab_event(lab_connect(SERVICE), CEP_EVENT_FAILED);
	for (u32 id = 1; id <= 100; id++)
		refuse_request(id, SERVICE);
	expect_equal(lab_failures(), 2);
	expect_equal(lab_failure(CEP_CAUSE_NO_LISTENER).count, 100);

	while (!ib_cep_next_failure(lab.channel, true, &cursor, &failure))
		;
	refuse_request(101, SERVICE);
	expect(!ib_cep_next_failure(lab.channel, true, &cursor, &failure));
	expect(failure.count == 101 && failure.id == 2 && failure.last_us > failure.first_us);

	for (u32 id = 1; id <= 3000; id++)
		refuse_request(id, SERVICE + id);
	expect_equal(lab_failures(), 1024);
	failure = lab_failure(CEP_CAUSE_UNANSWERED);
	expect(failure.unanswered == CEP_MSG_REQ && failure.tries == 16 && failure.count == 1);
	expect(failure.duration_us >= 20 * SECONDS && failure.duration_us < 21 * SECONDS);
	expect(failure.service_id == SERVICE && failure.remote.lid == lab_path().dlid);
	lab_close();
}

static struct ib_cep *next_request(void)
{
	struct cep_event event;

	return lab_adopt(ib_cep_wait(pair.channel, &pair.listener, 1, &event, SECONDS));
}

UNIT(history_names_each_cause)
{
	struct connection connection;
	struct cep_event event;
	struct ib_cep *cep;

	pair_open(CEP_LINK_INFINIBAND);
	connection = pair_connect(0);
	lab_destroy(connection.near);
	expect(!ib_cep_await(connection.far, CEP_EVENT_DISCONNECTED, &event));
	expect_equal(lab_failures(), 0);

	cep = lab_connect(SERVICE);
	ib_cep_reject(next_request(), &(struct cep_answer_param){ .reason = CEP_REJ_NO_QP }, NULL, 0);
	lab_event(cep, CEP_EVENT_REJECTED);
	expect_equal(lab_failure(CEP_CAUSE_REFUSED).reason, CEP_REJ_NO_QP);
	expect_equal(lab_failure(CEP_CAUSE_REJECTED).reason, CEP_REJ_NO_QP);

	cep = lab_connect(SERVICE);
	lab_destroy(next_request());
	lab_event(cep, CEP_EVENT_REJECTED);
	lab_failure(CEP_CAUSE_PEER_CLOSED);

	cep = lab_connect(SERVICE);
	shim_sleep(5 * SECONDS);
	lab_destroy(cep);
	shim_sleep(MS);
	expect(!(lab_failure(CEP_CAUSE_PEER_STALLED).flags & CEP_ENTRY_PASSIVE));
	expect(lab_failure(CEP_CAUSE_STALLED).flags & CEP_ENTRY_UNSEEN);

	connection = pair_connect(0);
	current->flags = PF_EXITING;
	current->exit_code = 9;
	lab_destroy(connection.far);
	current->flags = 0;
	lab_failure(CEP_CAUSE_PROGRAM_DIED);

	connection = pair_connect(0);
	pair_connect(0);
	pair.loss_percent = 100;
	lab_destroy(connection.near);
	cep = lab_connect(SERVICE);
	shim_sleep(5 * SECONDS);
	lab_destroy(cep);
	lab_failure(CEP_CAUSE_GAVE_UP);
	shim_sleep(20 * SECONDS);
	expect_equal(lab_failure(CEP_CAUSE_UNANSWERED).unanswered, CEP_MSG_DREQ);
	shim_node_unplug(&lab.peer);
	lab_failure(CEP_CAUSE_DEVICE_GONE);
	pair_close();
}

static struct ib_cm_id *accepted;

static int handler_in_rdma_cm(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	accepted = id;
	return 0;
}

static int handler_in_rdma_ucm(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 1;
}

static int handler_in_storage(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 2;
}

static struct module rdma_cm = { "rdma_cm", handler_in_rdma_cm };
static struct module rdma_ucm = { "rdma_ucm", handler_in_rdma_ucm };

static struct cep_entry_details seen_by(struct program *program, enum cep_state state)
{
	static struct cep_entry_details entries[8];
	int count = dump(program, CEP_IOC_LIST, entries, sizeof(*entries), ARRAY_SIZE(entries));

	while (count--)
		if (entries[count].entry.state == state)
			return entries[count];
	return (struct cep_entry_details){};
}

static struct ib_cm_id *listen_as(struct program *program, u64 service_id)
{
	struct ib_cm_id *id;

	shim_process_enter(program->process);
	id = ib_cm_insert_listen(&lab.node.device->ib, handler_in_rdma_cm, cpu_to_be64(service_id));
	shim_process_enter(NULL);
	return id;
}

static void accept_as(struct program *program, struct rdma_cm_id *upper)
{
	upper->device = accepted->device;
	accepted->context = upper;
	shim_process_enter(program->process);
	expect(!ib_send_cm_rep(accepted, &(struct ib_cm_rep_param){ .qp_num = 9 }));
	shim_process_enter(NULL);
}

UNIT(rdma_cm_ids_belong_to_their_program_or_module)
{
	struct rdma_cm_id of_program = { .event_handler = handler_in_rdma_ucm };
	struct rdma_cm_id of_module = { .event_handler = handler_in_storage };
	struct program alice, bob, root;
	struct ib_cm_id *listener;
	struct cep_entry entry;

	lab_open(CEP_LINK_INFINIBAND);
	shim_pretend_module(&rdma_cm, MODULE_STATE_COMING);
	shim_pretend_module(&rdma_ucm, MODULE_STATE_COMING);
	alice = program_start(ALICE, 0);
	bob = program_start(BOB, 0);
	root = program_start(0, BIT(CAP_NET_ADMIN));
	listener = listen_as(&alice, SERVICE);
	peer_send(peer_req(1));
	entry = seen_by(&alice, CEP_STATE_LISTEN).entry;
	expect(entry.uid == ALICE && entry.pid && entry.pending == 1 && !entry.backlog);
	expect_equal(seen_by(&alice, CEP_STATE_REQ_RCVD).entry.flags, CEP_ENTRY_IB_CM | CEP_ENTRY_PASSIVE);
	expect_equal(seen_by(&alice, CEP_STATE_REQ_RCVD).entry.remaining_us, 0);
	expect(!seen_by(&bob, CEP_STATE_LISTEN).entry.size);

	accept_as(&bob, &of_program);
	expect_equal(seen_by(&bob, CEP_STATE_REP_SENT).mtu, 1024);
	expect_equal(seen_by(&alice, CEP_STATE_LISTEN).entry.pending, 0);
	shim_sleep(100 * SECONDS);
	ib_destroy_cm_id(accepted);
	expect(failures_seen_by(BOB, 0) == 1 && !failures_seen_by(ALICE, 0));

	peer_send(peer_req(2));
	accept_as(&bob, &of_module);
	expect(!seen_by(&bob, CEP_STATE_REP_SENT).entry.size);
	expect(seen_by(&root, CEP_STATE_REP_SENT).entry.flags & CEP_ENTRY_KERNEL);
	ib_destroy_cm_id(accepted);

	expect(listen_as(&bob, SERVICE) == listener);
	expect(!seen_by(&alice, CEP_STATE_LISTEN).entry.size);
	ib_destroy_cm_id(listener);
	ib_destroy_cm_id(listener);

	lab_listen(NULL, 0);
	expect(IS_ERR(listen_as(&alice, SERVICE)));
	expect_equal(lab_failure(CEP_CAUSE_SERVICE_TAKEN).uid, ALICE);
	program_exit(&alice);
	program_exit(&bob);
	program_exit(&root);
	lab_close();
}

UNIT(namespaces_see_only_their_own_failures)
{
	struct ib_cep_channel *host;
	struct cep_failure failure;
	u64 cursor = 0;
	int count = 0;

	pair_open(CEP_LINK_ROCE_V2);
	lab_event(lab_connect(SERVICE + 1), CEP_EVENT_REJECTED);
	expect(lab_failures() == 1 && lab_failure(CEP_CAUSE_REJECTED).reason == CEP_REJ_NO_LISTENER);
	expect(!ib_cep_next_failure(pair.channel, true, &cursor, &failure));
	expect_equal(failure.cause, CEP_CAUSE_NO_LISTENER);
	expect_equal(ib_cep_next_failure(pair.channel, true, &cursor, &failure), -ENOENT);

	host = ib_cep_channel_open(&(struct ib_cep_channel_attr){});
	for (cursor = 0; !ib_cep_next_failure(host, true, &cursor, &failure);)
		count++;
	expect_equal(count, 2);
	ib_cep_channel_close(host);
	pair_close();
}

UNIT(listener_on_a_whole_device_shows_no_other_namespace)
{
	struct program outsider = { shim_process_create(ALICE, 0, &init_net) };
	struct ib_cm_id *listener;

	lab_open(CEP_LINK_ROCE_V2);
	shim_pretend_module(&rdma_cm, MODULE_STATE_COMING);
	shim_process_enter(outsider.process);
	outsider.file = shim_open(0);
	listener = listen_as(&outsider, SERVICE);
	peer_send(peer_req(1));
	expect(seen_by(&outsider, CEP_STATE_LISTEN).entry.pending == 1);
	expect(!seen_by(&outsider, CEP_STATE_REQ_RCVD).entry.size);
	ib_destroy_cm_id(accepted);
	expect(lab_failure(CEP_CAUSE_REFUSED).flags & CEP_ENTRY_KERNEL);
	ib_destroy_cm_id(listener);
	program_exit(&outsider);
	lab_close();
}

UNIT(label_and_grown_options_are_checked)
{
	struct cep_listen_param listen = { sizeof(listen), .local.service_id = SERVICE };
	struct cep_options options = { offsetof(struct cep_options, keepalive_us), .keepalive_us = 1 };
	struct cep_label label = { sizeof(label), .text = "job 7 rank 3" };
	struct program program;
	u32 cep;

	lab_open(CEP_LINK_INFINIBAND);
	program = program_start(ALICE, 0);
	cep = program_create(&program);
	expect_equal(program_run(&program, CEP_OP_SET_OPTIONS, cep, &options), 0);
	options.size = sizeof(options);
	expect_equal(program_run(&program, CEP_OP_SET_OPTIONS, cep, &options), -EINVAL);
	expect(!program_run(&program, CEP_OP_LISTEN, cep, &listen));
	expect_equal(program_ioctl(&program, CEP_IOC_LABEL, &label), 0);
	memset(label.text, 'x', sizeof(label.text));
	expect_equal(program_ioctl(&program, CEP_IOC_LABEL, &label), -E2BIG);
	label.flags = 1;
	expect_equal(program_ioctl(&program, CEP_IOC_LABEL, &label), -EOPNOTSUPP);
	shim_sleep(SECONDS);
	expect(!strcmp(seen_by(&program, CEP_STATE_LISTEN).label, "job 7 rank 3"));
	expect_equal(seen_by(&program, CEP_STATE_LISTEN).age_us, SECONDS);
	program_exit(&program);
	lab_close();
}

UNIT(lossy_peer_is_remembered_when_idle)
{
	struct program root, alice;
	struct cep_peer_info peers[4];

	lab_open(CEP_LINK_ROCE_V2);
	root = program_start(0, BIT(CAP_NET_ADMIN));
	alice = program_start(ALICE, 0);
	lab_establish(NULL, lab_path());
	lab_event(lab_connect(SERVICE), CEP_EVENT_FAILED);
	expect_equal(dump(&alice, CEP_IOC_PEERS, peers, sizeof(*peers), 4), -EACCES);
	expect_equal(dump(&root, CEP_IOC_PEERS, peers, sizeof(*peers), 4), 1);
	expect(peers->resent == 15 && peers->timeouts == 1 && peers->sent == lab.nr_sent);
	expect(peers->ceps == 2 && peers->rtt_us && peers->silent_us >= 20 * SECONDS);
	expect(!memcmp(peers->remote.gid, &lab.peer.ipv4, sizeof(lab.peer.ipv4)));

	lab_destroy_all();
	shim_settings.time_limit = 200000 * SECONDS;
	shim_sleep(80000 * SECONDS);
	expect(dump(&root, CEP_IOC_PEERS, peers, sizeof(*peers), 4) == 1 && !peers->ceps);
	shim_sleep(10000 * SECONDS);
	expect_equal(dump(&root, CEP_IOC_PEERS, peers, sizeof(*peers), 4), 0);
	program_exit(&root);
	program_exit(&alice);
	lab_close();
}

UNIT(only_a_second_copy_is_a_repeat)
{
	struct ib_cep *listener, *cep;
	struct cep_msg rtu;

	lab_open(CEP_LINK_INFINIBAND);
	listener = lab_listen(NULL, 0);
	peer_send(peer_req(1));
	cep = lab_take_request(listener);
	expect(!ib_cep_accept(cep, &(struct cep_conn_param){ .qpn = 9 }, NULL, 0));
	expect(!ib_cep_establish(cep));
	shim_sleep(MS);
	rtu = peer_answer(&lab_last(CEP_MSG_REP)->msg, CEP_MSG_RTU);
	peer_send(rtu);
	expect_equal(lab_counters()->repeats[CEP_MSG_RTU], 0);
	peer_send(rtu);
	expect_equal(lab_counters()->repeats[CEP_MSG_RTU], 1);

	peer_send((struct cep_msg){ .kind = CEP_MSG_DREQ, .sender_id = 5, .receiver_id = 6 });
	expect(!lab_counters()->repeats[CEP_MSG_DREQ] && lab_counters()->sent[CEP_MSG_DREP] == 1);
	lab_close();
}

static int kill(struct ib_cep *cep, struct program *program)
{
	struct cep_event now;

	ib_cep_describe(cep, &now);
	return program_ioctl(program, CEP_IOC_KILL,
			     &(struct cep_kill){ sizeof(struct cep_kill), 0, now.local_id, now.remote_id });
}

/* The owner answers before the peer does, after it, or when the peer never will. */
UNIT(kill_looks_like_a_disconnect_to_both)
{
	struct connection connection;
	struct program root, alice;
	struct cep_event event;

	pair_open(CEP_LINK_INFINIBAND);
	root = program_start(0, BIT(CAP_NET_ADMIN));
	alice = program_start(ALICE, 0);
	expect_equal(kill(pair.listener, &root), -EBADFD);
	for (int order = 0; order < 3; order++) {
		connection = pair_connect(0);
		pair.loss_percent = order == 2 ? 100 : 0;
		expect_equal(kill(connection.near, &alice), -ENOENT);
		expect_equal(kill(connection.near, &root), 0);
		expect_equal(lab_event(connection.near, CEP_EVENT_DISCONNECT_REQUEST).status, 0);
		if (!order)
			expect(!ib_cep_disconnect(connection.near, CEP_DISCONNECT_EITHER, NULL, 0));
		if (order < 2)
			expect(!ib_cep_await(connection.far, CEP_EVENT_DISCONNECTED, &event));
		shim_sleep(order == 2 ? 30 * SECONDS : MS);
		if (order)
			expect(!ib_cep_disconnect(connection.near, CEP_DISCONNECT_EITHER, NULL, 0));
		expect_equal(lab_event(connection.near, CEP_EVENT_DISCONNECTED).status, 0);
		expect_equal(lab_event(connection.near, CEP_EVENT_CLOSED).status, 0);
	}
	expect_equal(lab_failure(CEP_CAUSE_KILLED).count, 3);
	program_exit(&root);
	program_exit(&alice);
	pair_close();
}
