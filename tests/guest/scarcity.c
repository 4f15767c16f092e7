// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Stands between a module and whatever allocates for it, and fails chosen calls. The
 * module's imports are renamed from X to scarce_X, so it is otherwise the code that ships.
 * Unlike failslab, this counts one module's allocations alone, in whichever task they happen.
 */
#include <linux/debugfs.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_sa.h>

static struct dentry *directory;
static atomic_t countdown, failures;
static unsigned int one_in;
/* Named at once, since a module that fails to load takes its symbols with it. */
static char last_site[KSYM_SYMBOL_LEN] = "none";

static bool fails(unsigned long site)
{
	unsigned int odds = READ_ONCE(one_in);

	if (atomic_dec_if_positive(&countdown) && (!odds || get_random_u32_below(odds)))
		return false;
	if (!odds)
		sprint_symbol(last_site, site);
	atomic_inc(&failures);
	return true;
}

#define SCARCE_POINTER(name, failure, arguments, ...)					\
	void *scarce_##name(__VA_ARGS__);						\
	void *scarce_##name(__VA_ARGS__)						\
	{										\
		return fails(_RET_IP_) ? (failure) : (void __force *)name arguments;	\
	}										\
	EXPORT_SYMBOL(scarce_##name)

#define SCARCE_STATUS(name, arguments, ...)						\
	int (scarce_##name)(__VA_ARGS__);						\
	int scarce_##name(__VA_ARGS__)							\
	{										\
		return fails(_RET_IP_) ? -ENOMEM : name arguments;			\
	}										\
	EXPORT_SYMBOL(scarce_##name)

SCARCE_POINTER(__kmalloc_noprof, NULL, (size, gfp), size_t size, gfp_t gfp);
SCARCE_POINTER(__kmalloc_large_noprof, NULL, (size, gfp), size_t size, gfp_t gfp);
SCARCE_POINTER(__kmalloc_cache_noprof, NULL, (cache, gfp, size),
	struct kmem_cache *cache, gfp_t gfp, size_t size);
SCARCE_POINTER(__kvmalloc_node_noprof, NULL, (size, gfp, node), size_t size, gfp_t gfp, int node);
SCARCE_POINTER(kmem_cache_alloc_noprof, NULL, (cache, gfp), struct kmem_cache *cache, gfp_t gfp);
SCARCE_POINTER(__kmem_cache_create_args, NULL, (name, size, args, flags),
	const char *name, unsigned int size, struct kmem_cache_args *args, slab_flags_t flags);
SCARCE_POINTER(pcpu_alloc_noprof, NULL, (size, align, reserved, gfp),
	size_t size, size_t align, bool reserved, gfp_t gfp);
SCARCE_POINTER(memdup_user, ERR_PTR(-ENOMEM), (from, size), const void __user *from, size_t size);
SCARCE_POINTER(alloc_workqueue, NULL, ("%s", flags, max_active, name),
	const char *format, unsigned int flags, int max_active, const char *name);
SCARCE_STATUS(__xa_insert, (array, index, entry, gfp),
	struct xarray *array, unsigned long index, void *entry, gfp_t gfp);
SCARCE_STATUS(__xa_alloc_cyclic, (array, id, entry, limit, next, gfp),
	struct xarray *array, u32 *id, void *entry, struct xa_limit limit, u32 *next, gfp_t gfp);
SCARCE_POINTER(rdma_create_ah, ERR_PTR(-ENOMEM), (pd, attr, flags),
	struct ib_pd *pd, struct rdma_ah_attr *attr, u32 flags);
SCARCE_POINTER(ib_register_mad_agent, ERR_PTR(-ENOMEM),
	(device, port, type, request, rmpp, sent, received, context, flags),
	struct ib_device *device, u32 port, enum ib_qp_type type, struct ib_mad_reg_req *request,
	u8 rmpp, ib_mad_send_handler sent, ib_mad_recv_handler received, void *context, u32 flags);
SCARCE_POINTER(ib_create_send_mad, ERR_PTR(-ENOMEM),
	(agent, qpn, pkey_index, rmpp, header, data, gfp, version),
	struct ib_mad_agent *agent, u32 qpn, u16 pkey_index, int rmpp, int header, int data,
	gfp_t gfp, u8 version);
SCARCE_STATUS(ib_post_send_mad, (buf, bad),
	struct ib_mad_send_buf *buf, struct ib_mad_send_buf **bad);
SCARCE_STATUS(ib_sa_path_rec_get,
	(client, device, port, record, mask, ms, gfp, done, context, query),
	struct ib_sa_client *client, struct ib_device *device, u32 port, struct sa_path_rec *record,
	ib_sa_comp_mask mask, unsigned long ms, gfp_t gfp,
	void (*done)(int status, struct sa_path_rec *found, unsigned int count, void *context),
	void *context, struct ib_sa_query **query);

/* "fail nth=N one_in=M": the Nth call from now, and others at random. Zero is none. */
static ssize_t control_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	unsigned int nth, odds;
	char text[64] = {};

	if (len >= sizeof(text) || copy_from_user(text, buf, len) ||
	    sscanf(text, "fail nth=%u one_in=%u", &nth, &odds) != 2)
		return -EINVAL;
	atomic_set(&failures, 0);
	WRITE_ONCE(one_in, odds);
	atomic_set(&countdown, nth);
	return len;
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.write = control_write,
};

static int status_show(struct seq_file *file, void *unused)
{
	seq_printf(file, "status failures=%d site=%.*s\n", atomic_read(&failures),
		   (int)strcspn(last_site, "/"), last_site);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(status);

static int __init scarcity_init(void)
{
	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("control", 0200, directory, NULL, &control_fops);
	debugfs_create_file("status", 0400, directory, NULL, &status_fops);
	return 0;
}

static void __exit scarcity_exit(void)
{
	debugfs_remove(directory);
}

module_init(scarcity_init);
module_exit(scarcity_exit);
MODULE_DESCRIPTION("Allocation failures for testing the CM");
MODULE_LICENSE("Dual BSD/GPL");
