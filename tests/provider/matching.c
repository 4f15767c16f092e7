// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which receive takes which message. */
#include "peers.h"

/* One frame, several, and an offer. */
static const size_t lengths[] = { 100, 10000, 700000 };
static uint8_t room[MIB];

DEFINE_TEST(the_oldest_receive_that_fits_takes_the_oldest_message)
{
	struct party *party = parties_open(3, 2);
	struct fi_cq_err_entry entry;
	char got[4][4];

	assert_zero(fi_trecv(party->ep, got[0], 4, NULL, 2, 0x10, 0x0f, got[0]));
	assert_zero(fi_trecv(party->ep, got[1], 4, NULL, FI_ADDR_UNSPEC, 0x10, 0x0f, got[1]));
	assert_zero(fi_tinject(party[1].ep, "two", 4, 0, 0x21));
	assert_zero(fi_inject(party[1].ep, "raw", 4, 0));
	assert_zero(fi_tinject(party[1].ep, "new", 4, 0, 0x21));
	assert_zero(fi_tinjectdata(party[1].ep, "one", 4, UINT64_MAX - 1, 0, 0x1a));
	entry = expect(party, got[1], 0);
	assert_int_equal(entry.flags, FI_RECV | FI_TAGGED | FI_REMOTE_CQ_DATA);
	assert_true(entry.tag == 0x1a && entry.data == UINT64_MAX - 1 && entry.len == 4);
	assert_zero(fi_tinject(party[2].ep, "far", 4, 0, 0x1b));
	assert_int_equal(expect(party, got[0], 0).flags, FI_RECV | FI_TAGGED);

	assert_zero(fi_trecv(party->ep, got[2], 4, NULL, 1, 0, UINT64_MAX, got[2]));
	expect(party, got[2], 0);
	assert_zero(fi_recv(party->ep, got[3], 4, NULL, 1, got[3]));
	assert_int_equal(expect(party, got[3], 0).flags, FI_RECV | FI_MSG);
	assert_memory_equal(got, "far\0one\0two\0raw", sizeof(got));
}

DEFINE_TEST(the_source_is_ignored_unless_directed_receives_were_asked_for)
{
	struct party *party;

	party_hints->caps = FI_MSG;
	party = parties_open(2, 1);
	assert_zero(fi_recv(party->ep, NULL, 0, NULL, 0, room));
	assert_zero(fi_inject(party[1].ep, NULL, 0, 0));
	expect(party, room, 0);
}

DEFINE_TEST(a_receive_that_is_too_short_says_by_how_much)
{
	struct party *party = pair_open();

	for (unsigned int i = 0; i < 2 * ARRAY_SIZE(lengths); i++) {
		size_t len = lengths[i / 2], kept = i % 2 * (len - 7);
		uint8_t *bytes = pattern_create(len, i);
		struct fi_cq_err_entry entry;

		room[kept] = ~bytes[kept];
		assert_zero(fi_send(party[1].ep, bytes, len, NULL, 0, bytes));
		assert_zero(fi_recv(party->ep, room, kept, NULL, 1, room));
		entry = expect(party, room, FI_ETRUNC);
		assert_true(entry.len == kept && entry.olen == len - kept);
		assert_true(pattern_matches(room, kept, i) && room[kept] != bytes[kept]);
		assert_int_equal(expect(&party[1], bytes, 0).flags, FI_SEND | FI_MSG);
		free(bytes);
	}
}

DEFINE_TEST(vectors_are_gathered_and_scattered)
{
	struct party *party = pair_open();

	for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++) {
		size_t len = lengths[i];
		uint8_t *bytes = pattern_create(len, i);
		struct iovec from[] = { { bytes, 3 }, {}, { bytes + 3, len - 3 } };
		struct iovec to[] = { { room, len / 2 }, { room + len / 2, 1 }, {},
				      { room + len / 2 + 1, len } };

		assert_zero(fi_trecvv(party->ep, to, NULL, 4, 1, 5, 0, to));
		assert_zero(fi_tsendv(party[1].ep, from, NULL, 3, 0, 5, from));
		assert_int_equal(expect(party, to, 0).len, len);
		assert_true(pattern_matches(room, len, i));
		expect(&party[1], from, 0);
		free(bytes);
	}
}

static struct fi_cq_err_entry probe(struct party *party, uint64_t tag, void *context, uint64_t flags,
				    int error)
{
	struct fi_msg_tagged msg = {
		&(struct iovec){ room, sizeof(room) }, NULL, 1, FI_ADDR_UNSPEC, tag, 0, context
	};

	assert_zero(fi_trecvmsg(party->ep, &msg, flags));
	return expect(party, context, error);
}

DEFINE_TEST(a_message_can_be_peeked_at_claimed_and_discarded)
{
	struct party *party = pair_open();
	struct fi_context first, second;

	for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++) {
		size_t len = lengths[i];
		uint8_t *bytes = pattern_create(len + 2, i);

		probe(party, 9, &first, FI_PEEK, FI_ENOMSG);
		for (int extra = 0; extra < 3; extra++)
			assert_zero(fi_tsenddata(party[1].ep, bytes, len + extra, NULL, extra, 0, 9, bytes));
		settle(party, 1, 0);
		assert_int_equal(probe(party, 9, &first, FI_PEEK, 0).len, len);
		assert_int_equal(probe(party, 9, &first, FI_PEEK | FI_CLAIM, 0).len, len);
		assert_int_equal(probe(party, 9, &second, FI_PEEK | FI_CLAIM, 0).data, 1);
		assert_int_equal(probe(party, 9, NULL, FI_PEEK | FI_DISCARD, 0).data, 2);
		probe(party, 9, room, FI_PEEK, FI_ENOMSG);
		assert_int_equal(probe(party, 0, &second, FI_CLAIM, 0).len, len + 1);
		assert_true(pattern_matches(room, len + 1, i));
		probe(party, 0, &first, FI_CLAIM | FI_DISCARD, 0);
		for (int extra = 0; extra < 3; extra++)
			expect(&party[1], bytes, 0);
		free(bytes);
	}
}

DEFINE_TEST(a_cancelled_receive_takes_nothing)
{
	struct party *party = pair_open();
	int cancelled = 0, kept = 0, value = 1;

	assert_zero(fi_trecv(party->ep, &cancelled, sizeof(int), NULL, 1, 3, 0, &cancelled));
	assert_zero(fi_trecv(party->ep, &kept, sizeof(int), NULL, 1, 3, 0, &kept));
	assert_zero(fi_cancel(&party->ep->fid, &cancelled));
	expect(party, &cancelled, FI_ECANCELED);
	assert_zero(fi_tinject(party[1].ep, &value, sizeof(int), 0, 3));
	expect(party, &kept, 0);
	assert_zero(fi_cancel(&party->ep->fid, &kept));
	expect_nothing(party);
	assert_true(kept && !cancelled);
}

DEFINE_TEST(a_multi_receive_buffer_is_given_back_with_its_last_completion)
{
	struct iovec iov = { room, 700000 + 10000 + 100 + 63 };
	struct fi_msg buffer = { &iov, NULL, 1, FI_ADDR_UNSPEC, room };
	struct party *party = pair_open();
	uint8_t *bytes = pattern_create(MIB, 1);

	for (int early = 0; early < 2; early++) {
		if (!early)
			assert_zero(fi_recvmsg(party->ep, &buffer, FI_MULTI_RECV));
		for (int i = 2, at = 0; i >= 0; at += (int)lengths[i--])
			assert_zero(fi_send(party[1].ep, bytes + at, lengths[i], NULL, 0, bytes));
		if (early) {
			settle(party, 1, 0);
			assert_zero(fi_recvmsg(party->ep, &buffer, FI_MULTI_RECV));
		}
		for (int i = 0; i < 3; i++) {
			struct fi_cq_err_entry entry = expect(party, room, 0);

			assert_memory_equal(entry.buf, bytes + ((uint8_t *)entry.buf - room), entry.len);
			assert_int_equal(entry.flags & FI_MULTI_RECV, i == 2 ? FI_MULTI_RECV : 0);
			expect(&party[1], bytes, 0);
		}
		assert_true(pattern_matches(room, iov.iov_len - 63, 1));
		memset(room, 0, sizeof(room));
	}
	assert_zero(fi_recvmsg(party->ep, &buffer, FI_MULTI_RECV));
	assert_zero(fi_cancel(&party->ep->fid, room));
	assert_true(expect(party, room, FI_ECANCELED).flags & FI_MULTI_RECV);
	free(bytes);
}

DEFINE_TEST(selective_completion_reports_errors_and_what_asks_for_it)
{
	struct fi_msg msg = { &(struct iovec){ room, 2 }, NULL, 1, 0, room };
	struct party *party;
	char byte;

	party_cq_flags = FI_SELECTIVE_COMPLETION;
	party = pair_open();
	assert_zero(fi_recv(party->ep, room + 2, 2, NULL, 1, room));
	assert_zero(fi_recv(party->ep, &byte, 1, NULL, 1, &byte));
	assert_zero(fi_send(party[1].ep, room, 2, NULL, 0, &byte));
	assert_zero(fi_sendmsg(party[1].ep, &msg, FI_COMPLETION));
	expect(party, &byte, FI_ETRUNC);
	expect(&party[1], room, 0);
}

DEFINE_TEST(a_short_message_is_delivered_before_there_is_a_receive)
{
	struct fi_msg msg = { &(struct iovec){ "abc", 4 }, NULL, 1, 0, &msg };
	struct party *party = pair_open();

	assert_zero(fi_sendmsg(party[1].ep, &msg, FI_DELIVERY_COMPLETE));
	expect(&party[1], &msg, 0);
	assert_zero(fi_recv(party->ep, room, 4, NULL, 1, room));
	assert_string_equal(room, "abc");
	expect(party, room, 0);
}

/* As MPI_Iprobe() does. The provider's thread leaves a program that polls alone for 10 ms. */
DEFINE_TEST(a_peek_finds_what_has_just_arrived)
{
	struct fi_msg_tagged peek = { .addr = 1, .context = &peek };
	struct party *party = parties_open(2, 2);
	struct fi_cq_tagged_entry entry;

	settle(party, 1, 0);
	for (peek.tag = 0; peek.tag < 10; peek.tag++) {
		expect_nothing(party);
		assert_zero(fi_tinject(party[1].ep, NULL, 0, 0, peek.tag));
		assert_zero(fi_trecvmsg(party->ep, &peek, FI_PEEK));
		assert_int_equal(fi_cq_read(party->cq, &entry, 1), 1);
	}
}

DEFINE_TEST(too_much_that_is_unexpected_stays_with_its_sender)
{
	const int size = 16 << 10, fit = 64 * MIB / size;
	struct party *party = pair_open();
	uint8_t *bytes = pattern_create(size, 1);
	struct fi_cq_tagged_entry entry;
	struct fid_mr *mr;
	int sent = 0;

	do {
		sent++;
		assert_in_range(sent, 1, fit + 100);
		assert_zero(fi_tsend(party[1].ep, bytes, size, NULL, 0, 1, bytes));
	} while (fi_cq_sread(party[1].cq, &entry, 1, NULL, sent > fit - 100 ? 500 : WAIT_MS) == 1);

	/* Other traffic goes on. */
	assert_zero(fi_mr_reg(party->domain, bytes, size, FI_REMOTE_READ, 0, 1, 0, &mr, NULL));
	assert_zero(fi_read(party[1].ep, room, 8, NULL, 0, 0, 1, mr));
	expect(&party[1], mr, 0);
	assert_zero(fi_close(&mr->fid));
	settle(party, 1, 0);

	while (sent--) {
		assert_zero(fi_trecv(party->ep, room, size, NULL, 1, 1, 0, room));
		expect(party, room, 0);
		assert_memory_equal(room, bytes, 8);
	}
	assert_true(pattern_matches(room, size, 1));
	expect(&party[1], bytes, 0);
	settle(party, 1, 0);
	settle(party, 0, 1);
	assert_zero(fi_tsend(party[1].ep, bytes, size, NULL, 0, 1, bytes));
	expect(&party[1], bytes, 0);
	free(bytes);
}

DEFINE_TEST(offers_that_wait_do_not_hold_up_a_later_message)
{
	struct party *party = pair_open();

	for (int i = 0; i < 3000; i++)
		assert_zero(fi_tsend(party[1].ep, room, MIB, NULL, 0, 1, room));
	settle(party, 1, 0);
}

SUITE(matching,
	PROVIDER_TEST(the_oldest_receive_that_fits_takes_the_oldest_message),
	PROVIDER_TEST(the_source_is_ignored_unless_directed_receives_were_asked_for),
	BOTH_WAYS(a_receive_that_is_too_short_says_by_how_much),
	BOTH_WAYS(vectors_are_gathered_and_scattered),
	BOTH_WAYS(a_message_can_be_peeked_at_claimed_and_discarded),
	BOTH_WAYS(a_cancelled_receive_takes_nothing),
	BOTH_WAYS(a_multi_receive_buffer_is_given_back_with_its_last_completion),
	BOTH_WAYS(selective_completion_reports_errors_and_what_asks_for_it),
	BOTH_WAYS(a_short_message_is_delivered_before_there_is_a_receive),
	PROVIDER_TEST(a_peek_finds_what_has_just_arrived),
	BOTH_WAYS(too_much_that_is_unexpected_stays_with_its_sender),
	BOTH_WAYS(offers_that_wait_do_not_hold_up_a_later_message))
