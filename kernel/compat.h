/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* With compat_sysfs.h, every difference between the supported kernels, as compat.mk finds. */
#ifndef CEP_COMPAT_H
#define CEP_COMPAT_H

#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/timer.h>
#include <net/net_namespace.h>
#include <rdma/ib_verbs.h>

#ifndef __uninitialized
#define __uninitialized
#endif

#ifdef CEP_NO_TIMER_DELETE
#define timer_delete(timer) del_timer(timer)
#endif

/* Zero for success, in both. */
#ifdef CEP_NO_FAULT_IN_WRITEABLE
#define fault_in_writeable(address, size) fault_in_pages_writeable(address, size)
#endif

/* The kernel's own needs a variable that is not exported. Only tasks charge a cgroup here. */
#if defined(CEP_NO_INTERRUPT_MEMCG) && defined(CONFIG_MEMCG)
static inline struct mem_cgroup *cep_set_task_memcg(struct mem_cgroup *memcg)
{
	if (!in_interrupt())
		swap(current->active_memcg, memcg);
	return memcg;
}

#define set_active_memcg(memcg) cep_set_task_memcg(memcg)
#endif

/* What follows the record among the parameters of ib_sa's callback. */
#if defined(CEP_NO_PATH_COUNT)
#define CEP_SA_CALLBACK_REST void *context
#elif defined(CEP_HAVE_UNSIGNED_PATH_COUNT)
#define CEP_SA_CALLBACK_REST unsigned int count, void *context
#else
#define CEP_SA_CALLBACK_REST int count, void *context
#endif

/* No module listens on a range of services, and the mask has since gone. */
#ifdef CEP_HAVE_LISTEN_MASK
#define CEP_LISTEN_SERVICE __be64 service_id, __be64 service_mask
#define CEP_LISTEN_IS_RANGE (service_mask && ~service_mask)
#else
#define CEP_LISTEN_SERVICE __be64 service_id
#define CEP_LISTEN_IS_RANGE false
#endif

#ifdef CEP_NO_DIRECTED_PATHS
#define cep_inbound_path(req) NULL
#define cep_outbound_path(req) NULL
#else
#define cep_inbound_path(req) ((req)->primary_path_inbound)
#define cep_outbound_path(req) ((req)->primary_path_outbound)
#endif

#ifdef CEP_HAVE_WQ_PERCPU
#define CEP_WQ_PERCPU WQ_PERCPU
#else
#define CEP_WQ_PERCPU 0
#endif

/* Names a namespace for good, as its address does not. */
static inline u64 cep_net_cookie(const struct net *net)
{
	if (!net)
		return 0;
#ifdef CEP_HAVE_LAZY_NET_COOKIE
	/* A module cannot have that one made. The inode number is reused, but the mix is random. */
	return (u64)net->ns.inum << 32 | net->hash_mix;
#else
	return net->net_cookie;
#endif
}

static inline int cep_flush_access(const struct ib_device *device)
{
#ifdef CEP_HAVE_FLUSH_ACCESS
	u64 has = device->attrs.device_cap_flags;

	return (has & IB_DEVICE_FLUSH_GLOBAL ? IB_ACCESS_FLUSH_GLOBAL : 0) |
	       (has & IB_DEVICE_FLUSH_PERSISTENT ? IB_ACCESS_FLUSH_PERSISTENT : 0);
#else
	return 0;
#endif
}

#endif
