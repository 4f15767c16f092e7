/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Jobs whose ranks all live in this process, on the simulated fabric. */
#ifndef JOB_HARNESS_H
#define JOB_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <cmocka.h>

#include "base/util.h"
#include "sim/sim.h"

#define RANKS_MAX 64
/* Only a failing test waits this long. */
#define WAIT_MS 60000

struct rank {
	struct world *world;
	unsigned int number;
	int process;
	struct cep_job *job;
	struct cep_job_options options;
	char settings[512];
	int result;			/* of the last step that all ranks took together */
	char error[512];
	unsigned int gets;
	uint32_t sent[2 * RANKS_MAX], received[2 * RANKS_MAX];
};

struct world {
	unsigned int ranks, per_node;
	char name[32];
	struct launcher *launcher;
	struct rank rank[RANKS_MAX];
};

/* The method that the running test is for, if it is listed with EACH_METHOD. */
extern const char *method;

int test_setup(void **state);
int test_teardown(void **state);
#define DEFINE_TEST(f) static void f(void **state __attribute__((unused)))
#define TEST(f) { #f, f, test_setup, test_teardown, NULL }
#define WITH_METHOD(f, name) { #f "[" name "]", f, test_setup, test_teardown, name }
#define EACH_METHOD(f) WITH_METHOD(f, "cm"), WITH_METHOD(f, "ud"), WITH_METHOD(f, "oob")
#define SUITE(name, ...)							\
	int name##_suite(void)							\
	{									\
		static const struct CMUnitTest name[] = { __VA_ARGS__ };	\
										\
		return cmocka_run_group_tests(name, NULL, NULL);		\
	}

int av_suite(void);
int ports_suite(void);
int paths_suite(void);
int infiniband_suite(void);
int adapters_suite(void);
int methods_suite(void);
int engine_suite(void);
int failure_suite(void);
int xrc_suite(void);
int wiring_suite(void);
int groups_suite(void);
int sizes_suite(void);
int pressure_suite(void);
int local_suite(void);
int alone_suite(void);
/* Those of tests/provider. */
int matching_suite(void);
int objects_suite(void);
int rma_suite(void);
int traffic_suite(void);

#define assert_contains(text, part) do {					\
	if (!strstr(text, part))						\
		fail_msg("\"%s\" lacks \"%s\"", text, part);			\
} while (0)
#define assert_fails(call, error, part) do {					\
	assert_int_equal(call, error);						\
	assert_contains(cep_job_last_error(), part);				\
} while (0)
#define assert_ok(call) do {							\
	if (call)								\
		fail_msg("%s: %s", #call, cep_job_last_error());		\
} while (0)
#define eventually(condition) do {						\
	for (int waited = 0; !(condition); waited++) {				\
		assert_in_range(waited, 0, WAIT_MS);			\
		usleep(1000);							\
	}									\
} while (0)

/* Gives each of the first nodes one RoCE adapter with one port. */
void add_nodes(int nodes, bool xrc);
struct world *world_create(unsigned int ranks, unsigned int per_node, const char *settings);
void add_settings(struct rank *rank, const char *settings);
int rank_open(struct rank *rank);
void world_open(struct world *world);
/* Runs a step in all ranks that have a job, at once, and returns how many failed. */
int world_together(struct world *world, int (*step)(struct rank *rank));
int step_start(struct rank *rank);
int step_finalize(struct rank *rank);
void world_start(struct world *world);
/* All of the above, on the nodes that there are, or on new ones. */
struct rank *ranks_start(unsigned int ranks, unsigned int per_node, const char *settings);
struct world *world_launch(unsigned int ranks, unsigned int per_node, const char *settings);
void world_finalize(struct world *world);
/* The launcher's barriers stop waiting for so many ranks. */
void launcher_excuse(struct world *world, unsigned int ranks);
unsigned int launcher_waiting(struct world *world);

struct cep_job_info info_of(struct rank *rank);
struct cep_job_port port_of(struct rank *rank, unsigned int index);
struct cep_job_qp qp_of(struct rank *rank, uint64_t peer, unsigned int index);
/* Messages are numbered for each pair, and checked on receipt. */
int try_send(struct rank *rank, uint64_t peer, unsigned int flags);
void send_messages(struct rank *rank, uint64_t peer, unsigned int count);
void receive_messages(struct rank *rank, unsigned int count);
void exchange(struct rank *from, struct rank *to);
void disconnect(struct rank *a, struct rank *b);

/* A block from malloc() whose every byte depends on its place and on @seed. */
uint8_t *pattern_create(size_t len, unsigned int seed);
bool pattern_matches(const void *bytes, size_t len, unsigned int seed);
/* Such a block as one message; the receiver passes over other events. */
void send_pattern(struct rank *rank, uint64_t peer, size_t len, unsigned int seed);
void receive_pattern(struct rank *rank, size_t len, unsigned int seed);

struct seen {
	struct cep_job_event event;
	char message[512];
};

/* Takes events up to the first of this type. Any failure but the one awaited fails the test. */
struct seen await(struct rank *rank, enum cep_job_event_type type);
void assert_quiet(struct rank *rank);

#endif
