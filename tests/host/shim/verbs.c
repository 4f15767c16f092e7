// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles, QPs, and the reading of a received packet's network header. */
#include "internal.h"

static const struct ib_gid_attr *hold_source(struct ib_device *device,
					     const struct rdma_ah_attr *attr)
{
	const struct ib_gid_attr *source = attr->grh.sgid_attr;

	if (!(attr->ah_flags & IB_AH_GRH))
		return attr->type == RDMA_AH_ATTR_TYPE_ROCE ||
		       rdma_is_grh_required(device, attr->port_num) ? ERR_PTR(-EINVAL) : NULL;
	if (!source)
		return rdma_get_gid_attr(device, attr->port_num, attr->grh.sgid_index);
	if (source->index != attr->grh.sgid_index || source->port_num != attr->port_num)
		return ERR_PTR(-EINVAL);
	rdma_hold_gid_attr(source);
	return source;
}

static void ask_firmware(struct shim_device *device, bool sleepable)
{
	if (sleepable)
		shim_sleep(device->ah_us);
	else if (device->ah_us >= 100)
		device->slow_atomic_ahs++;
}

struct ib_ah *rdma_create_ah(struct ib_pd *pd, struct rdma_ah_attr *attr, u32 flags)
{
	struct shim_device *device = to_shim_device(pd->device);
	const struct ib_gid_attr *source = hold_source(pd->device, attr);
	struct shim_ah *ah;

	if (IS_ERR(source))
		return ERR_CAST(source);
	ask_firmware(device, flags & RDMA_CREATE_AH_SLEEPABLE);
	if (shim_fails(&shim_faults.create_ah) || (device->ah_limit && device->ahs >= device->ah_limit)) {
		if (source)
			rdma_put_gid_attr(source);
		return ERR_PTR(-ENOMEM);
	}
	ah = shim_zalloc(sizeof(*ah));
	ah->ib = (struct ib_ah){ .device = pd->device, .pd = pd, .sgid_attr = source };
	ah->attr = *attr;
	device->ahs++;
	device->ahs_made++;
	return &ah->ib;
}

int rdma_destroy_ah_user(struct ib_ah *ib, u32 flags, struct ib_udata *unused)
{
	struct shim_ah *ah = container_of(ib, struct shim_ah, ib);

	if (ah->sends)
		shim_fail("an address handle is destroyed before its send has completed");
	ask_firmware(to_shim_device(ib->device), flags & RDMA_DESTROY_AH_SLEEPABLE);
	if (ib->sgid_attr)
		rdma_put_gid_attr(ib->sgid_attr);
	to_shim_device(ib->device)->ahs--;
	kfree(ah);
	return 0;
}

struct shim_qp *shim_qp_create(struct shim_device *device, u32 qpn, struct task_struct *process)
{
	struct shim_qp *qp = shim_zalloc(sizeof(*qp));

	qp->ib.device = &device->ib;
	qp->ib.qp_num = qpn;
	qp->ib.res = (struct rdma_restrack_entry){
		.valid = true, .task = process, .type = RDMA_RESTRACK_QP, .user = process, .id = qpn
	};
	kref_init(&qp->ib.res.kref);
	WARN_ON(xa_insert(&device->qps, qpn, qp, __GFP_NOFAIL));
	return qp;
}

void shim_qp_destroy(struct shim_qp *qp)
{
	xa_erase(&to_shim_device(qp->ib.device)->qps, qp->ib.qp_num);
	rdma_restrack_put(&qp->ib.res);
	wait_for_completion(&qp->ib.res.comp);
	kfree(qp);
}

struct rdma_restrack_entry *rdma_restrack_get_byid(struct ib_device *device,
						   enum rdma_restrack_type type, u32 id)
{
	struct shim_qp *qp;

	/* It takes a lock without turning interrupts off. */
	WARN_ON(!in_task());
	shim_preempt();
	qp = xa_load(&to_shim_device(device)->qps, id);
	if (!qp || type != RDMA_RESTRACK_QP)
		return ERR_PTR(-ENOENT);
	qp->ib.res.kref.refcount.refs++;
	return &qp->ib.res;
}

int rdma_restrack_put(struct rdma_restrack_entry *entry)
{
	if (!refcount_dec_and_test(&entry->kref.refcount))
		return 0;
	complete(&entry->comp);
	return 1;
}

static int check_address(struct ib_device *device, const struct rdma_ah_attr *attr)
{
	const struct ib_gid_attr *source = hold_source(device, attr);

	if (!IS_ERR_OR_NULL(source))
		rdma_put_gid_attr(source);
	return PTR_ERR_OR_ZERO(source);
}

int ib_modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask)
{
	struct shim_qp *qp = container_of(ib, struct shim_qp, ib);
	int err = 0;

	ask_firmware(to_shim_device(ib->device), true);
	if (mask & IB_QP_AV)
		err = check_address(ib->device, &attr->ah_attr);
	if (!err && mask & IB_QP_ALT_PATH)
		err = check_address(ib->device, &attr->alt_ah_attr);
	if (!err) {
		qp->attr = *attr;
		qp->mask = mask;
	}
	return err;
}

/* An IPv4 header fills the second half of the GRH's place; the first half is zero here. */
int ib_get_rdma_header_version(const union rdma_network_hdr *header)
{
	int version = be32_to_cpu(header->ibgrh.version_tclass_flow) >> 28;

	return version == 6 ? 6 : header->roce4grh.version == 4 ? 4 : 0;
}

int ib_get_gids_from_rdma_hdr(const union rdma_network_hdr *header, enum rdma_network_type type,
			      union ib_gid *sgid, union ib_gid *dgid)
{
	if (type == RDMA_NETWORK_IPV4) {
		ipv6_addr_set_v4mapped(header->roce4grh.saddr, (struct in6_addr *)sgid);
		ipv6_addr_set_v4mapped(header->roce4grh.daddr, (struct in6_addr *)dgid);
	} else {
		*sgid = header->ibgrh.sgid;
		*dgid = header->ibgrh.dgid;
	}
	return 0;
}
