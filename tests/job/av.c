// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The address vector on its own. */
#include <ctype.h>
#include <errno.h>
#include <malloc.h>
#include <time.h>

#include "harness.h"

#define MILLION 1000000

static struct cep_job_addr address(uint32_t rank)
{
	return (struct cep_job_addr){
		.size = sizeof(struct cep_job_addr), .endpoint = rank, .job_key = 0xfedcba9876543210,
		.gid.global = { htobe64(0xfe80ULL << 48), htobe64(1 + rank / 64) },
		.lid = rank / 64, .key_offset = rank * 7, .name_type = rank * 3, .rx_contexts = ~rank,
	};
}

static struct cep_job_av *open_av(enum cep_job_av_type type, uint32_t count, uint32_t rx_bits)
{
	struct cep_job_av_attr attr = { sizeof(attr), type, count, rx_bits };
	struct cep_job_av *av;

	assert_ok(cep_job_av_open(&attr, &av));
	return av;
}

static uint64_t insert(struct cep_job_av *av, uint32_t rank)
{
	struct cep_job_addr addr = address(rank);
	uint64_t handle;

	assert_int_equal(cep_job_av_insert(av, &addr, 1, &handle, NULL), 1);
	return handle;
}

static void assert_maps(struct cep_job_av *av, uint64_t handle, uint32_t rank)
{
	struct cep_job_addr found, expected = address(rank);
	size_t len = sizeof(found);
	uint64_t back;

	assert_ok(cep_job_av_lookup(av, handle, &found, &len));
	assert_memory_equal(&found, &expected, sizeof(found));
	assert_ok(cep_job_av_reverse(av, &expected, &back));
	assert_int_equal(back, handle);
}

DEFINE_TEST(table_hands_out_the_lowest_unused_index)
{
	struct cep_job_av *av = open_av(CEP_JOB_AV_TABLE, 2, 0);

	for (uint32_t rank = 0; rank < 3000; rank++)
		assert_int_equal(insert(av, rank), rank);
	assert_ok(cep_job_av_remove(av, (uint64_t[]){ 2500, 7, 7 }, 3));
	assert_int_equal(insert(av, 9000), 7);
	assert_int_equal(insert(av, 7), 2500);
	assert_int_equal(insert(av, 9001), 3000);
	assert_maps(av, 2500, 7);
	assert_maps(av, 2999, 2999);
	assert_ok(cep_job_av_close(av));
}

DEFINE_TEST(a_failed_slot_uses_no_index)
{
	struct cep_job_addr addrs[] = {
		address(0), { .size = sizeof(*addrs) }, address(0), address(1), address(2),
	};
	uint64_t handles[5], expected[] = { 0, CEP_JOB_AV_NONE, CEP_JOB_AV_NONE, 1, 2 };
	int errors[5], expected_errors[] = { 0, -EINVAL, -EEXIST, 0, 0 };
	struct cep_job_av *av;

	assert_ok(cep_job_av_open(NULL, &av));
	assert_int_equal(cep_job_av_insert(av, addrs, 5, handles, errors), 3);
	assert_memory_equal(handles, expected, sizeof(handles));
	assert_memory_equal(errors, expected_errors, sizeof(errors));
	addrs[0] = address(3);
	assert_int_equal(cep_job_av_insert(av, addrs, 1, NULL, NULL), 1);
	assert_maps(av, 3, 3);
	assert_ok(cep_job_av_close(av));
}

DEFINE_TEST(a_removed_address_is_gone_both_ways)
{
	for (int type = CEP_JOB_AV_TABLE; type <= CEP_JOB_AV_MAP; type++) {
		struct cep_job_av *av = open_av(type, 0, 0);
		uint64_t kept = insert(av, 1), handle = insert(av, 100), again;
		struct cep_job_addr addr = address(100);
		size_t len = sizeof(addr);

		assert_int_equal(cep_job_av_remove(av, (uint64_t[]){ kept, 12345 }, 2), -ENOENT);
		assert_ok(cep_job_av_remove(av, &handle, 1));
		assert_int_equal(cep_job_av_reverse(av, &addr, &again), -ENOENT);
		assert_int_equal(cep_job_av_lookup(av, handle, &addr, &len), -ENOENT);
		assert_int_equal(cep_job_av_lookup(av, CEP_JOB_AV_NONE, &addr, &len), -ENOENT);
		again = insert(av, 100);
		assert_int_equal(again == handle, type == CEP_JOB_AV_TABLE);
		assert_maps(av, again, 100);
		assert_maps(av, kept, 1);
		if (type == CEP_JOB_AV_MAP)
			assert_int_equal(cep_job_av_insert(av, &addr, 1, NULL, NULL), -EINVAL);
		assert_ok(cep_job_av_close(av));
	}
}

DEFINE_TEST(lookup_truncates_and_ignores_the_receive_context)
{
	struct cep_job_av *av = open_av(CEP_JOB_AV_MAP, 0, 4);
	uint64_t handle = insert(av, 5), rx = cep_job_av_rx_handle(av, handle, 9);
	struct cep_job_addr addr = { .job_key = 77 };
	size_t len = offsetof(struct cep_job_addr, job_key);

	assert_int_equal(rx, 9ULL << 60 | handle);
	assert_int_equal(cep_job_av_rx_handle(av, handle, 16), CEP_JOB_AV_NONE);
	assert_ok(cep_job_av_lookup(av, rx, &addr, &len));
	assert_int_equal(len, sizeof(addr));
	assert_int_equal(addr.endpoint, 5);
	assert_int_equal(addr.job_key, 77);
	assert_ok(cep_job_av_close(av));
}

DEFINE_TEST(a_longer_struct_needs_a_zero_tail)
{
	struct {
		struct cep_job_addr addr;
		uint64_t tail;
	} longer[] = { { address(0), 0 }, { address(1), 1 }, { address(2), 0 } };
	struct cep_job_av_attr attr = { .size = 4 };
	struct cep_job_av *av;

	assert_fails(cep_job_av_open(&attr, &av), -EINVAL, "size");
	av = open_av(CEP_JOB_AV_TABLE, UINT32_MAX, 0);
	for (int i = 0; i < 3; i++)
		longer[i].addr.size = sizeof(*longer);
	assert_int_equal(cep_job_av_insert(av, &longer->addr, 3, NULL, NULL), 2);
	assert_maps(av, 1, 2);
	assert_ok(cep_job_av_close(av));
}

DEFINE_TEST(printed_addresses_parse_back)
{
	const char *expected =
		"01:fe800000000000000000000000000002:0001:00000041:c3:fedcba9876543210:be:01c7";
	struct cep_job_addr addr = address(65), parsed = { .size = sizeof(parsed) };
	char text[CEP_JOB_ADDR_STRLEN], edited[CEP_JOB_ADDR_STRLEN + 2];
	size_t len = 6;

	assert_ptr_equal(cep_job_addr_print(&addr, text, &len), text);
	assert_string_equal(text, "01:fe");
	assert_int_equal(len, strlen(expected) + 1);
	assert_string_equal(cep_job_addr_print(&addr, text, &len), expected);
	snprintf(edited, sizeof(edited), " %s\n", text);
	for (char *c = edited; *c; c++)
		*c = (char)toupper(*c);
	assert_ok(cep_job_addr_parse(edited, &parsed));
	assert_memory_equal(&parsed, &addr, sizeof(addr));

	for (size_t i = 0; i < len; i++) {
		memset(edited, 0, sizeof(edited));
		memcpy(edited, text, len);
		edited[i] = 'x';
		assert_int_equal(cep_job_addr_parse(edited, &parsed), -EINVAL);
		edited[i] = '\0';
		assert_int_equal(cep_job_addr_parse(edited, &parsed), text[i] ? -EINVAL : 0);
	}
	text[1] = '2';
	assert_int_equal(cep_job_addr_parse(text, &parsed), -EPROTONOSUPPORT);
}

/* A sanitizer's allocator keeps no account that mallinfo2() can read. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

/* Over the same number of addresses whatever the vector's size, so that caches play no part. */
static clock_t lookup_time(struct cep_job_av *av, const uint64_t *handles, uint32_t ranks)
{
	clock_t start = clock();

	for (uint32_t i = 0; i < 200000; i++) {
		uint32_t rank = i % 1000 * (ranks / 1000);

		assert_maps(av, handles[rank], rank);
	}
	return clock() - start;
}

DEFINE_TEST(a_million_ranks_take_24_bytes_each_and_constant_time)
{
	static uint64_t handles[MILLION];

	for (int type = CEP_JOB_AV_TABLE; type <= CEP_JOB_AV_MAP; type++) {
		size_t before = heap_in_use();
		struct cep_job_av *av = open_av(type, type ? MILLION : 0, 0);
		clock_t small = 0, large;

		for (uint32_t rank = 0; rank < MILLION; rank++) {
			handles[rank] = insert(av, rank);
			if (rank == 1000)
				small = lookup_time(av, handles, rank);
		}
		large = lookup_time(av, handles, MILLION);
		print_message("%.2f bytes a rank; look-ups take %.2f times those among 1000\n",
			      (double)(heap_in_use() - before) / MILLION, (double)large / small);
		assert_in_range(heap_in_use() - before, 16 * MILLION, 24 * MILLION);
		assert_in_range(large, 0, 20 * small);
		assert_ok(cep_job_av_close(av));
	}
}

#define UNSANITIZED_TESTS TEST(a_million_ranks_take_24_bytes_each_and_constant_time)
#else
#define UNSANITIZED_TESTS
#endif

SUITE(av,
	TEST(table_hands_out_the_lowest_unused_index),
	TEST(a_failed_slot_uses_no_index),
	TEST(a_removed_address_is_gone_both_ways),
	TEST(lookup_truncates_and_ignores_the_receive_context),
	TEST(a_longer_struct_needs_a_zero_tail),
	TEST(printed_addresses_parse_back),
	UNSANITIZED_TESTS)
