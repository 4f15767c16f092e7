// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <errno.h>
#include <pthread.h>
#include <time.h>

#include "harness.h"

#define VALUES_MAX 4
#define WORLDS_MAX 4

/* A launcher made of the caller's callbacks. */
struct launcher {
	pthread_mutex_t lock;
	pthread_cond_t released;
	unsigned int waiting, excused, round;
	struct value {
		char key[CEP_JOB_KEY_MAX + 3];
		char bytes[4096];
		size_t len;
	} values[RANKS_MAX][VALUES_MAX];
};

struct step {
	pthread_t thread;
	struct rank *rank;
	int (*run)(struct rank *rank);
};

const char *method;
static struct world *worlds[WORLDS_MAX];
static int world_count;

static struct value *find_value(struct launcher *launcher, uint32_t rank, const char *key)
{
	struct value *value = launcher->values[rank];

	while (*value->key && strcmp(value->key, key) != 0)
		value++;
	return value;
}

static int put(void *context, const char *key, const void *bytes, size_t len)
{
	struct rank *rank = context;
	struct launcher *launcher = rank->world->launcher;
	struct value *value;

	pthread_mutex_lock(&launcher->lock);
	value = find_value(launcher, rank->number, key);
	snprintf(value->key, sizeof(value->key), "%s", key);
	memcpy(value->bytes, bytes, len);
	value->len = len;
	pthread_mutex_unlock(&launcher->lock);
	return 0;
}

static ssize_t get(void *context, uint32_t from, const char *key, void *bytes, size_t room)
{
	struct rank *rank = context;
	struct launcher *launcher = rank->world->launcher;
	struct value *value;
	ssize_t len;

	pthread_mutex_lock(&launcher->lock);
	rank->gets++;
	value = find_value(launcher, from, key);
	len = !*value->key ? -ENOENT : value->len > room ? -EMSGSIZE : (ssize_t)value->len;
	if (len > 0)
		memcpy(bytes, value->bytes, len);
	pthread_mutex_unlock(&launcher->lock);
	return len;
}

static int barrier(void *context, int timeout_ms)
{
	struct world *world = ((struct rank *)context)->world;
	struct launcher *launcher = world->launcher;
	struct timespec until;
	unsigned int round;
	int err = 0;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec += timeout_ms % 1000 * 1000000L;
	until.tv_sec += timeout_ms / 1000 + until.tv_nsec / 1000000000;
	until.tv_nsec %= 1000000000;
	pthread_mutex_lock(&launcher->lock);
	round = launcher->round;
	if (++launcher->waiting + launcher->excused >= world->ranks) {
		launcher->waiting = 0;
		launcher->round++;
		pthread_cond_broadcast(&launcher->released);
	}
	while (round == launcher->round && !err)
		err = pthread_cond_timedwait(&launcher->released, &launcher->lock, &until);
	pthread_mutex_unlock(&launcher->lock);
	return -err;
}

void launcher_excuse(struct world *world, unsigned int ranks)
{
	pthread_mutex_lock(&world->launcher->lock);
	world->launcher->excused = ranks;
	pthread_mutex_unlock(&world->launcher->lock);
}

unsigned int launcher_waiting(struct world *world)
{
	unsigned int waiting;

	pthread_mutex_lock(&world->launcher->lock);
	waiting = world->launcher->waiting;
	pthread_mutex_unlock(&world->launcher->lock);
	return waiting;
}

void add_nodes(int nodes, bool xrc)
{
	for (int node = 0; node < nodes; node++)
		sim_add_device(node, IBV_LINK_LAYER_ETHERNET, 1)->limits.device_cap_flags =
			xrc ? IBV_DEVICE_XRC : 0;
}

struct world *world_create(unsigned int ranks, unsigned int per_node, const char *settings)
{
	struct world *world = calloc(1, sizeof(*world));

	if (!world)
		abort();
	world->launcher = calloc(1, sizeof(*world->launcher));
	if (!world->launcher)
		abort();
	pthread_mutex_init(&world->launcher->lock, NULL);
	pthread_cond_init(&world->launcher->released, NULL);
	world->ranks = ranks;
	world->per_node = per_node;
	snprintf(world->name, sizeof(world->name), "job-%d-%d", getpid(), world_count);
	for (unsigned int i = 0; i < ranks; i++) {
		struct rank *rank = &world->rank[i];

		rank->world = world;
		rank->number = i;
		rank->process = world_count * RANKS_MAX + (int)i;
		snprintf(rank->settings, sizeof(rank->settings),
			 "shared_memory=off message_size=64 resend=20ms ack_timeout=20ms ud_buffers=128 %s%s %s",
			 method ? "methods=" : "", method ?: "", settings);
	}
	worlds[world_count++] = world;
	return world;
}

void add_settings(struct rank *rank, const char *settings)
{
	size_t len = strlen(rank->settings);

	snprintf(rank->settings + len, sizeof(rank->settings) - len, " %s", settings);
}

int rank_open(struct rank *rank)
{
	const struct world *world = rank->world;
	struct cep_job_channel channel = sim_channel(rank->process);
	struct cep_job_options options = rank->options;
	struct cep_job_bootstrap bootstrap = {
		.size = sizeof(bootstrap), .rank = rank->number, .ranks = world->ranks,
		.local_rank = rank->number % world->per_node, .name = world->name,
		.context = rank, .put = put, .barrier = barrier, .get = get,
	};

	options.size = sizeof(options);
	options.settings = rank->settings;
	options.bootstrap = &bootstrap;
	sim_enter((int)(rank->number / world->per_node), rank->process);
	return cep_job_open(&options, &rank->job) ?: cep_job_set_channel(rank->job, &channel);
}

void world_open(struct world *world)
{
	for (unsigned int i = 0; i < world->ranks; i++)
		assert_ok(rank_open(&world->rank[i]));
}

static void *run_step(void *arg)
{
	struct step *step = arg;
	struct rank *rank = step->rank;

	sim_enter((int)(rank->number / rank->world->per_node), rank->process);
	rank->result = step->run(rank);
	snprintf(rank->error, sizeof(rank->error), "%s", rank->result ? cep_job_last_error() : "");
	return NULL;
}

int world_together(struct world *world, int (*run)(struct rank *rank))
{
	struct step steps[RANKS_MAX];
	int count = 0, failed = 0;

	for (unsigned int i = 0; i < world->ranks; i++)
		if (world->rank[i].job)
			steps[count++] = (struct step){ .rank = &world->rank[i], .run = run };
	for (int i = 0; i < count; i++)
		pthread_create(&steps[i].thread, NULL, run_step, &steps[i]);
	for (int i = 0; i < count; i++) {
		pthread_join(steps[i].thread, NULL);
		failed += !!steps[i].rank->result;
	}
	return failed;
}

int step_start(struct rank *rank)
{
	return cep_job_start(rank->job);
}

int step_finalize(struct rank *rank)
{
	struct cep_job *job = rank->job;

	rank->job = NULL;
	return cep_job_finalize(job);
}

static void all_succeed(struct world *world, int (*step)(struct rank *rank))
{
	if (!world_together(world, step))
		return;
	for (unsigned int i = 0; i < world->ranks; i++)
		if (world->rank[i].result)
			fail_msg("rank %u: %s", i, world->rank[i].error);
}

void world_start(struct world *world)
{
	all_succeed(world, step_start);
}

void world_finalize(struct world *world)
{
	all_succeed(world, step_finalize);
}

struct rank *ranks_start(unsigned int ranks, unsigned int per_node, const char *settings)
{
	struct world *world = world_create(ranks, per_node, settings);

	world_open(world);
	world_start(world);
	return world->rank;
}

struct world *world_launch(unsigned int ranks, unsigned int per_node, const char *settings)
{
	struct world *world = world_create(ranks, per_node, settings);

	add_nodes((int)((ranks + per_node - 1) / per_node), strstr(settings, "xrc=on"));
	world_open(world);
	world_start(world);
	return world;
}

int test_setup(void **state)
{
	method = *state;
	sim_start();
	return 0;
}

/* Whatever a test leaves running is finalized here, and must then leave nothing behind. */
int test_teardown(void **state)
{
	long sent_too_early = sim_get(&sim.early_sends);

	(void)state;
	sim_release(false);
	sim_set(&sim.stalled_qpn, 0);
	sim_set(&sim.stalled_writes, 0);
	for (int i = 0; i < world_count; i++) {
		launcher_excuse(worlds[i], worlds[i]->ranks);
		world_together(worlds[i], step_finalize);
	}
	for (; world_count; world_count--) {
		free(worlds[world_count - 1]->launcher);
		free(worlds[world_count - 1]);
	}
	assert_int_equal(sim_stop(), 0);
	assert_int_equal(sent_too_early, 0);
	return 0;
}

struct cep_job_info info_of(struct rank *rank)
{
	struct cep_job_info info = { .size = sizeof(info) };

	assert_ok(cep_job_query(rank->job, &info));
	return info;
}

struct cep_job_port port_of(struct rank *rank, unsigned int index)
{
	struct cep_job_port port = { .size = sizeof(port) };

	assert_ok(cep_job_query_port(rank->job, index, &port));
	return port;
}

struct cep_job_qp qp_of(struct rank *rank, uint64_t peer, unsigned int index)
{
	struct cep_job_qp qp = { .size = sizeof(qp) };

	assert_ok(cep_job_query_qp(rank->job, peer, index, &qp));
	return qp;
}

static unsigned int slot_of(uint64_t peer)
{
	return (uint32_t)peer + (peer >> 32 ? RANKS_MAX : 0);
}

int try_send(struct rank *rank, uint64_t peer, unsigned int flags)
{
	uint32_t message[] = { rank->number, peer, rank->sent[slot_of(peer)] };
	int err = cep_job_send(rank->job, peer, message, sizeof(message), rank, flags);

	rank->sent[slot_of(peer)] += !err;
	return err;
}

void send_messages(struct rank *rank, uint64_t peer, unsigned int count)
{
	while (count--)
		assert_ok(try_send(rank, peer, 0));
}

struct seen await(struct rank *rank, enum cep_job_event_type type)
{
	const struct cep_job_event *event;
	struct seen seen;

	do {
		assert_ok(cep_job_get_event(rank->job, &event, WAIT_MS));
		seen.event = *event;
		snprintf(seen.message, sizeof(seen.message), "%s", event->message);
		if (event->type == CEP_JOB_EVENT_RECEIVED) {
			uint32_t expected[] = {
				event->peer, rank->number, rank->received[slot_of(event->peer)]++
			};

			assert_int_equal(event->len, sizeof(expected));
			assert_memory_equal(event->data, expected, sizeof(expected));
		}
		cep_job_put_event(rank->job, event);
		if (seen.event.status && seen.event.type != type && type != CEP_JOB_EVENT_FAILED)
			fail_msg("rank %u: event %u with %d: %s", rank->number, seen.event.type,
				 seen.event.status, seen.message);
	} while (seen.event.type != type);
	return seen;
}

void receive_messages(struct rank *rank, unsigned int count)
{
	while (count--)
		await(rank, CEP_JOB_EVENT_RECEIVED);
}

static uint64_t pattern_word(size_t offset, unsigned int seed)
{
	return (offset + ((uint64_t)seed << 40) + 1) * 0x9e3779b97f4a7c15;
}

uint8_t *pattern_create(size_t len, unsigned int seed)
{
	uint64_t *words = malloc(len + sizeof(*words));

	if (!words)
		abort();
	for (size_t at = 0; at < len; at += sizeof(*words))
		words[at / sizeof(*words)] = pattern_word(at, seed);
	return (uint8_t *)words;
}

bool pattern_matches(const void *bytes, size_t len, unsigned int seed)
{
	uint8_t *expected = pattern_create(len, seed);
	bool same = !len || !memcmp(bytes, expected, len);

	free(expected);
	return same;
}

void send_pattern(struct rank *rank, uint64_t peer, size_t len, unsigned int seed)
{
	uint8_t *bytes = pattern_create(len, seed);

	assert_ok(cep_job_send(rank->job, peer, bytes, len, NULL, 0));
	free(bytes);
}

void receive_pattern(struct rank *rank, size_t len, unsigned int seed)
{
	const struct cep_job_event *event;
	bool received;

	do {
		assert_ok(cep_job_get_event(rank->job, &event, WAIT_MS));
		if (event->status)
			fail_msg("rank %u: event %u with %d: %s", rank->number, event->type,
				 event->status, event->message);
		received = event->type == CEP_JOB_EVENT_RECEIVED;
		if (received) {
			assert_int_equal(event->len, len);
			assert_true(pattern_matches(event->data, len, seed));
		}
		cep_job_put_event(rank->job, event);
	} while (!received);
}

void exchange(struct rank *from, struct rank *to)
{
	send_messages(from, to->number, 1);
	receive_messages(to, 1);
	assert_ok(cep_job_flush(from->job, WAIT_MS));
}

void disconnect(struct rank *a, struct rank *b)
{
	assert_ok(cep_job_disconnect(a->job, b->number, 0));
	await(a, CEP_JOB_EVENT_DISCONNECTED);
	await(b, CEP_JOB_EVENT_DISCONNECTED);
}

void assert_quiet(struct rank *rank)
{
	const struct cep_job_event *event;

	while (!cep_job_get_event(rank->job, &event, 0)) {
		if (event->type != CEP_JOB_EVENT_CONNECTED)
			fail_msg("rank %u: event %u: %s", rank->number, event->type,
				 event->message);
		cep_job_put_event(rank->job, event);
	}
}

/* Usage: job-sim [PATTERN], where the pattern may hold '*'. */
int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return av_suite() + ports_suite() + paths_suite() + infiniband_suite() + adapters_suite() +
	       methods_suite() + engine_suite() + failure_suite() + xrc_suite() + wiring_suite() +
	       groups_suite() + sizes_suite() + pressure_suite() + local_suite() + alone_suite() +
	       objects_suite() + matching_suite() + rma_suite() + traffic_suite() != 0;
}
