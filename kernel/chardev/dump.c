// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dump.h"

union record {
	struct cep_port_details port;
	struct cep_entry_details entry;
	struct cep_failure failure;
	struct cep_peer_info peer;
};

static bool is_operator(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN);
}

static int next_port(struct cep_file *file, u64 *cursor, union record *record)
{
	return ib_cep_next_port_details(file->channel, cursor, &record->port);
}

static int next_entry(struct cep_file *file, u64 *cursor, union record *record)
{
	return ib_cep_next_entry_details(file->channel, is_operator(), cursor, &record->entry);
}

static int next_failure(struct cep_file *file, u64 *cursor, union record *record)
{
	return ib_cep_next_failure(file->channel, is_operator(), cursor, &record->failure);
}

static int next_peer(struct cep_file *file, u64 *cursor, union record *record)
{
	return ib_cep_next_peer(file->channel, cursor, &record->peer);
}

/* A record has @size, or @detailed_size if the caller has room for that. */
static int dump(struct cep_file *file, void __user *arg, size_t size, size_t detailed_size,
		int (*next)(struct cep_file *file, u64 *cursor, union record *record))
{
	union record record;
	struct cep_dump page;
	char __user *slot;
	int err;

	err = cep_copy_in(&page, sizeof(page), arg);
	if (err)
		return err;
	if (page.record_size < size)
		return -ENODATA;
	if (page.max_records > CEP_BATCH_MAX || page.record_size > PAGE_SIZE)
		return -E2BIG;
	if (!page.max_records)
		return -EINVAL;

	if (page.record_size >= detailed_size)
		size = detailed_size;
	slot = u64_to_user_ptr(page.records);
	for (page.out_num_records = 0;
	     page.out_num_records < page.max_records && !next(file, &page.cursor, &record);
	     page.out_num_records++, slot += page.record_size)
		if (cep_copy_out(slot, page.record_size, &record, size))
			return -EFAULT;
	return copy_to_user(arg, &page, sizeof(page)) ? -EFAULT : 0;
}

int cep_ioctl_ports(struct cep_file *file, void __user *arg)
{
	return dump(file, arg, sizeof(struct cep_port_info), sizeof(struct cep_port_details),
		    next_port);
}

int cep_ioctl_list(struct cep_file *file, void __user *arg)
{
	return dump(file, arg, sizeof(struct cep_entry), sizeof(struct cep_entry_details),
		    next_entry);
}

int cep_ioctl_history(struct cep_file *file, void __user *arg)
{
	return dump(file, arg, sizeof(struct cep_failure), sizeof(struct cep_failure), next_failure);
}

int cep_ioctl_peers(struct cep_file *file, void __user *arg)
{
	if (!is_operator())
		return -EACCES;
	return dump(file, arg, sizeof(struct cep_peer_info), sizeof(struct cep_peer_info), next_peer);
}

int cep_ioctl_kill(struct cep_file *file, void __user *arg)
{
	struct cep_kill kill;

	return cep_copy_in(&kill, sizeof(kill), arg) ?:
	       ib_cep_kill(file->channel, is_operator(), &kill);
}

static bool can_see_port(struct cep_file *file, u32 device, u32 port)
{
	struct cep_port_info info;
	u64 cursor = 0;

	while (!ib_cep_next_port(file->channel, &cursor, &info))
		if (info.device == device && info.port == port)
			return true;
	return false;
}

int cep_ioctl_stats(struct cep_file *file, void __user *arg)
{
	struct cep_stats *stats = kmalloc(sizeof(*stats), GFP_KERNEL);
	int err = stats ? cep_copy_in(stats, sizeof(*stats), arg) : -ENOMEM;

	if (!err && !can_see_port(file, stats->device, stats->port))
		err = -ENODEV;
	if (!err && stats->flags & CEP_STATS_CLEAR && !capable(CAP_NET_ADMIN))
		err = -EACCES;
	if (!err)
		err = ib_cep_read_counters(stats->device, stats->port, stats->flags,
					   &stats->out_counters);
	if (!err && copy_to_user(arg, stats, sizeof(*stats)))
		err = -EFAULT;
	kfree(stats);
	return err;
}
