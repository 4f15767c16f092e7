/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Every difference between the supported kernels. Kbuild probes for them. */
#ifndef CEP_COMPAT_H
#define CEP_COMPAT_H

#include <rdma/ib_verbs.h>

#ifdef CEP_HAVE_UNSIGNED_PATH_COUNT
#define cep_path_count unsigned int
#else
#define cep_path_count int
#endif

#ifdef CEP_HAVE_WQ_PERCPU
#define CEP_WQ_PERCPU WQ_PERCPU
#else
#define CEP_WQ_PERCPU 0
#endif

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
