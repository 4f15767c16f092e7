// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What an operator reads of the CM, and does to it. */
#include "internal.h"

/**
 * cep_dump() - read a page of records
 * @channel: the channel
 * @request: %CEP_IOC_PORTS, %CEP_IOC_LIST, %CEP_IOC_HISTORY or %CEP_IOC_PEERS
 * @cursor: zero at first; each call advances it
 * @records: room for the records
 * @record_size: the size of each
 * @max_records: at least 1
 *
 * Return: the number of records, which is zero at the end; -EINVAL; or -ENOTTY if
 * the module is too old for @request.
 */
int cep_dump(struct cep_channel *channel, unsigned long request, uint64_t *cursor, void *records,
	     size_t record_size, size_t max_records)
{
	struct cep_dump page = {
		.size = sizeof(page),
		.record_size = record_size,
		.records = (uintptr_t)records,
		.cursor = *cursor,
		.max_records = one_page(max_records),
	};
	int err = channel_ioctl(channel, request, &page);

	if (err)
		return err;
	*cursor = page.cursor;
	return (int)page.out_num_records;
}

/**
 * cep_list_ports() - list the ports that need a CM
 * @channel: the channel
 * @cursor: zero at first; each call advances it
 * @ports: room for the records
 * @max_ports: at least 1
 *
 * Ports that another CM owns are listed too; see &cep_port_info.status.
 *
 * Return: the number of records, which is zero at the end; or -EINVAL.
 */
int cep_list_ports(struct cep_channel *channel, uint64_t *cursor, struct cep_port_info *ports,
		   size_t max_ports)
{
	return cep_dump(channel, CEP_IOC_PORTS, cursor, ports, sizeof(*ports), max_ports);
}

/**
 * cep_list() - list the host's CEPs that are not idle
 * @channel: the channel
 * @cursor: zero at first; each call advances it
 * @entries: room for the records
 * @max_entries: at least 1
 *
 * Without CAP_NET_ADMIN a user sees only their own. CEPs that come or go between
 * calls may be missed.
 *
 * Return: the number of records, which is zero at the end; or -EINVAL.
 */
int cep_list(struct cep_channel *channel, uint64_t *cursor, struct cep_entry *entries,
	     size_t max_entries)
{
	return cep_dump(channel, CEP_IOC_LIST, cursor, entries, sizeof(*entries), max_entries);
}

/**
 * cep_read_counters() - read, and perhaps clear, a port's counters
 * @channel: the channel
 * @device: the device's ID
 * @port: counted from 1
 * @flags: &enum cep_stats_flags
 * @counters: receives the counters, as they were before any clearing
 *
 * Return: 0; -ENODEV if this CM does not serve the port; -EACCES for
 * %CEP_STATS_CLEAR without CAP_NET_ADMIN.
 */
int cep_read_counters(struct cep_channel *channel, uint32_t device, uint32_t port,
		      unsigned int flags, struct cep_counters *counters)
{
	struct cep_stats stats = {
		.size = sizeof(stats),
		.flags = flags,
		.device = device,
		.port = port,
	};
	int err = channel_ioctl(channel, CEP_IOC_STATS, &stats);

	if (!err)
		*counters = stats.out_counters;
	return err;
}

/**
 * cep_kill() - end a connection, whoever owns it
 * @channel: the channel
 * @entry: from cep_list()
 *
 * The programs at both ends see the other one disconnect.
 *
 * Return: 0; -ENOENT if the connection is gone or another user's; -EBADFD if the CEP
 * is not established.
 */
int cep_kill(struct cep_channel *channel, const struct cep_entry *entry)
{
	struct cep_kill kill = {
		.size = sizeof(kill),
		.local_id = entry->local_id,
		.remote_id = entry->remote_id,
	};

	return channel_ioctl(channel, CEP_IOC_KILL, &kill);
}

/**
 * cep_set_label() - tell operators what the channel's CEPs are for
 * @channel: the channel
 * @label: such as a job and a rank; shorter than %CEP_LABEL_SIZE
 *
 * Return: 0, or -E2BIG.
 */
int cep_set_label(struct cep_channel *channel, const char *label)
{
	struct cep_label param = { .size = sizeof(param) };

	if (strlen(label) >= sizeof(param.text))
		return -E2BIG;
	memcpy(param.text, label, strlen(label));
	return channel_ioctl(channel, CEP_IOC_LABEL, &param);
}
