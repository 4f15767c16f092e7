/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Stands in for each kernel header that <rdma/ib_cep.h> includes. */
#ifndef ABI_KERNEL_H
#define ABI_KERNEL_H

#include <stdbool.h>
#include <stddef.h>

#define u32			unsigned int
#define u64			unsigned long long
#define wait_queue_head_t	struct wait_queue_head

struct ib_gid_attr;
struct ib_qp;
struct ib_qp_attr;
struct sa_path_rec;

struct ib_device {
	u32 index;
};

struct wait_queue_entry {
	unsigned int flags;
};

enum ib_qp_state { IB_QPS_RESET };

#endif
