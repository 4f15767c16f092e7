// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "peers.h"

#define SETTLE_TAG 0x5e771e0000000000

struct fi_info *party_hints;
uint64_t party_cq_flags;
static struct party parties[PEERS_MAX];

int ask_provider(const struct fi_info *hints, struct fi_info **info)
{
	return fi_prov_ini()->getinfo(FI_VERSION(1, 5), NULL, NULL, 0, hints, info);
}

static void party_open(struct party *party)
{
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_FD };
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	size_t len = sizeof(party->name);

	assert_zero(ask_provider(party_hints, &party->info));
	party->info->fabric_attr->api_version = FI_VERSION(1, 5);
	assert_zero(fi_prov_ini()->fabric(party->info->fabric_attr, &party->fabric, NULL));
	assert_zero(fi_domain(party->fabric, party->info, &party->domain, NULL));
	assert_zero(fi_av_open(party->domain, &av_attr, &party->av, NULL));
	assert_zero(fi_cq_open(party->domain, &cq_attr, &party->cq, NULL));
	assert_zero(fi_endpoint(party->domain, party->info, &party->ep, NULL));
	assert_zero(fi_ep_bind(party->ep, &party->av->fid, 0));
	assert_zero(fi_ep_bind(party->ep, &party->cq->fid, FI_TRANSMIT | FI_RECV | party_cq_flags));
	assert_zero(fi_enable(party->ep));
	assert_zero(fi_getname(&party->ep->fid, party->name, &len));
}

struct party *parties_open_on_nodes(int count, int per_node)
{
	for (int i = 0; i < count; i++) {
		sim_enter(i / per_node, i);
		party_open(&parties[i]);
	}
	for (int i = 0; i < count * count; i++)
		assert_int_equal(fi_av_insert(parties[i / count].av, parties[i % count].name, 1, NULL,
					      0, NULL), 1);
	return parties;
}

struct party *parties_open(int count, int per_node)
{
	add_nodes((count + per_node - 1) / per_node, false);
	return parties_open_on_nodes(count, per_node);
}

struct party *pair_open(void)
{
	return parties_open(2, strcmp(method, "adapter") ? 2 : 1);
}

int parties_setup(void **state)
{
	party_hints = fi_allocinfo();
	party_cq_flags = 0;
	setenv("CEP_JOB_VERBOSE", "quiet", 1);
	setenv("CEP_JOB_ACK_TIMEOUT", "20ms", 1);
	return test_setup(state);
}

int parties_teardown(void **state)
{
	sim_set(&sim.stalled_writes, false);
	for (struct party *party = parties; party < parties + PEERS_MAX && party->info; party++) {
		if (party->ep)
			assert_zero(fi_close(&party->ep->fid));
		assert_zero(fi_close(&party->cq->fid));
		assert_zero(fi_close(&party->av->fid));
		assert_zero(fi_close(&party->domain->fid));
		assert_zero(fi_close(&party->fabric->fid));
		fi_freeinfo(party->info);
		*party = (struct party){};
	}
	fi_freeinfo(party_hints);
	unsetenv("CEP_JOB_VERBOSE");
	unsetenv("CEP_JOB_ACK_TIMEOUT");
	unsetenv("CEP_JOB_KEEPALIVE");
	return test_teardown(state);
}

struct fi_cq_err_entry next_completion(struct party *party)
{
	struct fi_cq_err_entry entry = {};
	ssize_t count = fi_cq_sread(party->cq, &entry, 1, NULL, WAIT_MS);

	if (count == -FI_EAVAIL)
		count = fi_cq_readerr(party->cq, &entry, 0);
	assert_int_equal(count, 1);
	return entry;
}

struct fi_cq_err_entry expect(struct party *party, void *context, int error)
{
	struct fi_cq_err_entry entry = next_completion(party);

	assert_int_equal(entry.err, error);
	assert_ptr_equal(entry.op_context, context);
	return entry;
}

void expect_nothing(struct party *party)
{
	struct fi_cq_tagged_entry entry;

	assert_int_equal(fi_cq_read(party->cq, &entry, 1), -FI_EAGAIN);
}

void settle(struct party *party, int from, int to)
{
	struct fi_msg_tagged receive = { .addr = from, .tag = SETTLE_TAG, .context = &receive };

	assert_zero(fi_trecvmsg(party[to].ep, &receive, FI_COMPLETION));
	assert_zero(fi_tinject(party[from].ep, NULL, 0, to, SETTLE_TAG));
	expect(&party[to], &receive, 0);
}
