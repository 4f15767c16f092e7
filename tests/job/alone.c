// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Processes that no launcher serves: a job of one, and standalone ones that trade names. */
#include <errno.h>
#include <infiniband/cep_job_message.h>

#include "harness.h"

struct process {
	struct rank rank;
	uint8_t name[CEP_JOB_NAME_SIZE];
};

static void process_start(struct process *process, int node, const char *settings)
{
	struct cep_job_options options = {
		.size = sizeof(options), .flags = CEP_JOB_STANDALONE, .settings = settings,
	};

	*process = (struct process){};
	sim_enter(node, node);
	assert_ok(cep_job_open(&options, &process->rank.job));
	assert_fails(cep_job_get_name(process->rank.job, process->name), -EINVAL, "not been started");
	assert_ok(cep_job_start(process->rank.job));
	assert_ok(cep_job_get_name(process->rank.job, process->name));
}

static uint64_t peer_of(struct process *process, const struct process *other)
{
	uint64_t peer;

	assert_ok(cep_job_add_name(process->rank.job, other->name, &peer));
	return peer;
}

DEFINE_TEST(a_process_without_a_launcher_is_a_job_of_one)
{
	struct rank rank = {};
	char value[4];

	add_nodes(1, false);
	sim_enter(0, 0);
	assert_ok(cep_job_open(NULL, &rank.job));
	assert_ok(cep_job_publish(rank.job, "key", "abc", 4));
	assert_ok(cep_job_start(rank.job));
	assert_int_equal(info_of(&rank).ranks, 1);
	assert_string_equal(info_of(&rank).launcher, "none");
	assert_int_equal(cep_job_lookup(rank.job, 0, "key", value, 3), -EMSGSIZE);
	assert_int_equal(cep_job_lookup(rank.job, 0, "other", value, 4), -ENOENT);
	assert_int_equal(cep_job_lookup(rank.job, 0, "key", value, 4), 4);
	assert_string_equal(value, "abc");
	exchange(&rank, &rank);
	assert_fails(cep_job_get_name(rank.job, rank.settings), -EINVAL, "CEP_JOB_STANDALONE");
	assert_ok(cep_job_finalize(rank.job));
}

DEFINE_TEST(a_stranger_is_answered_and_keeps_its_number_once_named)
{
	char settings[32], text[CEP_JOB_NAME_STRLEN];
	struct process client, server;
	uint64_t stranger;

	add_nodes(2, false);
	snprintf(settings, sizeof(settings), "methods=%s", method);
	process_start(&server, 1, settings);
	setenv("PMIX_RANK", "7", 1);
	setenv("PMIX_NAMESPACE", "1234", 1);
	process_start(&client, 0, settings);
	unsetenv("PMIX_RANK");
	unsetenv("PMIX_NAMESPACE");

	send_pattern(&client.rank, peer_of(&client, &server), 100000, 1);
	stranger = await(&server.rank, CEP_JOB_EVENT_CONNECTED).event.peer;
	receive_pattern(&server.rank, 100000, 1);
	send_pattern(&server.rank, stranger, 10, 2);
	receive_pattern(&client.rank, 10, 2);
	assert_ok(cep_job_disconnect(server.rank.job, stranger, 0));
	await(&client.rank, CEP_JOB_EVENT_DISCONNECTED);
	await(&server.rank, CEP_JOB_EVENT_DISCONNECTED);
	assert_fails(cep_job_connect(server.rank.job, stranger), -EHOSTUNREACH, "rank 7: its name");

	assert_int_equal(peer_of(&server, &client), stranger);
	send_pattern(&server.rank, stranger, 10, 3);
	receive_pattern(&client.rank, 10, 3);
	send_pattern(&client.rank, peer_of(&client, &client), 10, 4);
	receive_pattern(&client.rank, 10, 4);
	assert_int_equal(cep_job_print_name(client.name, text, sizeof(text)), 27);
	assert_contains(text, "10.0.0.1/");
	if (!strcmp(method, "cm"))
		assert_string_equal(sim_label(0), "job 1234 rank 7");
	assert_ok(cep_job_finalize(client.rank.job));
	assert_ok(cep_job_finalize(server.rank.job));
}

DEFINE_TEST(a_name_has_room_for_a_second_family_and_for_infiniband)
{
	struct process both, only_ipv6, a, b;

	add_nodes(2, false);
	sim_set_gid(sim_device(0, 0)->ports, 1, "2001:db8::1", IBV_GID_TYPE_ROCE_V2);
	sim_set_gid(sim_device(0, 0)->ports, 2, "2001:db9::1", IBV_GID_TYPE_ROCE_V2);
	sim_set_gid(sim_device(1, 0)->ports, 0, "2001:db8::2", IBV_GID_TYPE_ROCE_V2);
	sim_add_device(2, IBV_LINK_LAYER_INFINIBAND, 2);
	sim_add_device(3, IBV_LINK_LAYER_INFINIBAND, 2);
	process_start(&both, 0, "");
	process_start(&only_ipv6, 1, "");
	process_start(&a, 2, "");
	process_start(&b, 3, "port=2");

	send_pattern(&only_ipv6.rank, peer_of(&only_ipv6, &both), 10, 1);
	receive_pattern(&both.rank, 10, 1);
	send_pattern(&a.rank, peer_of(&a, &b), 100000, 2);
	receive_pattern(&b.rank, 100000, 2);
	assert_fails(cep_job_connect(a.rank.job, peer_of(&a, &both)), -EHOSTUNREACH, "no address");
	assert_ok(cep_job_finalize(both.rank.job) ?: cep_job_finalize(only_ipv6.rank.job));
	assert_ok(cep_job_finalize(a.rank.job) ?: cep_job_finalize(b.rank.job));
}

DEFINE_TEST(a_damaged_name_is_refused_or_leads_to_an_error)
{
	struct process process, other;
	int refused = 0;
	uint64_t peer;

	add_nodes(2, false);
	process_start(&process, 0, "verbose=quiet");
	process_start(&other, 1, "verbose=quiet");
	for (unsigned int bit = 0; bit < 8 * sizeof(other.name); bit++) {
		other.name[bit / 8] ^= 1 << bit % 8;
		if (cep_job_add_name(process.rank.job, other.name, &peer)) {
			refused++;
		} else {
			cep_job_connect(process.rank.job, peer);
			assert_ok(cep_job_remove_group(process.rank.job, peer >> 32));
		}
		other.name[bit / 8] ^= 1 << bit % 8;
	}
	assert_in_range(refused, 16, 100);
	cep_job_finalize(process.rank.job);
	cep_job_finalize(other.rank.job);
}

SUITE(alone,
	TEST(a_process_without_a_launcher_is_a_job_of_one),
	WITH_METHOD(a_stranger_is_answered_and_keeps_its_number_once_named, "cm"),
	WITH_METHOD(a_stranger_is_answered_and_keeps_its_number_once_named, "ud"),
	TEST(a_name_has_room_for_a_second_family_and_for_infiniband),
	TEST(a_damaged_name_is_refused_or_leads_to_an_error))
