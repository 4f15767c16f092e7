// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mr.h"

#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)
/* An access that is complete at the peer has long been released by then. */
#define RELEASE_TIMEOUT_MS 5000

struct region {
	struct fid_mr fid;
	struct domain *domain;
	uint8_t *start;
	size_t len;
	uint64_t access;

	RB_ENTRY(region) node;
	LIST_HEAD(, region_hold) holds;
};

static int key_order(const struct region *a, const struct region *b)
{
	return (a->fid.key > b->fid.key) - (a->fid.key < b->fid.key);
}

RB_GENERATE_INTERNAL(regions, region, node, key_order, static inline)

bool region_hold(struct region_hold *hold, struct domain *domain, uint64_t key, uint64_t access,
		 uint64_t address, uint64_t len, void **start)
{
	struct region *region = RB_FIND(regions, &domain->regions, &(struct region){ .fid.key = key });
	uint64_t offset;

	if (!region || !(region->access & access))
		return false;
	offset = domain->basic_mr ? address - (uintptr_t)region->start : address;
	if (offset > region->len || len > region->len - offset)
		return false;
	*start = region->start + offset;
	hold->region = region;
	LIST_INSERT_HEAD(&region->holds, hold, entry);
	return true;
}

void region_release(struct region_hold *hold)
{
	LIST_REMOVE(hold, entry);
	if (LIST_EMPTY(&hold->region->holds))
		waiter_wake(&hold->region->domain->region_released);
}

/* Each access ends with its connection, as it would if an adapter had lost the key. */
static void cut_off_holders(struct region *region)
{
	struct domain *domain = region->domain;

	pthread_rwlock_wrlock(&domain->close_lock);
	domain_lock(domain);
	while (!LIST_EMPTY(&region->holds)) {
		struct region_hold hold = *LIST_FIRST(&region->holds);

		domain_unlock(domain);
		FI_WARN(&provider, FI_LOG_MR, "disconnecting a peer that is stalled in a region\n");
		cep_job_disconnect(hold.job, hold.peer, CEP_JOB_DISCONNECT_ABORT);
		domain_lock(domain);
	}
	domain_unlock(domain);
	pthread_rwlock_unlock(&domain->close_lock);
}

static int region_close(struct fid *fid)
{
	struct region *region = container_of(fid, struct region, fid.fid);
	struct timespec deadline = deadline_after(RELEASE_TIMEOUT_MS);
	struct domain *domain = region->domain;
	bool held;

	domain_lock(domain);
	if (region->access & REMOTE_ACCESS)
		RB_REMOVE(regions, &domain->regions, region);
	do {
		held = !LIST_EMPTY(&region->holds);
	} while (held && waiter_sleep(&domain->region_released, &domain->lock, &deadline));
	domain_unlock(domain);
	if (held)
		cut_off_holders(region);
	domain->users--;
	free(region);
	return 0;
}

static struct fi_ops region_fid_ops = {
	sizeof(struct fi_ops), region_close, UNSUPPORTED, UNSUPPORTED, UNSUPPORTED,
};

static int mr_reg(struct fid *fid, const void *start, size_t len, uint64_t access, uint64_t offset,
		  uint64_t key, uint64_t flags, struct fid_mr **registered, void *context)
{
	struct domain *domain = container_of(fid, struct domain, fid.fid);
	struct region *region;
	bool taken;

	if (flags)
		return -FI_EBADFLAGS;
	if (offset || len > UINTPTR_MAX - (uintptr_t)start)
		return -FI_EINVAL;
	region = malloc(sizeof(*region));
	if (!region)
		return -FI_ENOMEM;
	*region = (struct region){
		.fid = { { FI_CLASS_MR, context, &region_fid_ops }, region, key },
		.domain = domain, .start = (uint8_t *)start, .len = len, .access = access,
	};
	domain_lock(domain);
	if (domain->basic_mr)
		region->fid.key = ++domain->last_key;
	taken = access & REMOTE_ACCESS && RB_INSERT(regions, &domain->regions, region);
	domain_unlock(domain);
	if (taken) {
		free(region);
		return -FI_ENOKEY;
	}
	domain->users++;
	*registered = &region->fid;
	return 0;
}

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count, uint64_t access,
		   uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **registered,
		   void *context)
{
	if (count != 1)
		return -FI_EINVAL;
	return mr_reg(fid, iov->iov_base, iov->iov_len, access, offset, key, flags, registered,
		      context);
}

static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
		      struct fid_mr **registered)
{
	return mr_regv(fid, attr->mr_iov, attr->iov_count, attr->access, attr->offset,
		       attr->requested_key, flags, registered, attr->context);
}

struct fi_ops_mr mr_ops = {
	.size = sizeof(struct fi_ops_mr), .reg = mr_reg, .regv = mr_regv, .regattr = mr_regattr,
};
