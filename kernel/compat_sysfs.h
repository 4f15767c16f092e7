/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* <rdma/ib_sysfs.h>, also for kernels in which each group of a port's files is a kobject. */
#ifndef CEP_COMPAT_SYSFS_H
#define CEP_COMPAT_SYSFS_H

#ifndef CEP_NO_PORT_GROUPS
#include <rdma/ib_sysfs.h>

/* ib_core exports these, but declares them only in a header that is not installed. */
int ib_port_register_client_groups(struct ib_device *device, u32 port,
				   const struct attribute_group **groups);
void ib_port_unregister_client_groups(struct ib_device *device, u32 port,
				      const struct attribute_group **groups);
#else
#include <linux/slab.h>
#include <rdma/ib_verbs.h>

/* Likewise. */
int ib_port_register_module_stat(struct ib_device *device, u8 port_num, struct kobject *kobj,
				 const struct kobj_type *ktype, const char *name);
void ib_port_unregister_module_stat(struct kobject *kobj);

struct ib_port_attribute {
	struct attribute attr;
	ssize_t (*show)(struct ib_device *device, u32 port, struct ib_port_attribute *file,
			char *buf);
	void *store;
};

struct port_group {
	struct kobject kobj;
	struct list_head node;
	struct ib_device *device;
	u32 port;
};

/* Guards the list, since devices come and go in parallel. */
static DEFINE_MUTEX(port_groups_lock);
static LIST_HEAD(port_groups);

static ssize_t port_group_show(struct kobject *kobj, struct attribute *attr, char *buf)
{
	struct ib_port_attribute *file = container_of(attr, struct ib_port_attribute, attr);
	struct port_group *group = container_of(kobj, struct port_group, kobj);

	return file->show(group->device, group->port, file, buf);
}

static void port_group_release(struct kobject *kobj)
{
	kfree(container_of(kobj, struct port_group, kobj));
}

static int port_group_add(struct ib_device *device, u32 port, const struct attribute_group *files)
{
	static const struct sysfs_ops ops = { .show = port_group_show };
	static const struct kobj_type type = { .release = port_group_release, .sysfs_ops = &ops };
	struct port_group *group = kzalloc(sizeof(*group), GFP_KERNEL);
	int err;

	if (!group)
		return -ENOMEM;
	group->device = device;
	group->port = port;
	err = ib_port_register_module_stat(device, port, &group->kobj, &type, files->name);
	if (!group->kobj.state_initialized) {
		kfree(group);
		return err;
	}
	/* After a failure too, when the caller removes the port's groups. */
	mutex_lock(&port_groups_lock);
	list_add(&group->node, &port_groups);
	mutex_unlock(&port_groups_lock);
	return err ?: sysfs_create_files(&group->kobj, (const struct attribute **)files->attrs);
}

static void ib_port_unregister_client_groups(struct ib_device *device, u32 port,
					     const struct attribute_group **groups)
{
	struct port_group *group, *next;

	mutex_lock(&port_groups_lock);
	list_for_each_entry_safe(group, next, &port_groups, node) {
		if (group->device == device && group->port == port) {
			list_del(&group->node);
			ib_port_unregister_module_stat(&group->kobj);
		}
	}
	mutex_unlock(&port_groups_lock);
}

static int ib_port_register_client_groups(struct ib_device *device, u32 port,
					  const struct attribute_group **groups)
{
	const struct attribute_group **files;
	int err = 0;

	for (files = groups; *files && !err; files++)
		err = port_group_add(device, port, *files);
	if (err)
		ib_port_unregister_client_groups(device, port, groups);
	return err;
}
#endif

#endif
