// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The subnet administrator of static ports, for answers that OpenSM cannot be
 * made to give: OPA's, refusals, and any path at all. Each guest has its own, which
 * knows the records that the test gave it and, failing those, the guest's own ports.
 */
#include <rdma/ib_sa.h>

#include "simhca.h"

#define SA_STATUS_NO_RESOURCES		0x0100
#define SA_STATUS_NO_RECORDS		0x0300
#define SA_STATUS_TOO_FEW_COMPONENTS	0x0600
#define SA_RESPONSE_TIME		16
#define PATH_REVERSIBLE			0x80
#define PATH_DEFAULT_LIFETIME		12

enum mode {
	MODE_ANSWER,
	MODE_SILENT,
	MODE_REFUSE,
};

static const char *const mode_names[] = {
	[MODE_ANSWER] = "answer",
	[MODE_SILENT] = "silent",
	[MODE_REFUSE] = "refuse",
	NULL
};

/* A port, and what paths to it are like. */
struct record {
	struct list_head node;
	union ib_gid gid;
	u32 lid;
	u16 pkey;	/* if the query names none */
	u8 lmc;
	u8 sl;
	u8 hop_limit;
	u8 mtu;
	u8 lifetime;
};

/* ib_sa exports a packer for the InfiniBand PathRecord, but not for OPA's. */
struct opa_path_record {
	__be64 service_id;
	union ib_gid dgid;
	union ib_gid sgid;
	__be32 dlid;
	__be32 slid;
	__be32 flow_label_hop_limit;
	u8 traffic_class;
	u8 reversible_numb_path;
	__be16 pkey;
	__be16 l2_qos;
	u8 sl;
	u8 reserved;
	u8 mtu;
	u8 rate;
	u8 lifetime;
	u8 preference;
} __packed;

static const struct record default_record = {
	.pkey = IB_DEFAULT_PKEY_FULL,
	.mtu = IB_MTU_4096,
	.lifetime = PATH_DEFAULT_LIFETIME,
};

static LIST_HEAD(records);
static enum mode mode;
static u32 sa_lid = SIMHCA_SM_LID;
static u64 path_queries;

static struct record *record_by_gid(const union ib_gid *gid)
{
	struct record *record;

	list_for_each_entry(record, &records, node)
		if (!memcmp(&record->gid, gid, sizeof(*gid)))
			return record;
	return NULL;
}

static struct record *record_by_lid(u32 lid)
{
	struct record *record;

	list_for_each_entry(record, &records, node)
		if (lid >> record->lmc == record->lid >> record->lmc)
			return record;
	return NULL;
}

/* Finds one end of a path by @gid, @lid or both; NULL and 0 mean not given. */
static bool find_end(const union ib_gid *gid, u32 lid, struct record *end)
{
	struct record *record = gid ? record_by_gid(gid) : record_by_lid(lid);
	struct simhca_port *port = gid ? simhca_static_port_by_gid(gid) :
					 simhca_static_port_by_lid(lid);

	if (record) {
		*end = *record;
	} else if (port && port->state == IB_PORT_ACTIVE) {
		*end = default_record;
		end->gid = gid ? *gid : port->gids[0];
		end->lid = port->lid;
		end->lmc = port->lmc;
	} else {
		return false;
	}
	if (lid && lid >> end->lmc != end->lid >> end->lmc)
		return false;
	end->lid = lid ?: end->lid;
	return true;
}

/* Turns the query in @path into its answer. Returns a MAD status. */
static u16 find_path(struct sa_path_rec *path, ib_sa_comp_mask given,
		     u32 asker_lid)
{
	const union ib_gid *sgid = given & IB_SA_PATH_REC_SGID ? &path->sgid : NULL;
	const union ib_gid *dgid = given & IB_SA_PATH_REC_DGID ? &path->dgid : NULL;
	u32 slid = sgid ? 0 : asker_lid, dlid = 0;
	struct record src, dst;

	if (given & IB_SA_PATH_REC_SLID)
		slid = be32_to_cpu(sa_path_get_slid(path));
	if (given & IB_SA_PATH_REC_DLID)
		dlid = be32_to_cpu(sa_path_get_dlid(path));
	if (!dgid && !dlid)
		return SA_STATUS_TOO_FEW_COMPONENTS;
	if (!find_end(sgid, slid, &src) || !find_end(dgid, dlid, &dst))
		return SA_STATUS_NO_RECORDS;

	path->sgid = src.gid;
	path->dgid = dst.gid;
	sa_path_set_slid(path, src.lid);
	sa_path_set_dlid(path, dst.lid);
	if (!(given & IB_SA_PATH_REC_PKEY))
		path->pkey = cpu_to_be16(dst.pkey);
	if (!(given & IB_SA_PATH_REC_SL))
		path->sl = dst.sl;
	if (!(given & IB_SA_PATH_REC_TRAFFIC_CLASS))
		path->traffic_class = 0;
	if (!(given & IB_SA_PATH_REC_FLOW_LABEL))
		path->flow_label = 0;
	path->hop_limit = dst.hop_limit;
	path->reversible = 1;
	path->numb_path = 0;
	path->mtu_selector = IB_SA_EQ;
	path->mtu = dst.mtu;
	path->rate_selector = IB_SA_EQ;
	path->rate = IB_RATE_100_GBPS;
	path->packet_life_time_selector = IB_SA_EQ;
	path->packet_life_time = dst.lifetime;
	return 0;
}

static u16 answer_ib_path(struct ib_sa_mad *mad, u32 asker_lid)
{
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB };
	u16 status;

	ib_sa_unpack_path(mad->data, &path);
	status = find_path(&path, mad->sa_hdr.comp_mask, asker_lid);
	ib_sa_pack_path(&path, mad->data);
	return status;
}

static u16 answer_opa_path(struct ib_sa_mad *mad, u32 asker_lid)
{
	struct opa_path_record *wire = (void *)mad->data;
	struct sa_path_rec path = {
		.rec_type = SA_PATH_REC_TYPE_OPA,
		.dgid = wire->dgid,
		.sgid = wire->sgid,
		.opa.dlid = wire->dlid,
		.opa.slid = wire->slid,
		.traffic_class = wire->traffic_class,
		.pkey = wire->pkey,
		.sl = wire->sl,
	};
	u16 status = find_path(&path, mad->sa_hdr.comp_mask, asker_lid);

	wire->dgid = path.dgid;
	wire->sgid = path.sgid;
	wire->dlid = path.opa.dlid;
	wire->slid = path.opa.slid;
	wire->flow_label_hop_limit = cpu_to_be32(path.hop_limit);
	wire->traffic_class = path.traffic_class;
	wire->reversible_numb_path = PATH_REVERSIBLE;
	wire->pkey = path.pkey;
	wire->sl = path.sl;
	wire->mtu = IB_SA_EQ << 6 | path.mtu;
	wire->rate = IB_SA_EQ << 6 | path.rate;
	wire->lifetime = IB_SA_EQ << 6 | path.packet_life_time;
	return status;
}

/* The fields set here lie at the same offsets in OPA's ClassPortInfo. */
static u16 answer_class_port_info(struct ib_sa_mad *mad, bool opa)
{
	struct ib_class_port_info info = {
		.base_version = mad->mad_hdr.base_version,
		.class_version = mad->mad_hdr.class_version,
	};

	ib_set_cpi_resp_time(&info, SA_RESPONSE_TIME);
	if (opa)
		ib_set_cpi_capmask2(&info, OPA_CLASS_PORT_INFO_PR_SUPPORT);
	memcpy(mad->data, &info, sizeof(info));
	return 0;
}

static u16 answer(struct ib_sa_mad *mad, u32 asker_lid)
{
	bool opa = mad->mad_hdr.class_version == OPA_SA_CLASS_VERSION;

	if (mode == MODE_REFUSE)
		return SA_STATUS_NO_RESOURCES;
	if (mad->mad_hdr.method != IB_MGMT_METHOD_GET)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;

	switch (be16_to_cpu(mad->mad_hdr.attr_id)) {
	case IB_SA_ATTR_CLASS_PORTINFO:
		return answer_class_port_info(mad, opa);
	case IB_SA_ATTR_PATH_REC:
		return opa ? answer_opa_path(mad, asker_lid) :
			     answer_ib_path(mad, asker_lid);
	default:
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	}
}

/* Returns whether the packet was for the SA. */
bool simhca_sa_receive(const struct simhca_packet *query)
{
	struct ib_mad *mad = simhca_mad(query);
	struct simhca_packet *reply;

	if (!mad || query->hdr.dlid != sa_lid || mad->mad_hdr.mgmt_class != IB_MGMT_CLASS_SUBN_ADM)
		return false;
	path_queries += be16_to_cpu(mad->mad_hdr.attr_id) == IB_SA_ATTR_PATH_REC;
	reply = mode == MODE_SILENT ? NULL : simhca_packet_clone(query);
	if (!reply)
		return true;

	swap(reply->hdr.slid, reply->hdr.dlid);
	swap(reply->hdr.grh.sgid, reply->hdr.grh.dgid);
	reply->hdr.pkey |= SIMHCA_PKEY_FULL;
	mad = simhca_mad(reply);
	mad->mad_hdr.status = cpu_to_be16(answer((struct ib_sa_mad *)mad, query->hdr.slid));
	mad->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	simhca_enqueue(reply, SIMHCA_STAGE_ARRIVE, NULL);
	return true;
}

int simhca_cmd_sa(struct args *args)
{
	enum mode new_mode = args_choice(args, "mode", mode, mode_names);
	u32 lid = args_num(args, "lid", sa_lid, SIMHCA_MAX_OPA_LID);

	if (args_end(args))
		return -EINVAL;
	mutex_lock(&simhca_lock);
	mode = new_mode;
	sa_lid = lid;
	mutex_unlock(&simhca_lock);
	return 0;
}

/* Replaces the record for a GID. Without a LID, only removes it. */
int simhca_cmd_record(struct args *args)
{
	struct record *old, *new = NULL, record = {
		.lid = args_num(args, "lid", 0, SIMHCA_MAX_OPA_LID),
		.pkey = args_num(args, "pkey", default_record.pkey, U16_MAX),
		.lmc = args_num(args, "lmc", 0, 7),
		.sl = args_num(args, "sl", 0, 15),
		.hop_limit = args_num(args, "hop_limit", 0, U8_MAX),
		.mtu = args_num(args, "mtu", default_record.mtu, IB_MTU_4096),
		.lifetime = args_num(args, "lifetime", default_record.lifetime, 63),
	};

	if (!args_gid(args, "gid", &record.gid) || args_end(args))
		return -EINVAL;
	if (record.lid) {
		new = kmemdup(&record, sizeof(record), GFP_KERNEL);
		if (!new)
			return -ENOMEM;
	}

	mutex_lock(&simhca_lock);
	old = record_by_gid(&record.gid);
	if (old)
		list_del(&old->node);
	if (new)
		list_add_tail(&new->node, &records);
	mutex_unlock(&simhca_lock);
	kfree(old);
	return 0;
}

void simhca_sa_show(struct seq_file *m)
{
	seq_printf(m, "sa mode=%s lid=%u path_queries=%llu\n",
		   mode_names[mode], sa_lid, path_queries);
}

void simhca_sa_exit(void)
{
	struct record *record, *next;

	list_for_each_entry_safe(record, next, &records, node)
		kfree(record);
	INIT_LIST_HEAD(&records);
}
