// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Every message against its bytes, written out without the kernel's field macros. */
#include <linux/kernel.h>

#include "bench.h"
#include "protocol/ip.h"

#define IDS		.sender_id = 0x11223344, .receiver_id = 0x55667788
#define IDS_HEX		"11223344 55667788 "
#define ZERO_WORD	"00000000"
#define FIVE_ZERO_WORDS	"00000000 00000000 00000000 00000000 00000000"
#define IPV4_HEX(last)	"00000000 00000000 00000000 c00002" #last
#define ECE		.ece = { .vendor_id = 0xabcdef, .options = 0xc1c2c3c4 }
#define GID(last)	{ 0xfe, 0x80, [15] = (last) }
#define GIDS_HEX(a, b)	"fe800000 00000000 00000000 000000" #a \
			"fe800000 00000000 00000000 000000" #b
#define PRIMARY		{ GID(1), GID(2), 7, 9, 0xabcde, .rate = 0x15, .traffic_class = 0x68, \
			  .hop_limit = 0x40, .sl = 3, .ack_timeout = 17, .subnet_local = true }
#define ALTERNATE	{ GID(3), GID(4), 0x107, 0x109, 0x12345, .rate = 0x2a, \
			  .traffic_class = 0x86, .hop_limit = 2, .sl = 12, .ack_timeout = 14 }

static const struct sample {
	const char *name;
	u8 attribute;
	u8 data_at;
	u8 info_at;
	const char *hex;	/* the payload, up to the information or the private data */
	struct cep_msg msg;
} samples[] = {
	{ "REQ", 0x10, 140, 0,
	  "11223344 00abcdef 01020304 05060708 11121314 15161718" ZERO_WORD
	  "21222324 31323334 41424344 515253a3 6162639d 800146d8 00070009" GIDS_HEX(01, 02)
	  "abcde015 68403888 01070109" GIDS_HEX(03, 04) "1234502a 8602c070",
	  { .kind = CEP_MSG_REQ, .sender_id = 0x11223344, ECE, .service_id = 0x0102030405060708,
	    .guid = 0x1112131415161718, .qkey = 0x21222324, .qpn = 0x313233,
	    .responder_resources = 0x34, .eecn = 0x414243, .initiator_depth = 0x44,
	    .receiver_eecn = 0x515253, .receiver_time = 20, .transport = CEP_TRANSPORT_UC,
	    .flow_control = true, .psn = 0x616263, .sender_time = 19, .retry_count = 5,
	    .pkey = 0x8001, .mtu = 4, .rnr_retry_count = 6, .cm_retries = 13, .srq = true,
	    .primary = PRIMARY, .alternate = ALTERNATE } },
	{ "XRC REQ", 0x10, 140, 0,
	  FIVE_ZERO_WORDS FIVE_ZERO_WORDS "00000006 00000000 00000001",
	  { .kind = CEP_MSG_REQ, .transport = CEP_TRANSPORT_XRC } },
	{ "MRA", 0x11, 10, 0, IDS_HEX "80c0",
	  { .kind = CEP_MSG_MRA, IDS, .about = CEP_ABOUT_OTHER, .sender_time = 24 } },
	{ "REJ", 0x12, 84, 12, IDS_HEX "4090011c",
	  { .kind = CEP_MSG_REJ, IDS, .about = CEP_ABOUT_REP, .reason = 0x11c } },
	{ "REP", 0x13, 36, 0,
	  IDS_HEX "21222324 313233ab 414243cd 616263ef 05067db0 11121314 15161718",
	  { .kind = CEP_MSG_REP, IDS, ECE, .qkey = 0x21222324, .qpn = 0x313233, .eecn = 0x414243,
	    .psn = 0x616263, .responder_resources = 5, .initiator_depth = 6, .ack_delay = 15,
	    .failover = 2, .flow_control = true, .rnr_retry_count = 5, .srq = true,
	    .guid = 0x1112131415161718 } },
	{ "RTU", 0x14, 8, 0, IDS_HEX, { .kind = CEP_MSG_RTU, IDS } },
	{ "DREQ", 0x15, 12, 0, IDS_HEX "31323300", { .kind = CEP_MSG_DREQ, IDS, .qpn = 0x313233 } },
	{ "DREP", 0x16, 8, 0, IDS_HEX, { .kind = CEP_MSG_DREP, IDS } },
	{ "SIDR_REQ", 0x17, 16, 0, "11223344 80010000 01020304 05060708",
	  { .kind = CEP_MSG_SIDR_REQ, .sender_id = 0x11223344, .pkey = 0x8001,
	    .service_id = 0x0102030405060708 } },
	{ "SIDR_REP", 0x18, 96, 24, "55667788 0448abcd 313233ef 01020304 05060708 21222324",
	  { .kind = CEP_MSG_SIDR_REP, .receiver_id = 0x55667788, ECE, .reason = 4, .qpn = 0x313233,
	    .service_id = 0x0102030405060708, .qkey = 0x21222324 } },
	{ "LAP", 0x19, 64, 0,
	  IDS_HEX "00000000 313233a0 00000000 00070009" GIDS_HEX(01, 02) "abcde068 40153888",
	  { .kind = CEP_MSG_LAP, IDS, .qpn = 0x313233, .receiver_time = 20,
	    .alternate = PRIMARY } },
	{ "APR", 0x1a, 84, 12, IDS_HEX "480d0000", { .kind = CEP_MSG_APR, IDS, .reason = 13 } },
};

KUNIT_ARRAY_PARAM_DESC(samples, samples, name);

/* Returns a zeroed MAD that starts with @hex. */
static u8 *mad_from(struct kunit *test, const char *hex)
{
	u8 *mad = kunit_kzalloc(test, CEP_MAD_SIZE, GFP_KERNEL);
	u8 *byte = mad;

	KUNIT_ASSERT_NOT_NULL(test, mad);
	for (; *(hex = skip_spaces(hex)); hex += 2)
		KUNIT_ASSERT_EQ(test, hex2bin(byte++, hex, 1), 0);
	return mad;
}

static void round_trip(struct kunit *test)
{
	const struct sample *sample = test->param_value;
	u8 *want = mad_from(test, "01070203 00000000 a1a2a3a4 a5a6a7a8");
	u8 *payload = want + CEP_MAD_HEADER_SIZE;
	u8 *got = mad_from(test, "");
	struct cep_msg msg, decoded;
	int i;

	memcpy(&msg, &sample->msg, sizeof(msg));
	msg.tid = 0xa1a2a3a4a5a6a7a8;
	want[17] = sample->attribute;
	if (msg.ece.options)
		memcpy(want + 20, "\xc1\xc2\xc3\xc4", 4);
	memcpy(payload, mad_from(test, sample->hex), sample->data_at);
	for (i = sample->info_at ?: sample->data_at; i < 232; i++)
		payload[i] = i;
	msg.data = payload + sample->data_at;
	msg.data_len = 232 - sample->data_at;
	if (sample->info_at) {
		msg.info = payload + sample->info_at;
		msg.info_len = 72;
	}

	cep_encode(got, &msg);
	KUNIT_EXPECT_MEMEQ(test, got, want, CEP_MAD_SIZE);
	KUNIT_ASSERT_TRUE(test, cep_decode(&decoded, want));
	KUNIT_EXPECT_MEMEQ(test, &decoded, &msg, sizeof(msg));
	EXPECT(cep_data_max(msg.kind), msg.data_len);
}

#define HEADER(start, attribute)	start "00000000 00000000 00000000" attribute "0000 00000000"

static void timeout_reject_carries_the_guid(struct kunit *test)
{
	u8 *want = mad_from(test, HEADER("01070203", "0012") IDS_HEX "00100004 11121314 15161718");
	struct cep_msg msg = { .kind = CEP_MSG_REJ, IDS, .reason = 4, .guid = 0x1112131415161718 };
	u8 *got = mad_from(test, "");

	cep_encode(got, &msg);
	KUNIT_EXPECT_MEMEQ(test, got, want, CEP_MAD_SIZE);
	KUNIT_ASSERT_TRUE(test, cep_decode(&msg, want));
	EXPECT(msg.guid, 0x1112131415161718);
}

static void odd_fields_are_tamed(struct kunit *test)
{
	u8 *mad = mad_from(test, HEADER("01070203", "001a") IDS_HEX "ff");
	struct cep_msg msg, answer;

	KUNIT_ASSERT_TRUE(test, cep_decode(&msg, mad));
	EXPECT(msg.info_len, 72);

	mad = mad_from(test, HEADER("01070203", "0010"));
	mad[24 + 43] = 0x06;
	mad[24 + 51] = 0x02;
	KUNIT_ASSERT_TRUE(test, cep_decode(&msg, mad));
	EXPECT(cep_request_is_viable(&answer, &msg, 5), false);
	EXPECT(answer.reason, 9);
}

static void other_mads_are_refused(struct kunit *test)
{
	static const char * const headers[] = {
		HEADER("01030203", "0010"), HEADER("01070103", "0010"), HEADER("01070201", "0010"),
		HEADER("01070203", "000f"), HEADER("01070203", "001b"), HEADER("01070203", "0001"),
		HEADER("01070281", "0001"),
	};
	struct cep_msg msg;
	int i;

	for (i = 0; i < ARRAY_SIZE(headers); i++)
		KUNIT_EXPECT_FALSE_MSG(test, cep_decode(&msg, mad_from(test, headers[i])), "%d", i);
}

static void strangers_get_the_right_answer(struct kunit *test)
{
	static const char * const rows[][2] = {
		{ HEADER("01070203", "0010") "11223344",
		  HEADER("01070203", "0012") "00000000 11223344 00000008" },
		{ HEADER("01070203", "0013") IDS_HEX,
		  HEADER("01070203", "0012") "55667788 11223344 40000006" },
		{ HEADER("01070203", "0015") IDS_HEX,
		  HEADER("01070203", "0016") "55667788 11223344" },
		{ HEADER("01070203", "0019") IDS_HEX,
		  HEADER("01070203", "001a") "55667788 11223344 0001" },
		{ HEADER("01070203", "0017") "11223344 00000000 01020304 05060708",
		  HEADER("01070203", "0018") "11223344 01000000 00000000 01020304 05060708" },
		{ HEADER("01070201", "0001"), HEADER("01070281", "0001") "01020000 00000008" },
		{ HEADER("01070202", "0001"),
		  "01070281 00080000 00000000 00000000 00010000 00000000 01020000 00000008" },
		{ HEADER("01070203", "0011") }, { HEADER("01070203", "0012") },
		{ HEADER("01070203", "0014") }, { HEADER("01070203", "0016") },
		{ HEADER("01070203", "0018") }, { HEADER("01070203", "001a") },
	};
	struct cep_msg msg, answer;
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		u8 *got = mad_from(test, "");

		KUNIT_ASSERT_TRUE(test, cep_decode(&msg, mad_from(test, rows[i][0])));
		if (cep_compose_for_unmatched(&answer, &msg))
			cep_encode(got, &answer);
		KUNIT_EXPECT_MEMEQ(test, got, mad_from(test, rows[i][1] ?: ""), CEP_MAD_SIZE);
	}
}

static void routed_paths_have_permissive_lids(struct kunit *test)
{
	struct cep_route route = PRIMARY, wire;

	cep_route_to_wire(&wire, &route, 0);
	EXPECT(wire.slid, 0xffff);
	EXPECT(wire.dlid, 0xffff);
	EXPECT(wire.subnet_local, false);
	cep_route_to_wire(&wire, &route, 5);
	EXPECT(wire.slid, 5);
}

static void opa_lids_travel_in_gids(struct kunit *test)
{
	struct cep_route route = { GID(1), GID(2), 0x123456, 9, .ack_timeout = 17 }, wire;

	cep_route_to_wire(&wire, &route, 0);
	EXPECT(wire.slid | wire.dlid, 0);
	KUNIT_EXPECT_MEMEQ(test, wire.sgid, mad_from(test, "fe800000 00000000 00066a00 00123456"),
			   16);
	EXPECT(cep_route_present(&wire), true);
	cep_route_from_wire(&route, &wire, true);
	EXPECT(route.slid, 9);
	EXPECT(route.dlid, 0x123456);
	EXPECT(route.packet_life, 16);
	cep_route_from_wire(&route, &wire, false);
	EXPECT(route.dlid, 0);
}

static void ip_header(struct kunit *test)
{
	static const u8 v4[2][16] = { { [10] = 0xff, 0xff, 192, 0, 2, 1 },
				      { [10] = 0xff, 0xff, 192, 0, 2, 2 } };
	static const u8 v6[2][16] = { GID(1), GID(2) };
	u8 got[CEP_IP_HEADER_SIZE];
	u16 port;

	cep_ip_header_write(got, v4[0], v4[1], 0x1234);
	KUNIT_EXPECT_MEMEQ(test, got, mad_from(test, "00401234" IPV4_HEX(01) IPV4_HEX(02)), 36);
	cep_ip_header_write(got, v6[0], v6[1], 0x1234);
	KUNIT_EXPECT_MEMEQ(test, got, mad_from(test, "00601234" GIDS_HEX(01, 02)), 36);
	EXPECT(cep_ip_header_read(got, &port), true);
	EXPECT(port, 0x1234);
	got[1] = 0x50;
	EXPECT(cep_ip_header_read(got, &port), false);

	EXPECT(cep_service_is_ip(0x01061234), true);
	EXPECT(cep_service_is_ip(0x013f1234), false);
	EXPECT(cep_service_is_ip(0x101061234), false);
	EXPECT(cep_service_for(0x01061234, true), 0x01111234);
	EXPECT(cep_service_for(0x01111234, false), 0x01061234);
	EXPECT(cep_service_for(0x1234, true), 0x1234);
}

static struct kunit_case wire_cases[] = {
	KUNIT_CASE_PARAM(round_trip, samples_gen_params),
	KUNIT_CASE(timeout_reject_carries_the_guid),
	KUNIT_CASE(odd_fields_are_tamed),
	KUNIT_CASE(other_mads_are_refused),
	KUNIT_CASE(strangers_get_the_right_answer),
	KUNIT_CASE(routed_paths_have_permissive_lids),
	KUNIT_CASE(opa_lids_travel_in_gids),
	KUNIT_CASE(ip_header),
	{}
};

static struct kunit_suite wire_suite = {
	.name = "cep_wire",
	.test_cases = wire_cases,
};

kunit_test_suite(wire_suite);
