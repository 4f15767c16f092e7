/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* /dev/infiniband/cep: a consumer of the exported API, on behalf of programs. */
#ifndef CEP_CHARDEV_H
#define CEP_CHARDEV_H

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

/* file.c */
int cep_chardev_init(void);
void cep_chardev_exit(void);
int cep_file_publish(struct cep_file *file, struct ib_cep *cep);
int cep_copy_in(void *to, size_t size, const void __user *from);
int cep_copy_out(void __user *to, size_t user_size, const void *from, size_t size);

/* commands.c */
int cep_ioctl_command(struct cep_file *file, void __user *arg);
int cep_ioctl_batch(struct cep_file *file, void __user *arg);

/* events.c */
ssize_t cep_file_read(struct file *filp, char __user *buf, size_t size, loff_t *position);
int cep_file_wait(struct cep_file *file, struct cep_wait_param *param);

/* observe.c */
int cep_ioctl_ports(struct cep_file *file, void __user *arg);
int cep_ioctl_list(struct cep_file *file, void __user *arg);
int cep_ioctl_stats(struct cep_file *file, void __user *arg);

/* permission.c */
int cep_may_listen(const struct cep_file *file, const struct cep_listen_param *param);
int cep_may_use_port(const struct cep_file *file, u16 ip_port);
int cep_may_set_path(const struct cep_path_param *param);
int cep_may_connect(const struct cep_file *file, struct ib_cep *cep,
		    const struct cep_conn_param *param);
int cep_may_use_qp(struct ib_cep *cep, u32 qpn);

#endif
