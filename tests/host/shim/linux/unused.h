/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What <rdma/ib_verbs.h> mentions and a CM never uses. No function here exists. */
#ifndef SHIM_LINUX_UNUSED_H
#define SHIM_LINUX_UNUSED_H

#include <linux/kref.h>

#define NUMA_NO_NODE		(-1)
#define rwlock_t		spinlock_t
#define netdevice_tracker	int
#define pgprot_t		int

struct ifla_vf_guid;
struct ifla_vf_info;
struct ifla_vf_stats;
struct kobject;
struct netlink_callback;
struct netlink_ext_ack;
struct page;
struct scatterlist;
struct sk_buff;
struct vm_area_struct;

struct irq_poll {
};

struct rw_semaphore {
};

struct device {
	struct device *parent;
};

struct sg_table {
	struct scatterlist *sgl;
	unsigned int nents, orig_nents;
};

enum dma_data_direction { DMA_BIDIRECTIONAL };

long shim_unused(int unused, ...);

#define SHIM_UNUSED(...)		shim_unused(0, __VA_ARGS__)
#define dev_to_node			SHIM_UNUSED
#define dma_get_max_seg_size		SHIM_UNUSED
#define dma_map_page			SHIM_UNUSED
#define dma_map_sg_attrs		SHIM_UNUSED
#define dma_map_sgtable			SHIM_UNUSED
#define dma_map_single			SHIM_UNUSED
#define dma_mapping_error		SHIM_UNUSED
#define dma_pci_p2pdma_supported	SHIM_UNUSED
#define dma_sync_single_for_cpu		SHIM_UNUSED
#define dma_sync_single_for_device	SHIM_UNUSED
#define dma_unmap_page			SHIM_UNUSED
#define dma_unmap_sg_attrs		SHIM_UNUSED
#define dma_unmap_sgtable		SHIM_UNUSED
#define dma_unmap_single		SHIM_UNUSED
#define page_address(page)		((char *)SHIM_UNUSED(page))
#define virt_to_page(address)		((struct page *)SHIM_UNUSED(address))
#define kzalloc_node(...)		((void *)SHIM_UNUSED(__VA_ARGS__))

#endif
