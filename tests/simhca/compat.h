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

#ifdef SIMHCA_NO_SGT_APPEND
#define simhca_umem_table(umem) (&(umem)->sg_head)
#else
#define simhca_umem_table(umem) (&(umem)->sgt_append.sgt)
#endif

#ifdef SIMHCA_NO_WIDE_PORTS
#define SIMHCA_PORT_NUM u8
#else
#define SIMHCA_PORT_NUM u32
#endif

#ifdef SIMHCA_NO_KERNEL_CAPS
#define kernel_cap_flags device_cap_flags
#define IBK_LOCAL_DMA_LKEY IB_DEVICE_LOCAL_DMA_LKEY
#endif

/* There, a driver names even the commands that the core serves for all. */
#ifdef SIMHCA_HAVE_EX_CMD_MASK
#define SIMHCA_COMMON_COMMANDS U64_MAX
#else
#define SIMHCA_COMMON_COMMANDS 0
#endif

#ifdef SIMHCA_NO_STANDARD_BITS
#define IB_QP_ATTR_STANDARD_BITS (2 * IB_QP_DEST_QPN - 1)
#endif

#endif
