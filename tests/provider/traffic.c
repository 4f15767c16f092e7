// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Peers that compute, peers that die, and seeded traffic between many threads. */
#include <pthread.h>

#include "peers.h"

#define PARTIES 4
#define THREADS (2 * PARTIES)
#define ROUNDS 12

static uint8_t room[2 * MIB];

DEFINE_TEST(a_peer_that_computes_still_receives)
{
	struct party *party = pair_open();
	uint8_t *bytes = pattern_create(MIB, 1);

	assert_zero(fi_recv(party[1].ep, room, MIB, NULL, FI_ADDR_UNSPEC, room));
	expect_nothing(&party[1]);
	assert_zero(fi_send(party->ep, bytes, MIB, NULL, 1, bytes));
	expect(party, bytes, 0);
	assert_true(pattern_matches(room, MIB, 1));
	free(bytes);
}

DEFINE_TEST(a_dead_peer_fails_all_that_waits_for_it_and_nothing_else)
{
	struct fi_msg_tagged peek = { .addr = 1, .tag = 9, .context = &peek };
	struct party *party = parties_open(3, 1);
	struct fid_mr *mr;
	char contexts[5], word[4];
	unsigned int failed = 0;

	assert_zero(fi_mr_reg(party[1].domain, room, MIB, FI_REMOTE_READ, 0, 1, 0, &mr, NULL));
	assert_zero(fi_tinject(party[1].ep, "bye", 4, 0, 3));
	assert_zero(fi_tsend(party[1].ep, room, MIB, NULL, 0, 4, NULL));
	settle(party, 1, 0);
	sim_set(&sim.stalled_writes, true);
	assert_zero(fi_tsend(party->ep, room, MIB, NULL, 1, 1, &contexts[0]));
	assert_zero(fi_trecv(party->ep, NULL, 0, NULL, 1, 1, 0, &contexts[1]));
	assert_zero(fi_read(party->ep, room + MIB, MIB, NULL, 1, 0, 1, &contexts[2]));
	assert_zero(fi_trecv(party->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, 2, 0, &contexts[3]));
	sim_fault(1, SIM_KILLED);
	for (int i = 0; i < 3; i++) {
		struct fi_cq_err_entry entry = next_completion(party);

		assert_int_equal(entry.err, FI_ECONNRESET);
		failed |= 1 << ((char *)entry.op_context - contexts);
	}
	assert_int_equal(failed, 7);

	assert_int_equal(fi_inject(party->ep, NULL, 0, 1), -FI_ECONNRESET);
	assert_zero(fi_send(party->ep, NULL, 0, NULL, 1, contexts));
	expect(party, contexts, FI_ECONNRESET);
	assert_zero(fi_read(party->ep, word, 4, NULL, 1, 0, 1, contexts));
	expect(party, contexts, FI_ECONNRESET);
	assert_zero(fi_trecvmsg(party->ep, &peek, FI_PEEK));
	expect(party, &peek, FI_ECONNRESET);
	/* Its short message had arrived; of the long one, only the offer. */
	for (int tag = 3; tag <= 5; tag++) {
		assert_zero(fi_trecv(party->ep, word, 4, NULL, 1, tag, 0, word));
		expect(party, word, tag == 3 ? 0 : FI_ECONNRESET);
	}
	assert_zero(fi_tinject(party[2].ep, NULL, 0, 0, 2));
	expect(party, &contexts[3], 0);
	assert_zero(fi_close(&party[1].ep->fid));
	party[1].ep = NULL;
	assert_zero(fi_close(&mr->fid));
}

DEFINE_TEST(a_receive_learns_of_a_peer_that_died_before_it_ever_connected)
{
	struct party *party;

	setenv("CEP_JOB_KEEPALIVE", "20ms", 1);
	party = parties_open(2, 1);
	sim_fault(1, SIM_KILLED);
	assert_zero(fi_recv(party->ep, NULL, 0, NULL, 1, room));
	expect(party, room, FI_ECONNREFUSED);
}

DEFINE_TEST(a_receive_learns_of_a_peer_to_which_there_is_no_path)
{
	struct party *party;

	setenv("CEP_JOB_KEEPALIVE", "20ms", 1);
	sim_add_device(0, IBV_LINK_LAYER_ETHERNET, 1);
	sim_add_device(1, IBV_LINK_LAYER_INFINIBAND, 1);
	party = parties_open_on_nodes(2, 1);
	assert_zero(fi_recv(party->ep, NULL, 0, NULL, 1, room));
	expect(party, room, FI_EHOSTUNREACH);
}

DEFINE_TEST(inserting_an_address_anew_forgets_a_failure)
{
	struct party *party = parties_open(2, 1);
	fi_addr_t addrs[] = { 0, 1 };

	sim_set(&sim.fail_qp_creation, 2);
	assert_zero(fi_send(party->ep, NULL, 0, NULL, 1, room));
	expect(party, room, FI_ECONNREFUSED);
	assert_int_equal(fi_inject(party->ep, NULL, 0, 1), -FI_ECONNREFUSED);
	assert_zero(fi_av_remove(party->av, addrs, 2, 0));
	assert_int_equal(fi_av_insert(party->av, party[1].name, 1, NULL, 0, NULL), 1);
	assert_zero(fi_send(party->ep, NULL, 0, NULL, 0, room));
	expect(party, room, 0);
}

/* Two threads share each endpoint and its CQ, so either may take the other's completion. */
struct worker {
	pthread_t thread;
	struct party *party;
	unsigned int number, seed;
	int faults;
};

struct request {
	_Atomic bool done;
	int error;
	size_t len;
	uint8_t *bytes;
};

static unsigned int message_seed(const struct worker *worker, int round, int from, int to)
{
	return ((worker->seed * ROUNDS + round) * THREADS + from) * THREADS + to;
}

static size_t message_len(unsigned int seed)
{
	static const size_t limits[] = { 1, 100, 100, 5000, 5000, 20000, 100000, 700000 };
	size_t limit = limits[rand_r(&seed) % ARRAY_SIZE(limits)];

	return rand_r(&seed) % limit;
}

static void wait_for(struct worker *worker, struct request *request)
{
	while (!request->done) {
		struct fi_cq_err_entry entry = {};
		ssize_t count = worker->number % 2 ? fi_cq_read(worker->party->cq, &entry, 1) :
				fi_cq_sread(worker->party->cq, &entry, 1, NULL, 1);
		struct request *completed;

		if (count == -FI_EAVAIL)
			count = fi_cq_readerr(worker->party->cq, &entry, 0);
		if (count != 1) {
			usleep(100);
			continue;
		}
		completed = entry.op_context;
		completed->error = entry.err;
		completed->len = entry.len;
		completed->done = true;
	}
	worker->faults += !!request->error;
}

static void run_round(struct worker *worker, int round, unsigned int *choices)
{
	struct request sends[PARTIES] = {}, receives[PARTIES] = {};
	int self = (int)worker->number / 2, lane = (int)worker->number % 2;
	bool send_first = rand_r(choices) % 2;

	for (int step = 0; step < 2 * PARTIES; step++) {
		int other = step % PARTIES;
		bool sending = step / PARTIES != send_first;
		unsigned int seed = sending ? message_seed(worker, round, 2 * self + lane, other) :
					      message_seed(worker, round, 2 * other + lane, self);
		struct request *request = sending ? &sends[other] : &receives[other];
		size_t len = message_len(seed);

		request->bytes = pattern_create(len, sending ? seed : ~seed);
		worker->faults += !!(sending ?
			fi_tsend(worker->party->ep, request->bytes, len, NULL, other, lane, request) :
			fi_trecv(worker->party->ep, request->bytes, len, NULL, other, lane, 0, request));
	}
	for (int other = 0; other < PARTIES; other++) {
		unsigned int seed = message_seed(worker, round, 2 * other + lane, self);

		wait_for(worker, &sends[other]);
		wait_for(worker, &receives[other]);
		worker->faults += receives[other].len != message_len(seed) ||
				  !pattern_matches(receives[other].bytes, receives[other].len, seed);
		free(sends[other].bytes);
		free(receives[other].bytes);
	}
}

static void *work(void *arg)
{
	struct worker *worker = arg;
	unsigned int choices = worker->seed + worker->number;

	for (int round = 0; round < ROUNDS; round++)
		run_round(worker, round, &choices);
	return NULL;
}

DEFINE_TEST(threads_exchange_messages_of_random_sizes)
{
	struct party *party = parties_open(PARTIES, 2);
	struct worker workers[THREADS];

	for (unsigned int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){
			.party = &party[i / 2], .number = i,
			.seed = strtoul(getenv("SIM_SEED") ?: "1", NULL, 0),
		};
		pthread_create(&workers[i].thread, NULL, work, &workers[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(workers[i].thread, NULL);
	for (int i = 0; i < THREADS; i++)
		assert_zero(workers[i].faults);
	assert_true(sim_get(&sim.bytes_written) && sim_get(&sim.bytes_read_locally));
}

SUITE(traffic,
	BOTH_WAYS(a_peer_that_computes_still_receives),
	PROVIDER_TEST(a_dead_peer_fails_all_that_waits_for_it_and_nothing_else),
	PROVIDER_TEST(a_receive_learns_of_a_peer_that_died_before_it_ever_connected),
	PROVIDER_TEST(a_receive_learns_of_a_peer_to_which_there_is_no_path),
	PROVIDER_TEST(inserting_an_address_anew_forgets_a_failure),
	PROVIDER_TEST(threads_exchange_messages_of_random_sizes))
