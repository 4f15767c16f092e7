// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each port's cm_* directories in sysfs, which monitoring tools read. */

#include <linux/slab.h>

#include "cm_priv.h"
#include "compat_sysfs.h"

struct cm_counter {
	struct ib_port_attribute file;
	size_t offset;	/* in struct cep_counters */
};

static ssize_t cm_counter_show(struct ib_device *device, u32 port, struct ib_port_attribute *file,
			       char *buf)
{
	struct cep_counters *counters = kmalloc(sizeof(*counters), GFP_KERNEL);
	size_t offset = container_of(file, struct cm_counter, file)->offset;
	ssize_t ret;

	if (!counters)
		return -ENOMEM;
	ret = ib_cep_read_counters(ib_cep_device_id(device), port, CEP_STATS_TOTAL, counters);
	if (!ret)
		ret = sysfs_emit(buf, "%llu\n", *(u64 *)((void *)counters + offset));
	kfree(counters);
	return ret;
}

#define CM_COUNTER(name, member)						\
	(&((struct cm_counter){							\
		.file = __ATTR(name, 0444, cm_counter_show, NULL),		\
		.offset = offsetof(struct cep_counters, member),		\
	}).file.attr)

#define CM_COUNTER_GROUP(directory, array)					\
	(&(const struct attribute_group){					\
		.name = (directory),						\
		.attrs = (struct attribute *[]){				\
			CM_COUNTER(req, array[CEP_MSG_REQ]),			\
			CM_COUNTER(mra, array[CEP_MSG_MRA]),			\
			CM_COUNTER(rej, array[CEP_MSG_REJ]),			\
			CM_COUNTER(rep, array[CEP_MSG_REP]),			\
			CM_COUNTER(rtu, array[CEP_MSG_RTU]),			\
			CM_COUNTER(dreq, array[CEP_MSG_DREQ]),			\
			CM_COUNTER(drep, array[CEP_MSG_DREP]),			\
			CM_COUNTER(sidr_req, array[CEP_MSG_SIDR_REQ]),		\
			CM_COUNTER(sidr_rep, array[CEP_MSG_SIDR_REP]),		\
			CM_COUNTER(lap, array[CEP_MSG_LAP]),			\
			CM_COUNTER(apr, array[CEP_MSG_APR]),			\
			NULL							\
		},								\
	})

static const struct attribute_group *cm_counter_groups[] = {
	CM_COUNTER_GROUP("cm_tx_msgs", sent),
	CM_COUNTER_GROUP("cm_tx_retries", resent),
	CM_COUNTER_GROUP("cm_rx_msgs", received),
	CM_COUNTER_GROUP("cm_rx_duplicates", repeats),
	NULL
};

static void cm_remove_ports_below(struct ib_device *device, u32 end)
{
	u32 port;

	for (port = rdma_start_port(device); port < end; port++) {
		if (rdma_cap_ib_cm(device, port))
			ib_port_unregister_client_groups(device, port, cm_counter_groups);
	}
}

static int cm_add_device(struct ib_device *device)
{
	unsigned int port;
	int err;

	rdma_for_each_port(device, port) {
		if (!rdma_cap_ib_cm(device, port))
			continue;
		err = ib_port_register_client_groups(device, port, cm_counter_groups);
		if (err) {
			cm_remove_ports_below(device, port);
			return err;
		}
	}
	return 0;
}

static void cm_remove_device(struct ib_device *device, void *client_data)
{
	cm_remove_ports_below(device, rdma_end_port(device) + 1);
}

struct ib_client cm_counters_client = {
	.name = "cm",
	.add = cm_add_device,
	.remove = cm_remove_device,
};
