/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An open file, its handles, and the structures that cross to and from its program. */
#ifndef CEP_CHARDEV_FILE_H
#define CEP_CHARDEV_FILE_H

#include <linux/mutex.h>
#include <linux/xarray.h>
#include <rdma/ib_cep.h>

struct cep_file {
	struct ib_cep_channel *channel;
	struct net *net;	/* the channel holds it */
	/* Guards the handles, and keeps each CEP alive through a command. Outside all others. */
	struct mutex mutex;
	struct xarray ceps;
	u32 next_handle;
};

int cep_file_publish(struct cep_file *file, struct ib_cep *cep);
int cep_copy_in_grown(void *to, size_t size, size_t least, const void __user *from);
int cep_copy_out(void __user *to, size_t user_size, const void *from, size_t size);

static inline int cep_copy_in(void *to, size_t size, const void __user *from)
{
	return cep_copy_in_grown(to, size, size, from);
}

#endif
