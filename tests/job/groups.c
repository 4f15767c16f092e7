// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Other jobs as process groups, and address vectors bound to a job. */
#include <errno.h>

#include "harness.h"

static uint32_t add_group(struct rank *rank, struct rank *other)
{
	void *description;
	uint32_t group;
	size_t len;

	assert_ok(cep_job_export_group(other->job, &description, &len));
	assert_ok(cep_job_add_group(rank->job, description, len, &group));
	free(description);
	return group;
}

static struct rank *second_job(unsigned int ranks)
{
	struct world *world = world_create(ranks, ranks, "");

	world_open(world);
	world_start(world);
	return world->rank;
}

DEFINE_TEST(two_jobs_connect_and_part)
{
	struct rank *a = world_launch(2, 1, "")->rank, *b = second_job(3);
	uint32_t theirs = add_group(a, b), ours, ranks;

	assert_ok(cep_job_query_group(a->job, theirs, &ranks));
	assert_int_equal(ranks, 3);
	/* A rank of an unknown job is refused, does no harm, and gets in once its job is added. */
	send_messages(a, cep_job_peer(theirs, 2), 5);
	eventually(info_of(&b[2]).strangers);
	exchange(&b[0], &b[2]);
	ours = add_group(&b[2], &a[1]);
	send_messages(&b[2], cep_job_peer(ours, 0), 5);
	receive_messages(&b[2], 5);
	assert_int_equal(await(a, CEP_JOB_EVENT_RECEIVED).event.peer, cep_job_peer(theirs, 2));
	receive_messages(a, 4);

	assert_ok(cep_job_flush(b[2].job, WAIT_MS));
	assert_ok(cep_job_remove_group(a->job, theirs));
	await(&b[2], CEP_JOB_EVENT_DISCONNECTED);
	assert_fails(try_send(a, cep_job_peer(theirs, 2), 0), -ENOENT, "no rank 2 of group 1");
	assert_int_equal(cep_job_remove_group(a->job, theirs), -ENOENT);
	assert_int_equal(cep_job_remove_group(a->job, 0), -EINVAL);

	/* Finalize delivers to the other job, which shares no barrier with us. */
	theirs = add_group(&a[1], b);
	send_messages(&a[1], cep_job_peer(theirs, 2), 100);
	world_finalize(a->world);
	receive_messages(&b[2], 100);
	await(&b[2], CEP_JOB_EVENT_DISCONNECTED);
}

DEFINE_TEST(a_job_that_never_adds_ours_is_named)
{
	struct rank *a = world_launch(1, 1, "connect_timeout=1s")->rank, *b = second_job(1);

	send_messages(a, cep_job_peer(add_group(a, b), 0), 1);
	assert_contains(await(a, CEP_JOB_EVENT_FAILED).message,
			"rank 0 of group 1: refused for 1000 ms: it has not added our job; tried ");
	assert_quiet(b);
}

DEFINE_TEST(a_damaged_description_is_refused)
{
	struct rank *a = world_launch(1, 1, "")->rank, *b = second_job(2);
	uint8_t *bytes;
	uint32_t group;
	size_t len;

	assert_ok(cep_job_export_group(b->job, (void **)&bytes, &len));
	assert_fails(cep_job_add_group(b->job, bytes, len, &group), -EEXIST, "known already");
	for (size_t i = 0; i < len; i++) {
		int err;

		assert_int_equal(cep_job_add_group(a->job, bytes, i, &group), -EBADMSG);
		bytes[i] ^= 0xff;
		err = cep_job_add_group(a->job, bytes, len, &group);
		assert_true(err == -EBADMSG || (!err && !cep_job_remove_group(a->job, group)));
		bytes[i] ^= 0xff;
	}
	free(bytes);
}

DEFINE_TEST(a_bound_vector_names_senders_and_remove_spares_the_connection)
{
	struct rank *rank = world_launch(3, 2, "")->rank;
	struct cep_job_addr addr = { .size = sizeof(addr) };
	struct cep_job_av *av;
	uint64_t handle, peer;

	assert_ok(cep_job_av_open(NULL, &av) ?: cep_job_bind_av(rank->job, av));
	assert_ok(cep_job_peer_addr(rank->job, 2, &addr));
	assert_int_equal(cep_job_av_insert(av, &addr, 1, &handle, NULL), 1);
	assert_ok(cep_job_handle_peer(rank->job, handle, &peer));
	assert_int_equal(peer, 2);
	send_messages(&rank[2], 0, 1);
	assert_int_equal(await(rank, CEP_JOB_EVENT_RECEIVED).event.handle, handle);
	send_messages(&rank[1], 0, 1);
	assert_int_equal(await(rank, CEP_JOB_EVENT_RECEIVED).event.handle, CEP_JOB_AV_NONE);

	sim_set(&sim.stalled_qpn, qp_of(rank, 2, 0).qp->qp_num);
	send_messages(rank, peer, 3);
	assert_ok(cep_job_av_remove(av, &handle, 1));
	assert_int_equal(cep_job_handle_peer(rank->job, handle, &peer), -ENOENT);
	sim_set(&sim.stalled_qpn, 0);
	receive_messages(&rank[2], 3);
	assert_int_equal(cep_job_av_close(av), -EBUSY);
	world_finalize(rank->world);
	assert_ok(cep_job_av_close(av));
}

SUITE(groups,
	EACH_METHOD(two_jobs_connect_and_part),
	TEST(a_job_that_never_adds_ours_is_named),
	TEST(a_damaged_description_is_refused),
	TEST(a_bound_vector_names_senders_and_remove_spares_the_connection))
