// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reads and writes, whose target makes no call meanwhile. */
#include "peers.h"

#define KEY 0xfedcba9876543210
#define BOTH (FI_REMOTE_READ | FI_REMOTE_WRITE)

static uint8_t target[2 * MIB], copy[2 * MIB];

static struct fid_mr *expose(struct party *party, uint64_t access, uint64_t key)
{
	struct fid_mr *mr;

	assert_zero(fi_mr_reg(party->domain, target, sizeof(target), access, 0, key, 0, &mr, NULL));
	return mr;
}

/* Each end maps a pipe at its own address, which hides its ordering from ThreadSanitizer. */
static void meet_target(struct party *party)
{
	assert_zero(fi_getname(&party[1].ep->fid, party[1].name, &(size_t){ FI_NAME_MAX }));
}

DEFINE_TEST(what_is_written_can_be_read_back)
{
	static const size_t lengths[] = { 0, 1, 4096, 4097, 70000, 2 * MIB - 5 };
	struct party *party = pair_open();
	long at_rest = sim_get(&sim.pinned);
	struct fid_mr *mr = expose(&party[1], BOTH, KEY);

	assert_int_equal(sim_get(&sim.pinned), at_rest);
	for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint8_t *bytes = pattern_create(lengths[i], i);

		assert_zero(fi_write(party->ep, bytes, lengths[i], NULL, 1, 5, KEY, bytes));
		assert_int_equal(expect(party, bytes, 0).flags, FI_RMA | FI_WRITE);
		meet_target(party);
		assert_true(pattern_matches(target + 5, lengths[i], i));
		meet_target(party);
		assert_zero(fi_read(party->ep, copy, lengths[i], NULL, 1, 5, KEY, copy));
		assert_int_equal(expect(party, copy, 0).flags, FI_RMA | FI_READ);
		assert_true(pattern_matches(copy, lengths[i], i));
		free(bytes);
	}
	expect_nothing(&party[1]);
	assert_zero(fi_close(&mr->fid));
}

DEFINE_TEST(a_write_with_data_completes_at_the_target_too)
{
	struct party *party = pair_open();
	struct fid_mr *mr = expose(&party[1], FI_REMOTE_WRITE, KEY);
	struct fi_cq_err_entry entry;

	assert_zero(fi_inject_writedata(party->ep, "abc", 4, 77, 1, 8, KEY));
	entry = expect(&party[1], NULL, 0);
	assert_int_equal(entry.flags, FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
	assert_true(entry.data == 77 && entry.len == 4);
	assert_string_equal(target + 8, "abc");
	assert_zero(fi_close(&mr->fid));
	expect_nothing(party);
}

DEFINE_TEST(a_key_allows_only_its_range_and_its_access)
{
	static const struct {
		uint64_t address, len, key;
	} wrong[] = {
		{ 0, 1, KEY + 1 }, { sizeof(target), 1, KEY }, { 1, sizeof(target), KEY },
		{ UINT64_MAX, 2, KEY }, { 0, 1, 1 }, { 0, 1, 2 },
	};
	struct party *party = pair_open();
	struct fid_mr *mr = expose(&party[1], BOTH, KEY), *local = expose(&party[1], FI_SEND, 1);
	struct fid_mr *readable = expose(&party[1], FI_REMOTE_READ, 3);

	assert_int_equal(fi_mr_reg(party[1].domain, copy, 1, BOTH, 0, KEY, 0, &mr, NULL), -FI_ENOKEY);
	assert_zero(fi_close(&expose(&party[1], BOTH, 2)->fid));
	memset(target, 1, sizeof(target));
	memset(copy, 2, sizeof(copy));
	meet_target(party);
	for (unsigned int i = 0; i < ARRAY_SIZE(wrong); i++) {
		assert_zero(fi_write(party->ep, copy, wrong[i].len, NULL, 1, wrong[i].address,
				     wrong[i].key, copy));
		expect(party, copy, FI_EACCES);
		assert_zero(fi_read(party->ep, copy, wrong[i].len, NULL, 1, wrong[i].address,
				    wrong[i].key, copy));
		expect(party, copy, FI_EACCES);
	}
	assert_zero(fi_write(party->ep, copy, 1, NULL, 1, 0, 3, copy));
	expect(party, copy, FI_EACCES);
	assert_zero(fi_inject_write(party->ep, copy, 1, 1, 0, 3));
	expect(party, NULL, FI_EACCES);
	assert_true(!memchr(target, 2, sizeof(target)) && !memchr(copy, 1, sizeof(copy)));
	assert_zero(fi_read(party->ep, copy, 1, NULL, 1, 0, 3, copy));
	expect(party, copy, 0);
	assert_zero(fi_close(&mr->fid) ?: fi_close(&local->fid) ?: fi_close(&readable->fid));
}

DEFINE_TEST(basic_registration_goes_by_address_and_by_our_key)
{
	struct party *party;
	struct fid_mr *mr;

	party_hints->domain_attr->mr_mode = FI_MR_BASIC;
	party = pair_open();
	mr = expose(&party[1], BOTH, KEY);
	assert_zero(fi_write(party->ep, "xyz", 4, NULL, 1, (uintptr_t)target + 3, fi_mr_key(mr), mr));
	expect(party, mr, 0);
	assert_string_equal(target + 3, "xyz");
	assert_zero(fi_write(party->ep, "xyz", 4, NULL, 1, 3, fi_mr_key(mr), mr));
	expect(party, mr, FI_EACCES);
	assert_zero(fi_close(&mr->fid));
}

DEFINE_TEST(injected_writes_to_a_peer_that_does_not_answer_are_bounded)
{
	struct party *party;
	struct fid_mr *mr;
	int taken = 0;

	setenv("CEP_JOB_INBOX_LIMIT", "100", 1);
	party = parties_open(2, 1);
	unsetenv("CEP_JOB_INBOX_LIMIT");
	mr = expose(&party[1], BOTH, KEY);
	sim_hold();
	while (taken <= 100 && !fi_inject_write(party->ep, copy, 4096, 1, 0, KEY))
		taken++;
	assert_in_range(taken, 90, 100);
	assert_int_equal(fi_inject_write(party->ep, "x", 1, 1, 0, KEY), -FI_EAGAIN);
	sim_release(false);
	eventually(!fi_write(party->ep, "x", 1, NULL, 1, 0, KEY, mr));
	expect(party, mr, 0);
	assert_zero(fi_close(&mr->fid));
}

DEFINE_TEST(closing_a_region_cuts_off_a_peer_that_has_stalled_in_it)
{
	struct party *party = parties_open(2, 1);
	struct fid_mr *mr = expose(&party[1], BOTH, KEY);
	long at_rest = sim_get(&sim.pinned);

	sim_set(&sim.stalled_writes, true);
	assert_zero(fi_read(party->ep, copy, MIB, NULL, 1, 0, KEY, copy));
	eventually(sim_get(&sim.pinned) == at_rest + 2 * MIB);
	assert_zero(fi_close(&mr->fid));
	expect(party, copy, FI_ECONNRESET);
	assert_int_equal(fi_inject(party[1].ep, NULL, 0, 0), -FI_ECONNABORTED);
	assert_int_equal(sim_get(&sim.pinned), at_rest);
}

SUITE(rma,
	PROVIDER_TEST(injected_writes_to_a_peer_that_does_not_answer_are_bounded),
	PROVIDER_TEST(closing_a_region_cuts_off_a_peer_that_has_stalled_in_it),
	BOTH_WAYS(what_is_written_can_be_read_back),
	BOTH_WAYS(a_write_with_data_completes_at_the_target_too),
	BOTH_WAYS(a_key_allows_only_its_range_and_its_access),
	ONE_WAY(basic_registration_goes_by_address_and_by_our_key, "adapter"))
