// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Module entry, devices, and the lifetime of endpoints. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/xarray.h>

#include "cmpeer.h"

static DEFINE_MUTEX(command_lock);
static DEFINE_XARRAY(devices);
static DEFINE_XARRAY_ALLOC(endpoints);
static u32 next_incoming_id;
static struct dentry *debugfs_dir;

struct ib_device *cmpeer_args_device(struct args *args)
{
	const char *name = args_str(args, "dev");
	struct ib_device *device;
	unsigned long index;

	xa_for_each(&devices, index, device)
		if (name && !strcmp(dev_name(&device->dev), name))
			return device;
	return NULL;
}

struct cmpeer_endpoint *cmpeer_args_endpoint(struct args *args)
{
	return xa_load(&endpoints, args_num(args, "id", U32_MAX, INT_MAX));
}

struct cmpeer_endpoint *cmpeer_create(struct ib_device *device, u32 id,
				      bool automatic)
{
	struct cmpeer_endpoint *ep = kzalloc(sizeof(*ep), GFP_KERNEL);
	int ret;

	if (!ep)
		return ERR_PTR(-ENOMEM);
	ep->id = id;
	ep->automatic = automatic;
	ep->cm_id = ib_create_cm_id(device, cmpeer_handler, ep);
	if (IS_ERR(ep->cm_id)) {
		ret = PTR_ERR(ep->cm_id);
		goto free;
	}
	ret = xa_insert(&endpoints, id, ep, GFP_KERNEL);
	if (!ret)
		return ep;

	ib_destroy_cm_id(ep->cm_id);
free:
	kfree(ep);
	return ERR_PTR(ret);
}

/* Gives a new request, which has its listener's context, one of its own. */
struct cmpeer_endpoint *cmpeer_adopt(struct ib_cm_id *cm_id)
{
	struct cmpeer_endpoint *listener = cm_id->context;
	struct cmpeer_endpoint *ep = kzalloc(sizeof(*ep), GFP_KERNEL);

	if (!ep)
		return NULL;
	ep->cm_id = cm_id;
	ep->automatic = listener->automatic;
	if (xa_alloc_cyclic(&endpoints, &ep->id, ep,
			    XA_LIMIT(CMPEER_FIRST_INCOMING_ID, INT_MAX),
			    &next_incoming_id, GFP_KERNEL) < 0) {
		kfree(ep);
		return NULL;
	}
	cm_id->context = ep;
	return ep;
}

void cmpeer_destroy(struct cmpeer_endpoint *ep)
{
	ib_destroy_cm_id(ep->cm_id);
	xa_erase(&endpoints, ep->id);
	cmpeer_free_qp(ep);
	kfree(ep);
}

static int add_device(struct ib_device *device)
{
	if (rdma_protocol_roce(device, 1))
		return -EOPNOTSUPP;
	return xa_insert(&devices, device->index, device, GFP_KERNEL);
}

static void remove_device(struct ib_device *device, void *data)
{
	struct cmpeer_endpoint *ep;
	unsigned long id;

	mutex_lock(&command_lock);
	xa_erase(&devices, device->index);
	/* Listeners have the lower numbers, so no request slips in behind. */
	xa_for_each(&endpoints, id, ep)
		if (ep->cm_id->device == device)
			cmpeer_destroy(ep);
	mutex_unlock(&command_lock);
}

static struct ib_client client = {
	.name = "cmpeer",
	.add = add_device,
	.remove = remove_device,
};

static ssize_t control_write(struct file *file, const char __user *buf,
			     size_t len, loff_t *pos)
{
	return command_write(cmpeer_commands, &command_lock, buf, len);
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.write = control_write,
};

static int __init cmpeer_init(void)
{
	int ret = ib_register_client(&client);

	if (ret)
		return ret;
	ib_sa_register_client(&cmpeer_sa_client);

	debugfs_dir = debugfs_create_dir("cmpeer", NULL);
	debugfs_create_file("control", 0200, debugfs_dir, NULL, &control_fops);
	debugfs_create_file("events", 0400, debugfs_dir, NULL,
			    &cmpeer_events_fops);
	return 0;
}

static void __exit cmpeer_exit(void)
{
	debugfs_remove(debugfs_dir);
	ib_sa_unregister_client(&cmpeer_sa_client);
	ib_unregister_client(&client);
	cmpeer_events_exit();
}

module_init(cmpeer_init);
module_exit(cmpeer_exit);
MODULE_DESCRIPTION("Scripted consumer of ib_cm, for tests only");
MODULE_LICENSE("Dual BSD/GPL");
