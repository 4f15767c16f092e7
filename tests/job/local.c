// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ranks of a node, in shared memory. */
#include <errno.h>
#include <spawn.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "api/job.h"
#include "conn/active.h"
#include "harness.h"

#define LOCAL "shared_memory=on message_size=any"
#define MIB (1024L * 1024)
#define rc_qps() sim_get(&sim.qps[IBV_QPT_RC])

DEFINE_TEST(only_ranks_of_different_nodes_use_the_adapter)
{
	struct rank *rank = world_launch(6, 3, LOCAL)->rank;
	struct cep_job_qp qp = { .size = sizeof(qp) };

	for (int from = 0; from < 6; from++)
		for (int to = 0; to < 6; to++)
			send_messages(&rank[from], to, 700);
	for (int i = 0; i < 6; i++) {
		receive_messages(&rank[i], 6 * 700);
		assert_int_equal(info_of(&rank[i]).connections, 6);
	}
	eventually(rc_qps() == 2 * 3 * 3);
	assert_fails(cep_job_query_qp(rank->job, 1, 0, &qp), -ENOENT, "no QP");
}

DEFINE_TEST(long_messages_are_read_from_the_sender_or_else_go_through_the_pipe)
{
	static const size_t lengths[] = { 2 * MIB + 3, 0, 4097, 16385, 1, 16384, 4096 };
	struct rank *rank = world_launch(2, 2, LOCAL)->rank;

	for (int round = 0; round < 4; round++) {
		sim_set(&sim.no_ptrace, round / 2);
		for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++)
			send_pattern(rank, round % 2, lengths[i], i);
		for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++)
			receive_pattern(&rank[round % 2], lengths[i], i);
	}
	assert_int_equal(sim_get(&sim.bytes_read_locally), 2 * (2 * MIB + 3 + 16385));
	assert_int_equal(sim_get(&sim.bytes_sent) + sim_get(&sim.bytes_written), 0);
}

DEFINE_TEST(crossed_local_requests_leave_one_pipe)
{
	struct rank *rank = world_launch(2, 2, LOCAL " gather=on")->rank;

	for (int round = 0; round < 10; round++) {
		struct rank *first = &rank[round % 2], *second = &rank[!(round % 2)];
		struct peer *peer;

		/* While their locks are held, neither can see the other's request. */
		assert_ok(job_enter(rank[0].job) ?: job_enter(rank[1].job));
		assert_ok(active_connect(manager_of(first->job), second->number, &peer));
		assert_ok(active_connect(manager_of(second->job), first->number, &peer));
		job_leave(first->job, 0);
		job_leave(second->job, 0);
		send_messages(first, second->number, 3);
		send_messages(second, first->number, 3);
		receive_messages(first, 3);
		receive_messages(second, 3);
		assert_int_equal(info_of(&rank[0]).crossed, round + 1);
		assert_int_equal(info_of(&rank[1]).initiated, round + 1);
		disconnect(first, second);
	}
}

DEFINE_TEST(a_rank_without_shared_memory_is_reached_through_the_adapter)
{
	struct world *world = world_create(3, 3, LOCAL);
	struct rank *rank = world->rank;

	add_nodes(1, false);
	add_settings(&rank[1], "shared_memory=off");
	world_open(world);
	world_start(world);
	exchange(&rank[0], &rank[1]);
	exchange(&rank[1], &rank[2]);
	exchange(&rank[2], &rank[0]);
	assert_int_equal(rc_qps(), 4);
}

DEFINE_TEST(what_is_in_the_pipe_when_its_sender_leaves_is_not_held_back)
{
	struct rank *rank = world_launch(2, 2, LOCAL " inbox_limit=8")->rank;

	exchange(&rank[0], &rank[1]);
	assert_ok(job_enter(rank[1].job));
	send_messages(rank, 1, 100);
	job_leave(rank[1].job, 0);
	assert_ok(cep_job_flush(rank->job, WAIT_MS));
	assert_ok(cep_job_disconnect(rank->job, 1, CEP_JOB_DISCONNECT_FORCE));
	eventually(!info_of(&rank[1]).connections);
	receive_messages(&rank[1], 100);
	await(&rank[1], CEP_JOB_EVENT_DISCONNECTED);
}

static struct rlimit limit_descriptors(rlim_t count)
{
	struct rlimit before;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ count, before.rlim_max }), 0);
	return before;
}

/* With none to spare it cannot accept, and with one it cannot take the memory. */
DEFINE_TEST(a_request_waits_for_its_peer_to_have_descriptors)
{
	struct rank *rank = world_launch(3, 3, LOCAL)->rank;

	for (int spare = 0; spare < 2; spare++) {
		struct rank *peer = &rank[1 + spare];
		struct rlimit before;
		int lowest_free;

		assert_ok(job_enter(peer->job));
		send_messages(rank, peer->number, 1);
		lowest_free = dup(STDOUT_FILENO);
		close(lowest_free);
		before = limit_descriptors(lowest_free + spare);
		job_leave(peer->job, 0);
		usleep(200000);
		assert_int_equal(info_of(peer).connections, 0);
		setrlimit(RLIMIT_NOFILE, &before);
		receive_messages(peer, 1);
	}
	assert_ok(cep_job_flush(rank->job, WAIT_MS));
}

/* Sends descriptors that nobody takes, until the kernel refuses. */
static void fill_flight(int socket)
{
	union {
		struct cmsghdr header;
		uint8_t bytes[CMSG_SPACE(100 * sizeof(int))];
	} control = {};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ "", 1 }, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};

	control.header = (struct cmsghdr){
		.cmsg_len = sizeof(control), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS,
	};
	while (sendmsg(socket, &message, MSG_DONTWAIT) > 0)
		;
	assert_int_equal(errno, ETOOMANYREFS);
}

/* Capabilities, which lift the limit, are the thread's own. */
DEFINE_TEST(a_request_waits_while_the_user_has_too_many_descriptors_in_flight)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct capabilities[2], lowered[2];
	struct rank *rank = world_launch(2, 2, LOCAL)->rank;
	struct rlimit before = limit_descriptors(256);
	int sockets[2];

	assert_int_equal(syscall(SYS_capget, &header, capabilities), 0);
	memcpy(lowered, capabilities, sizeof(lowered));
	lowered->effective = 0;
	assert_int_equal(syscall(SYS_capset, &header, lowered), 0);
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets), 0);
	fill_flight(sockets[0]);
	send_messages(rank, 1, 1);
	close(sockets[0]);
	close(sockets[1]);
	assert_int_equal(syscall(SYS_capset, &header, capabilities), 0);
	setrlimit(RLIMIT_NOFILE, &before);
	assert_ok(cep_job_flush(rank->job, WAIT_MS));
	receive_messages(&rank[1], 1);
}

/* The socket stays open, as it does while a child of the dead rank lives. */
DEFINE_TEST(a_death_is_noticed_though_the_socket_does_not_tell)
{
	struct rank *rank = world_launch(2, 2, LOCAL " keepalive=20ms")->rank;
	struct peer *peer = NULL;
	pid_t dead;

	exchange(&rank[0], &rank[1]);
	assert_int_equal(posix_spawnp(&dead, "true", NULL, NULL, (char *[]){ "true", NULL }, NULL), 0);
	assert_int_equal(waitpid(dead, NULL, 0), dead);
	usleep(60000);
	assert_int_equal(info_of(rank).connections, 1);
	assert_ok(job_enter_peer(rank->job, 1, &peer));
	if (peer && peer->conn)
		peer->conn->pipe->pid = dead;
	job_leave(rank->job, 0);
	assert_contains(await(rank, CEP_JOB_EVENT_FAILED).message, "it has exited");
	await(&rank[1], CEP_JOB_EVENT_FAILED);
}

DEFINE_TEST(the_thread_takes_over_when_the_program_stops_polling)
{
	struct rank *rank = world_launch(3, 2, LOCAL)->rank;

	for (int from = 1; from <= 2; from++) {
		exchange(&rank[from], rank);
		assert_ok(cep_job_progress(rank->job, 0));
		/* The first rings the last bell that was asked for. */
		exchange(&rank[from], rank);
		assert_ok(cep_job_progress(rank->job, 0));
		send_pattern(&rank[from], 0, MIB, 1);
		assert_ok(cep_job_flush(rank[from].job, WAIT_MS));
		receive_pattern(rank, MIB, 1);
	}
	assert_fails(cep_job_progress(rank->job, 2), -EINVAL, "flags");
}

SUITE(local,
	TEST(only_ranks_of_different_nodes_use_the_adapter),
	TEST(long_messages_are_read_from_the_sender_or_else_go_through_the_pipe),
	TEST(crossed_local_requests_leave_one_pipe),
	TEST(a_rank_without_shared_memory_is_reached_through_the_adapter),
	TEST(what_is_in_the_pipe_when_its_sender_leaves_is_not_held_back),
	TEST(a_request_waits_for_its_peer_to_have_descriptors),
	TEST(a_request_waits_while_the_user_has_too_many_descriptors_in_flight),
	TEST(a_death_is_noticed_though_the_socket_does_not_tell),
	TEST(the_thread_takes_over_when_the_program_stops_polling))
