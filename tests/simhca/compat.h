/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Every difference between the kernels that simhca builds on. */
#ifndef SIMHCA_COMPAT_H
#define SIMHCA_COMPAT_H

#include <linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
#define SIMHCA_CREATE_CQ_USER_ARG struct uverbs_attr_bundle *attrs
#else
#define SIMHCA_CREATE_CQ_USER_ARG struct ib_udata *udata
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 17, 0)
#define SIMHCA_REG_MR_USER_ARGS struct ib_dmah *dmah, struct ib_udata *udata
#else
#define SIMHCA_REG_MR_USER_ARGS struct ib_udata *udata
#endif

#endif
