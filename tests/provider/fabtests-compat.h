/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Lets the fabtests of libfabric 2.1 compile against the headers of 1.17. All that they
 * miss there serves only options that no test here is given.
 */
#include <rdma/fabric.h>

#define FT_FIVERSION FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION)

#if FI_MAJOR_VERSION == 1 && FI_MINOR_VERSION < 20
struct fi_mr_dmabuf {
	int fd;
	uint64_t offset;
	size_t len;
	void *base_addr;
};

#define dmabuf mr_iov
#define fi_hmem_ze_device(driver, device) (device)
#define FI_MR_DMABUF (1ULL << 40)
#define FI_OPT_MAX_MSG_SIZE 1000
#define FI_OPT_INJECT_MSG_SIZE 1001
#define FI_OPT_INJECT_RMA_SIZE 1002
#define FI_PROGRESS_CONTROL_UNIFIED 3
#endif
