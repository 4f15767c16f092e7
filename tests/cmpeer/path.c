// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Path records: from arguments, into event lines, and from the SA. */

#include "cmpeer.h"

#define KEY_LEN	32

struct ib_sa_client cmpeer_sa_client;

static const char *prefixed(char *key, const char *prefix, const char *name)
{
	snprintf(key, KEY_LEN, "%s%s", prefix, name);
	return key;
}

static u32 path_num(struct args *args, const char *prefix, const char *name,
		    u32 unset, u32 max)
{
	char key[KEY_LEN];

	return args_num(args, prefixed(key, prefix, name), unset, max);
}

/* Returns whether a path was given, which takes a destination GID. */
bool cmpeer_args_path(struct args *args, const char *prefix,
		      struct ib_device *device, struct sa_path_rec *path)
{
	u16 pkey = path_num(args, prefix, "pkey", IB_DEFAULT_PKEY_FULL, U16_MAX);
	u32 flow = path_num(args, prefix, "flow_label", 0, IB_GRH_FLOWLABEL_MASK);
	bool opa = rdma_cap_opa_ah(device, 1);
	u32 max_lid = opa ? U32_MAX : U16_MAX;
	char key[KEY_LEN];

	*path = (struct sa_path_rec) {
		.rec_type = opa ? SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB,
		.pkey = cpu_to_be16(pkey),
		.flow_label = cpu_to_be32(flow),
		.hop_limit = path_num(args, prefix, "hop_limit", 0, U8_MAX),
		.traffic_class = path_num(args, prefix, "traffic_class", 0, U8_MAX),
		.sl = path_num(args, prefix, "sl", 0, 15),
		.mtu = path_num(args, prefix, "mtu", IB_MTU_1024, IB_MTU_4096),
		.rate = path_num(args, prefix, "rate", IB_RATE_100_GBPS, 63),
		.packet_life_time = path_num(args, prefix, "lifetime", 12, 63),
		.mtu_selector = IB_SA_EQ,
		.rate_selector = IB_SA_EQ,
		.packet_life_time_selector = IB_SA_EQ,
		.reversible = 1,
		.numb_path = 1,
	};
	sa_path_set_slid(path, path_num(args, prefix, "slid", 0, max_lid));
	sa_path_set_dlid(path, path_num(args, prefix, "dlid", 0, max_lid));
	args_gid(args, prefixed(key, prefix, "sgid"), &path->sgid);
	return args_gid(args, prefixed(key, prefix, "dgid"), &path->dgid);
}

void cmpeer_line_add_path(struct cmpeer_line *line, const char *prefix,
			  struct sa_path_rec *path)
{
	const struct {
		const char *name;
		u32 value;
	} fields[] = {
		{ "slid", be32_to_cpu(sa_path_get_slid(path)) },
		{ "dlid", be32_to_cpu(sa_path_get_dlid(path)) },
		{ "sl", path->sl },
		{ "pkey", be16_to_cpu(path->pkey) },
		{ "hop_limit", path->hop_limit },
		{ "traffic_class", path->traffic_class },
		{ "flow_label", be32_to_cpu(path->flow_label) },
		{ "mtu", path->mtu },
		{ "rate", path->rate },
		{ "lifetime", path->packet_life_time },
	};
	unsigned int i;

	cmpeer_line_add(line, " %ssgid=%pI6c %sdgid=%pI6c", prefix,
			path->sgid.raw, prefix, path->dgid.raw);
	for (i = 0; i < ARRAY_SIZE(fields); i++)
		cmpeer_line_add(line, " %s%s=%u", prefix, fields[i].name,
				fields[i].value);
}

static void resolved(int status, struct sa_path_rec *path, CEP_SA_CALLBACK_REST)
{
	struct cmpeer_line *line = cmpeer_line_start("PATH", (uintptr_t)context);

	cmpeer_line_add(line, " status=%d", status);
	if (!status)
		cmpeer_line_add_path(line, "", path);
	cmpeer_line_end(line);
}

int cmpeer_cmd_resolve(struct args *args)
{
	unsigned long timeout_ms = args_num(args, "timeout_ms", 30000, INT_MAX);
	struct ib_device *device = cmpeer_args_device(args);
	uintptr_t id = args_num(args, "id", 0, INT_MAX);
	u32 port = args_num(args, "port", 1, U8_MAX);
	struct ib_sa_query *query;
	struct sa_path_rec path;
	int ret;

	if (!device || !rdma_is_port_valid(device, port) ||
	    !rdma_cap_ib_sa(device, port))
		return -ENODEV;
	if (!cmpeer_args_path(args, "", device, &path) || args_end(args))
		return -EINVAL;

	ret = ib_sa_path_rec_get(&cmpeer_sa_client, device, port, &path,
				 IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_SGID |
				 IB_SA_PATH_REC_PKEY | IB_SA_PATH_REC_NUMB_PATH |
				 IB_SA_PATH_REC_REVERSIBLE,
				 timeout_ms, GFP_KERNEL, resolved, (void *)id,
				 &query);
	return min(ret, 0);
}
