// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The most recent packets, and what became of each. */
#include <linux/module.h>

#include "simhca.h"

#define LOG_ENTRIES	1024

struct entry {
	u64 time_us;
	char dev[SIMHCA_NAME_LEN];
	u8 port;
	u8 dir;
	u8 fate;
	struct simhca_packet packet;
};

const char *const simhca_fate_names[SIMHCA_FATES] = {
	[SIMHCA_SENT] = "sent",
	[SIMHCA_RECEIVED] = "received",
	[SIMHCA_DROPPED] = "dropped",
	[SIMHCA_DELAYED] = "delayed",
	[SIMHCA_PORT_DOWN] = "port_down",
	[SIMHCA_BAD_PKEY] = "bad_pkey",
	[SIMHCA_BAD_GID] = "bad_gid",
	[SIMHCA_BAD_QP] = "bad_qp",
	[SIMHCA_NO_BUFFER] = "no_buffer",
};

static struct entry ring[LOG_ENTRIES];
/* The log holds the packets numbered from first up to, not including, end. */
static loff_t first, end;

static struct entry *slot(loff_t number)
{
	return &ring[number & (LOG_ENTRIES - 1)];
}

void simhca_log(struct simhca_port *port, enum simhca_dir dir,
		enum simhca_fate fate, const struct simhca_packet *packet)
{
	struct entry *entry = slot(end++);

	lockdep_assert_held(&simhca_lock);
	first = max(first, end - LOG_ENTRIES);
	port->fates[fate]++;

	entry->time_us = ktime_to_us(ktime_get());
	memcpy(entry->dev, port->dev->name, sizeof(entry->dev));
	entry->port = port->num;
	entry->dir = dir;
	entry->fate = fate;
	entry->packet = *packet;
}

int simhca_cmd_clear_log(struct args *args)
{
	if (args_end(args))
		return -EINVAL;
	simhca_fabric_flush();
	mutex_lock(&simhca_lock);
	first = end;
	mutex_unlock(&simhca_lock);
	return 0;
}

static void *log_start(struct seq_file *m, loff_t *pos)
{
	simhca_fabric_flush();
	mutex_lock(&simhca_lock);
	*pos = max(*pos, first);
	return *pos < end ? slot(*pos) : NULL;
}

static void *log_next(struct seq_file *m, void *entry, loff_t *pos)
{
	return ++*pos < end ? slot(*pos) : NULL;
}

static void log_stop(struct seq_file *m, void *entry)
{
	mutex_unlock(&simhca_lock);
}

static int log_show(struct seq_file *m, void *item)
{
	const struct entry *entry = item;
	const struct simhca_packet *packet = &entry->packet;
	u32 class_flow = be32_to_cpu(packet->grh.version_tclass_flow);
	char hex[2 * sizeof(packet->mad)];

	seq_printf(m, "%s time_us=%llu dev=%s port=%u fate=%s slid=%u dlid=%u sl=%u pkey=%#x",
		   simhca_dir_names[entry->dir], entry->time_us, entry->dev,
		   entry->port, simhca_fate_names[entry->fate],
		   be32_to_cpu(packet->slid), be32_to_cpu(packet->dlid),
		   packet->sl, be16_to_cpu(packet->pkey));
	if (packet->has_grh)
		seq_printf(m, " sgid=%pI6c dgid=%pI6c hop_limit=%u traffic_class=%u flow_label=%u",
			   packet->grh.sgid.raw, packet->grh.dgid.raw,
			   packet->grh.hop_limit, (class_flow >> 20) & 0xff,
			   class_flow & IB_GRH_FLOWLABEL_MASK);
	bin2hex(hex, &packet->mad, sizeof(packet->mad));
	seq_puts(m, " mad=");
	seq_write(m, hex, sizeof(hex));
	seq_putc(m, '\n');
	return 0;
}

static const struct seq_operations log_ops = {
	.start = log_start,
	.next = log_next,
	.stop = log_stop,
	.show = log_show,
};

static int log_open(struct inode *inode, struct file *file)
{
	return seq_open(file, &log_ops);
}

const struct file_operations simhca_log_fops = {
	.owner = THIS_MODULE,
	.open = log_open,
	.read = seq_read,
	.release = seq_release,
};
