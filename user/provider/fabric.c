// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The provider's entry point, its fabric and its domains. */
#include "av.h"
#include "cq.h"
#include "endpoint.h"
#include "eq.h"
#include "mr.h"

long not_supported(void)
{
	return -FI_ENOSYS;
}

static int domain_close(struct fid *fid)
{
	struct domain *domain = container_of(fid, struct domain, fid.fid);

	if (domain->users)
		return -FI_EBUSY;
	domain->fabric->users--;
	waiter_free(&domain->region_released);
	pthread_rwlock_destroy(&domain->close_lock);
	pthread_mutex_destroy(&domain->lock);
	free(domain);
	return 0;
}

/* Nothing ever needs an EQ: registration ends before its call returns. */
static int domain_bind(struct fid *fid __unused, struct fid *bound, uint64_t flags)
{
	return bound->fclass != FI_CLASS_EQ ? -FI_EINVAL : flags ? -FI_EBADFLAGS : 0;
}

static struct fi_ops domain_fid_ops = {
	sizeof(struct fi_ops), domain_close, domain_bind, UNSUPPORTED, UNSUPPORTED,
};

static struct fi_ops_domain domain_ops = {
	.size = sizeof(struct fi_ops_domain),
	.av_open = av_open, .cq_open = cq_open, .endpoint = endpoint_open,
	.scalable_ep = UNSUPPORTED, .cntr_open = UNSUPPORTED, .poll_open = UNSUPPORTED,
	.stx_ctx = UNSUPPORTED, .srx_ctx = UNSUPPORTED, .query_atomic = UNSUPPORTED,
	.query_collective = UNSUPPORTED,
};

static int domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **opened,
		       void *context)
{
	struct domain *domain;

	if (!info || !info->domain_attr || !info_is_supported(info))
		return -FI_EINVAL;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	domain->fid = (struct fid_domain){
		{ FI_CLASS_DOMAIN, context, &domain_fid_ops }, &domain_ops, &mr_ops
	};
	domain->fabric = container_of(fabric, struct fabric, fid);
	domain->fabric->users++;
	domain->basic_mr = info->domain_attr->mr_mode == FI_MR_BASIC;
	domain->serialized = info->domain_attr->threading == FI_THREAD_DOMAIN;
	pthread_mutex_init(&domain->lock, NULL);
	pthread_rwlock_init(&domain->close_lock, NULL);
	waiter_init(&domain->region_released, FI_WAIT_NONE);
	*opened = &domain->fid;
	return 0;
}

static int fabric_close(struct fid *fid)
{
	struct fabric *fabric = container_of(fid, struct fabric, fid.fid);

	if (fabric->users)
		return -FI_EBUSY;
	free(fabric);
	return 0;
}

static int fabric_trywait(struct fid_fabric *fabric __unused, struct fid **fids, int count)
{
	int err = 0;

	for (int i = 0; i < count && !err; i++)
		err = fids[i]->fclass == FI_CLASS_CQ ? cq_trywait(fids[i]) :
		      fids[i]->fclass == FI_CLASS_EQ ? eq_trywait(fids[i]) : -FI_EINVAL;
	return err;
}

static struct fi_ops fabric_fid_ops = {
	sizeof(struct fi_ops), fabric_close, UNSUPPORTED, UNSUPPORTED, UNSUPPORTED,
};

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(struct fi_ops_fabric),
	.domain = domain_open, .eq_open = eq_open, .trywait = fabric_trywait,
	.passive_ep = UNSUPPORTED, .wait_open = UNSUPPORTED,
};

static int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **opened, void *context)
{
	struct fabric *fabric = calloc(1, sizeof(*fabric));

	if (!fabric)
		return -FI_ENOMEM;
	fabric->fid = (struct fid_fabric){
		{ FI_CLASS_FABRIC, context, &fabric_fid_ops }, &fabric_ops, attr->api_version
	};
	*opened = &fabric->fid;
	return 0;
}

struct fi_provider provider = {
	.name = PROVIDER_NAME, .version = FI_VERSION(CEP_MAJOR, CEP_MINOR),
	.fi_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
	.getinfo = get_info, .fabric = fabric_open,
};

struct fi_provider *fi_prov_ini(void);

__attribute__((visibility("default"))) struct fi_provider *fi_prov_ini(void)
{
	return &provider;
}
