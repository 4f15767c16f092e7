// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Simulated memory regions, and the kernel's say in reading another process. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "internal.h"

#undef ibv_reg_mr

struct sim_mr {
	struct ibv_mr ibv;
	int access;

	LIST_ENTRY(sim_mr) entry;
};

static LIST_HEAD(, sim_mr) regions;
static uint32_t last_key;

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	LOCKED();
	struct sim_mr *mr;

	errno = ENOMEM;
	if (sim.pin_limit && sim.pinned + (long)length > sim.pin_limit)
		return NULL;
	sim.pinned += (long)length;
	sim.most_pinned = MAX(sim.most_pinned, sim.pinned);
	mr = sim_alloc(sizeof(*mr));
	last_key++;
	mr->access = access;
	mr->ibv = (struct ibv_mr){
		.context = pd->context, .pd = pd, .addr = addr, .length = length,
		.lkey = last_key, .rkey = last_key,
	};
	LIST_INSERT_HEAD(&regions, mr, entry);
	return &mr->ibv;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	(void)iova;
	return ibv_reg_mr(pd, addr, length, (int)access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	LOCKED();

	sim.pinned -= (long)mr->length;
	LIST_REMOVE((struct sim_mr *)mr, entry);
	sim_free(mr);
	return 0;
}

bool sim_mr_allows(const struct ibv_pd *pd, uint32_t key, uint64_t address, size_t len, int access)
{
	const struct sim_mr *mr;

	LIST_FOREACH(mr, &regions, entry) {
		uint64_t offset = address - (uintptr_t)mr->ibv.addr;

		if (mr->ibv.lkey == key)
			return mr->ibv.pd == pd && !(access & ~mr->access) &&
			       offset <= mr->ibv.length && len <= mr->ibv.length - offset;
	}
	return false;
}

/* For qemu-user, which lacks the call. Through a file, a wrong address is still an error. */
static ssize_t read_own_memory(const struct iovec *to, const struct iovec *from)
{
	int fd = memfd_create("sim", MFD_CLOEXEC);
	ssize_t len = write(fd, from->iov_base, from->iov_len);

	if (len > 0)
		len = pread(fd, to->iov_base, len, 0);
	close(fd);
	return len;
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *to, unsigned long to_count,
			 const struct iovec *from, unsigned long from_count, unsigned long flags)
{
	LOCKED();
	ssize_t len;

	errno = EPERM;
	if (sim.no_ptrace)
		return -1;
	len = syscall(SYS_process_vm_readv, pid, to, to_count, from, from_count, flags);
	if (len < 0 && pid == getpid())
		len = read_own_memory(to, from);
	sim.bytes_read_locally += MAX(len, 0);
	return len;
}
