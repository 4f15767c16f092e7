// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Counts packets, and keeps the most recent MADs of QP1 with what became of each. */
#include <linux/module.h>
#include <rdma/ib_sa.h>

#include "simhca.h"

#define LOG_ENTRIES	1024

struct entry {
	u64 time_us;
	char dev[SIMHCA_NAME_LEN];
	u8 port;
	u8 dir;
	u8 fate;
	struct simhca_headers hdr;
	struct ib_mad mad;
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

static bool is_path_query(const struct ib_mad_hdr *hdr)
{
	return hdr->mgmt_class == IB_MGMT_CLASS_SUBN_ADM && !(hdr->method & IB_MGMT_METHOD_RESP) &&
	       hdr->attr_id == cpu_to_be16(IB_SA_ATTR_PATH_REC);
}

void simhca_log(struct simhca_port *port, enum simhca_dir dir,
		enum simhca_fate fate, const struct simhca_packet *packet)
{
	const struct ib_mad *mad = simhca_mad(packet);
	struct entry *entry;

	lockdep_assert_held(&simhca_lock);
	port->fates[fate]++;
	if (!mad || simhca_is_smp(packet))
		return;
	port->path_queries += dir == SIMHCA_TX && is_path_query(&mad->mad_hdr);

	entry = slot(end++);
	first = max(first, end - LOG_ENTRIES);
	entry->time_us = ktime_to_us(ktime_get());
	memcpy(entry->dev, port->dev->name, sizeof(entry->dev));
	entry->port = port->num;
	entry->dir = dir;
	entry->fate = fate;
	entry->hdr = packet->hdr;
	entry->mad = *mad;
}

int simhca_cmd_clear_log(struct args *args)
{
	if (args_end(args))
		return -EINVAL;
	flush_workqueue(simhca_wq);
	mutex_lock(&simhca_lock);
	first = end;
	mutex_unlock(&simhca_lock);
	return 0;
}

static void *log_start(struct seq_file *m, loff_t *pos)
{
	flush_workqueue(simhca_wq);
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
	const struct simhca_headers *hdr = &entry->hdr;
	u32 class_flow = be32_to_cpu(hdr->grh.version_tclass_flow);
	char hex[2 * sizeof(entry->mad)];

	seq_printf(m, "%s time_us=%llu dev=%s port=%u fate=%s slid=%u dlid=%u sl=%u pkey=%#x",
		   simhca_dir_names[entry->dir], entry->time_us, entry->dev,
		   entry->port, simhca_fate_names[entry->fate],
		   hdr->slid, hdr->dlid, hdr->sl, hdr->pkey);
	if (hdr->flags & SIMHCA_GRH)
		seq_printf(m, " sgid=%pI6c dgid=%pI6c hop_limit=%u traffic_class=%u flow_label=%u",
			   hdr->grh.sgid.raw, hdr->grh.dgid.raw,
			   hdr->grh.hop_limit, (class_flow >> 20) & 0xff,
			   class_flow & IB_GRH_FLOWLABEL_MASK);
	bin2hex(hex, &entry->mad, sizeof(entry->mad));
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
