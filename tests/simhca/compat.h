/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Every difference between the kernels that simhca builds on. Kbuild probes for them. */
#ifndef SIMHCA_COMPAT_H
#define SIMHCA_COMPAT_H

#ifdef SIMHCA_HAVE_CQ_BUNDLE
#define SIMHCA_CREATE_CQ_USER_ARG struct uverbs_attr_bundle *attrs
#else
#define SIMHCA_CREATE_CQ_USER_ARG struct ib_udata *udata
#endif

#ifdef SIMHCA_HAVE_DMAH
#define SIMHCA_REG_MR_USER_ARGS struct ib_dmah *dmah, struct ib_udata *udata
#else
#define SIMHCA_REG_MR_USER_ARGS struct ib_udata *udata
#endif

#ifndef SIMHCA_HAVE_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

#endif
