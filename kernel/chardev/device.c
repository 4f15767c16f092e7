// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/miscdevice.h>
#include <linux/nsproxy.h>
#include <linux/poll.h>

#include "commands.h"
#include "device.h"
#include "dump.h"
#include "events.h"

static int file_open(struct inode *inode, struct file *filp)
{
	struct cep_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	struct ib_cep_channel_attr attr = {
		.name = current->group_leader->comm,
		.net = current->nsproxy->net_ns,
		.flags = IB_CEP_CHANNEL_USER,
	};
	int err;

	if (!file)
		return -ENOMEM;
	file->channel = ib_cep_channel_open(&attr);
	err = PTR_ERR_OR_ZERO(file->channel);
	if (err) {
		kfree(file);
		return err;
	}
	file->net = attr.net;
	mutex_init(&file->mutex);
	xa_init_flags(&file->ceps, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	filp->private_data = file;
	return stream_open(inode, filp);
}

static int file_release(struct inode *inode, struct file *filp)
{
	struct cep_file *file = filp->private_data;
	unsigned long handle;
	struct ib_cep *cep;

	xa_for_each(&file->ceps, handle, cep) {
		xa_erase(&file->ceps, handle);
		ib_cep_destroy(cep);
		cond_resched();
	}
	ib_cep_channel_close(file->channel);
	kfree(file);
	return 0;
}

static __poll_t file_poll(struct file *filp, poll_table *table)
{
	struct cep_file *file = filp->private_data;

	poll_wait(filp, ib_cep_channel_waitqueue(file->channel), table);
	return ib_cep_channel_ready(file->channel) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int set_port_defaults(struct cep_file *file, void __user *arg)
{
	struct cep_port_defaults defaults;

	return cep_copy_in(&defaults, sizeof(defaults), arg) ?:
	       ib_cep_set_port_defaults(file->channel, &defaults);
}

static int set_label(struct cep_file *file, void __user *arg)
{
	struct cep_label label;
	int err = cep_copy_in(&label, sizeof(label), arg);

	return err ?: label.flags ? -EOPNOTSUPP : ib_cep_channel_set_label(file->channel, label.text);
}

static long file_ioctl(struct file *filp, unsigned int request, unsigned long arg)
{
	struct cep_file *file = filp->private_data;
	void __user *user = (void __user *)arg;

	switch (request) {
	case CEP_IOC_COMMAND:
		return cep_ioctl_command(file, user);
	case CEP_IOC_BATCH:
		return cep_ioctl_batch(file, user);
	case CEP_IOC_PORTS:
		return cep_ioctl_ports(file, user);
	case CEP_IOC_LIST:
		return cep_ioctl_list(file, user);
	case CEP_IOC_STATS:
		return cep_ioctl_stats(file, user);
	case CEP_IOC_PORT_DEFAULTS:
		return set_port_defaults(file, user);
	case CEP_IOC_HISTORY:
		return cep_ioctl_history(file, user);
	case CEP_IOC_PEERS:
		return cep_ioctl_peers(file, user);
	case CEP_IOC_KILL:
		return cep_ioctl_kill(file, user);
	case CEP_IOC_LABEL:
		return set_label(file, user);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations file_operations = {
	.owner = THIS_MODULE,
	.open = file_open,
	.release = file_release,
	.read = cep_file_read,
	.poll = file_poll,
	.unlocked_ioctl = file_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "cep",
	.nodename = "infiniband/cep",
	.mode = 0666,
	.fops = &file_operations,
};

int cep_chardev_init(void)
{
	return misc_register(&node);
}

void cep_chardev_exit(void)
{
	misc_deregister(&node);
}
