/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Endpoints of the provider that all live in this process, on the simulated fabric. */
#ifndef PROVIDER_PEERS_H
#define PROVIDER_PEERS_H

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <rdma/providers/fi_prov.h>

#undef container_of
#include "../job/harness.h"

#define MIB (1024L * 1024)
#define PEERS_MAX 8

/* Each has a domain of its own, one CQ, and all peers in its address vector by number. */
struct party {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	char name[FI_NAME_MAX];
};

struct fi_provider *fi_prov_ini(void);
int ask_provider(const struct fi_info *hints, struct fi_info **info);

/* A test may change them before it opens its parties. */
extern struct fi_info *party_hints;
extern uint64_t party_cq_flags;

/* Party N is the simulation's process N. They fill nodes in turn. */
struct party *parties_open(int count, int per_node);
/* The same, where the test has added the adapters. */
struct party *parties_open_on_nodes(int count, int per_node);
/* Two, on one node or not, as the test is listed with BOTH_WAYS. */
struct party *pair_open(void);
int parties_setup(void **state);
int parties_teardown(void **state);
#define PROVIDER_TEST(f) { #f, f, parties_setup, parties_teardown, NULL }
#define ONE_WAY(f, way) { #f "[" way "]", f, parties_setup, parties_teardown, way }
#define BOTH_WAYS(f) ONE_WAY(f, "adapter"), ONE_WAY(f, "shared memory")

/* The next entry, which may be an error. */
struct fi_cq_err_entry next_completion(struct party *party);
/* The same, if it has this context and error. */
struct fi_cq_err_entry expect(struct party *party, void *context, int error);
void expect_nothing(struct party *party);
/* Returns once all that @from has sent to @to before has got there. */
void settle(struct party *parties, int from, int to);

#define assert_zero(call) assert_int_equal(call, 0)

#endif
