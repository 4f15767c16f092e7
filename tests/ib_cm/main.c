// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs the cases when loaded. The transcript is ib_cm_contract in debugfs. */

#include <linux/debugfs.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <rdma/ib_cache.h>

#include "contract.h"

#define TRANSCRIPT_SIZE	SZ_512K
#define PORT		1

static char *gid = "";
module_param(gid, charp, 0444);
MODULE_PARM_DESC(gid, "A GID of the first port of the device to use");

bool improved;
module_param(improved, bool, 0444);
MODULE_PARM_DESC(improved, "Expect the documented improvements over the kernel's ib_cm");

struct fixture t;
struct ib_device *device;
u8 pattern[256];

static union ib_gid local_gid;
static const struct ib_gid_attr *sgid_attr;
static struct debugfs_blob_wrapper transcript;
static struct dentry *transcript_file;

static void append(const char *prefix, const struct va_format *text)
{
	transcript.size += scnprintf(transcript.data + transcript.size,
				     TRANSCRIPT_SIZE - transcript.size, "%s%pV\n", prefix, text);
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append("", &(struct va_format){ format, &args });
	va_end(args);
}

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append("FAILED: ", &(struct va_format){ format, &args });
	va_end(args);
	t.failed = true;
}

void check_result(const char *call, long result, long expected)
{
	if (result != expected)
		fail("%s gave %ld, not %ld", call, result, expected);
}

static int make_path(struct sa_path_rec *path)
{
	struct ib_port_attr port;
	int err;

	*path = (struct sa_path_rec){
		.sgid = local_gid,
		.dgid = local_gid,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = IB_MTU_1024,
		.rate = IB_RATE_10_GBPS,
		.packet_life_time = 12,
		.reversible = 1,
	};
	if (rdma_protocol_roce(device, PORT)) {
		path->rec_type = sa_conv_gid_to_pathrec_type(sgid_attr->gid_type);
		path->hop_limit = 64;
		path->traffic_class = 0x20;
		path->flow_label = cpu_to_be32(0x12345);
		return rdma_read_gid_l2_fields(sgid_attr, NULL, path->roce.dmac);
	}

	err = ib_query_port(device, PORT, &port);
	path->rec_type = SA_PATH_REC_TYPE_IB;
	path->sl = 3;
	sa_path_set_slid(path, port.lid);
	sa_path_set_dlid(path, port.lid);
	return err;
}

/* No two numbers are alike, so that a mix-up shows in the transcript. */
static void set_up(unsigned int serial)
{
	const struct ib_gid_attr *attr = rdma_protocol_roce(device, PORT) ? sgid_attr : NULL;
	__be64 service_id = cpu_to_be64(0x1000c0de00000000ULL + serial * 16);

	t = (struct fixture){
		.req = {
			.primary_path = &t.path,
			.ppath_sgid_attr = attr,
			.service_id = service_id,
			.qp_num = 0xa00000 + serial * 16,
			.qp_type = IB_QPT_RC,
			.starting_psn = 0x123456,
			.private_data = pattern,
			.private_data_len = IB_CM_REQ_PRIVATE_DATA_SIZE,
			.responder_resources = 9,
			.initiator_depth = 8,
			.remote_cm_response_timeout = SLOW_CODE,
			.local_cm_response_timeout = SLOW_CODE + 1,
			.flow_control = 1,
			.retry_count = 6,
			.rnr_retry_count = 5,
			.max_cm_retries = 15,
			.ece = { 0xabcdef, 0x11223344 },
		},
		.rep = {
			.qp_num = 0xb00000 + serial * 16,
			.starting_psn = 0x654321,
			.private_data = pattern + 1,
			.private_data_len = IB_CM_REP_PRIVATE_DATA_SIZE,
			.responder_resources = 4,
			.initiator_depth = 3,
			.rnr_retry_count = 2,
			.srq = 1,
			.ece = { 0xfedcba, 0x55667788 },
		},
		.query = {
			.path = &t.path,
			.sgid_attr = attr,
			.service_id = service_id,
			.timeout_ms = 20000,
			.private_data = pattern,
			.private_data_len = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE,
			.max_cm_retries = 3,
		},
	};
	OK(make_path(&t.path));
	t.active = new_id("active", end_handler);
	t.passive = new_end("passive");
	t.listener = new_id("listener", listener_handler);
	t.listener->child = t.passive;
	OK(ib_cm_listen(t.listener->id, service_id));
}

static void run_cases(const struct contract_case *cases)
{
	static unsigned int serial;

	for (; cases->run; cases++) {
		pr_info(KBUILD_MODNAME ": %s\n", cases->name);
		note("case %s", cases->name);
		set_up(serial++);
		if (!t.failed)
			cases->run();
		destroy_all();
		note("%s", t.failed ? "not ok" : "ok");
	}
}

static int find_device(struct ib_device *candidate)
{
	enum ib_gid_type type = rdma_protocol_roce(candidate, PORT) ? IB_GID_TYPE_ROCE_UDP_ENCAP :
								      IB_GID_TYPE_IB;
	const struct ib_gid_attr *attr;

	if (device)
		return -EOPNOTSUPP;
	attr = rdma_find_gid_by_port(candidate, &local_gid, type, PORT, NULL);
	if (IS_ERR(attr))
		return -EOPNOTSUPP;
	device = candidate;
	sgid_attr = attr;
	return 0;
}

static void release_device(struct ib_device *gone, void *client_data)
{
	rdma_put_gid_attr(sgid_attr);
}

static int __init contract_init(void)
{
	static struct ib_client client = {
		.name = KBUILD_MODNAME,
		.add = find_device,
		.remove = release_device,
	};
	int err, i;

	if (!in6_pton(gid, -1, local_gid.raw, -1, NULL))
		return -EINVAL;
	for (i = 0; i < sizeof(pattern); i++)
		pattern[i] = i + 1;
	transcript.data = vmalloc(TRANSCRIPT_SIZE);
	if (!transcript.data)
		return -ENOMEM;

	err = ib_register_client(&client);
	if (err)
		goto free;
	if (device) {
		run_cases(connect_cases);
		run_cases(refuse_cases);
		run_cases(listen_cases);
		run_cases(lifetime_cases);
		run_cases(sidr_cases);
		if (rdma_protocol_ib(device, PORT))
			run_cases(infiniband_cases);
		run_cases(improvement_cases);
	}
	ib_unregister_client(&client);
	if (!device) {
		err = -ENODEV;
		goto free;
	}

	transcript_file = debugfs_create_blob(KBUILD_MODNAME, 0400, NULL, &transcript);
	return 0;

free:
	vfree(transcript.data);
	return err;
}
module_init(contract_init);

static void __exit contract_exit(void)
{
	debugfs_remove(transcript_file);
	vfree(transcript.data);
}
module_exit(contract_exit);

MODULE_DESCRIPTION("Contract test for <rdma/ib_cm.h>");
MODULE_LICENSE("Dual BSD/GPL");
