// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Counts the first adapter's address handles, and can make them slow and scarce, as they are
 * where firmware makes them. Load it before the CM, if that is to see the limit.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>

static uint delay_us;
module_param(delay_us, uint, 0444);
MODULE_PARM_DESC(delay_us, "the time that making one takes");

static uint limit;
module_param(limit, uint, 0444);
MODULE_PARM_DESC(limit, "how many there can be; default: the adapter's own limit");

static struct ib_device *adapter;
static struct {
	int (*create_ah)(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *udata);
	int (*destroy_ah)(struct ib_ah *ah, u32 flags);
	int max_ah;
} own;
static atomic_t made, refused, live;

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	int err;

	if (!atomic_add_unless(&live, 1, limit ?: INT_MAX)) {
		atomic_inc(&refused);
		return -ENOMEM;
	}
	if (delay_us && attr->flags & RDMA_CREATE_AH_SLEEPABLE)
		usleep_range(delay_us, delay_us);
	else if (delay_us)
		udelay(delay_us);
	err = own.create_ah(ah, attr, udata);
	if (err)
		atomic_dec(&live);
	else
		atomic_inc(&made);
	return err;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	atomic_dec(&live);
	return own.destroy_ah(ah, flags);
}

static int add_device(struct ib_device *device)
{
	if (cmpxchg(&adapter, NULL, device))
		return -EOPNOTSUPP;
	own.max_ah = device->attrs.max_ah;
	device->attrs.max_ah = limit ?: own.max_ah;
	own.create_ah = device->ops.create_ah;
	own.destroy_ah = device->ops.destroy_ah;
	WRITE_ONCE(device->ops.create_ah, create_ah);
	WRITE_ONCE(device->ops.destroy_ah, destroy_ah);
	return 0;
}

static void remove_device(struct ib_device *device, void *unused)
{
	device->attrs.max_ah = own.max_ah;
	WRITE_ONCE(device->ops.create_ah, own.create_ah);
	WRITE_ONCE(device->ops.destroy_ah, own.destroy_ah);
	WRITE_ONCE(adapter, NULL);
}

static int get_counts(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "{\"handles_made\":%d,\"handles_refused\":%d}\n",
			  atomic_read(&made), atomic_read(&refused));
}
module_param_call(counts, NULL, get_counts, NULL, 0400);
MODULE_PARM_DESC(counts, "since loading");

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

static int __init slowhandles_init(void)
{
	return ib_register_client(&client);
}
module_init(slowhandles_init);

static void __exit slowhandles_exit(void)
{
	ib_unregister_client(&client);
}
module_exit(slowhandles_exit);

MODULE_DESCRIPTION("Connection benchmark: slow and scarce address handles");
MODULE_LICENSE("Dual BSD/GPL");
