// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Module entry, and the debugfs files that tests drive. */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "simhca.h"

DEFINE_MUTEX(simhca_lock);
struct workqueue_struct *simhca_wq;
struct device *simhca_parent;

static DEFINE_MUTEX(command_lock);
static struct dentry *debugfs_dir;

static const struct command commands[] = {
	{ "add", simhca_cmd_add },
	{ "remove", simhca_cmd_remove },
	{ "port", simhca_cmd_port },
	{ "gid", simhca_cmd_gid },
	{ "pkey", simhca_cmd_pkey },
	{ "wire", simhca_cmd_wire },
	{ "switch", simhca_cmd_switch },
	{ "cable", simhca_cmd_cable },
	{ "trunk", simhca_cmd_trunk },
	{ "fault", simhca_cmd_fault },
	{ "heal", simhca_cmd_heal },
	{ "release", simhca_cmd_release },
	{ "inject", simhca_cmd_inject },
	{ "sa", simhca_cmd_sa },
	{ "record", simhca_cmd_record },
	{ "clear_log", simhca_cmd_clear_log },
	{}
};

static ssize_t control_write(struct file *file, const char __user *buf,
			     size_t len, loff_t *pos)
{
	return command_write(commands, &command_lock, buf, len);
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.write = control_write,
};

static int status_show(struct seq_file *m, void *unused)
{
	flush_workqueue(simhca_wq);
	mutex_lock(&simhca_lock);
	simhca_devices_show(m);
	simhca_faults_show(m);
	simhca_fabric_show(m);
	simhca_sa_show(m);
	mutex_unlock(&simhca_lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(status);

static int __init simhca_init(void)
{
	/* IPoIB and SRP expect an adapter to have a parent. */
	simhca_parent = root_device_register("simhca");
	if (IS_ERR(simhca_parent))
		return PTR_ERR(simhca_parent);
	simhca_wq = alloc_ordered_workqueue("simhca", WQ_MEM_RECLAIM);
	if (!simhca_wq) {
		root_device_unregister(simhca_parent);
		return -ENOMEM;
	}
	simhca_wire_init();

	debugfs_dir = debugfs_create_dir("simhca", NULL);
	debugfs_create_file("control", 0200, debugfs_dir, NULL, &control_fops);
	debugfs_create_file("status", 0400, debugfs_dir, NULL, &status_fops);
	debugfs_create_file("log", 0400, debugfs_dir, NULL, &simhca_log_fops);
	return 0;
}

static void __exit simhca_exit(void)
{
	debugfs_remove(debugfs_dir);
	simhca_devices_exit();
	simhca_wire_exit();
	simhca_fabric_exit();
	destroy_workqueue(simhca_wq);
	simhca_faults_exit();
	simhca_sa_exit();
	root_device_unregister(simhca_parent);
}

module_init(simhca_init);
module_exit(simhca_exit);
MODULE_DESCRIPTION("Simulated InfiniBand adapter, for tests only");
MODULE_LICENSE("Dual BSD/GPL");
