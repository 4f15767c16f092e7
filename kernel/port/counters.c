// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/export.h>

#include "counters.h"

void cep_count_connect(struct cep_port *port, u64 took_us)
{
	unsigned int bucket = min(fls64(took_us), CEP_CONNECT_BUCKETS - 1);

	cep_count(port, connects[bucket]);
	this_cpu_add(port->counters->connect_time_us, took_us);
}

static void sum_counters(struct cep_port *port, u32 flags, struct cep_counters *counters)
{
	u64 *sums = (u64 *)counters, *cleared = (u64 *)&port->cleared;
	const int count = sizeof(*counters) / sizeof(u64);
	int cpu, i;

	memset(counters, 0, sizeof(*counters));
	for_each_possible_cpu(cpu)
		for (i = 0; i < count; i++)
			sums[i] += READ_ONCE(((u64 *)per_cpu_ptr(port->counters, cpu))[i]);

	spin_lock_irq(&port->lock);
	for (i = 0; i < count; i++) {
		u64 total = max(sums[i], cleared[i]);

		sums[i] = flags & CEP_STATS_TOTAL ? total : total - cleared[i];
		if (flags & CEP_STATS_CLEAR)
			cleared[i] = total;
	}
	spin_unlock_irq(&port->lock);
}

/**
 * ib_cep_read_counters() - read a port's counters
 * @device: the device's ID
 * @port: counted from 1
 * @flags: &enum cep_stats_flags
 * @counters: receives them
 *
 * Return: 0, -ENODEV, or -EOPNOTSUPP for an unknown flag.
 */
int ib_cep_read_counters(u32 device, u32 port, u32 flags, struct cep_counters *counters)
{
	struct cep_port *found;

	if (flags & ~(CEP_STATS_CLEAR | CEP_STATS_TOTAL))
		return -EOPNOTSUPP;
	rcu_read_lock();
	found = port > U8_MAX ? NULL : xa_load(&cep_ports, cep_port_index(device, port));
	if (found)
		sum_counters(found, flags, counters);
	rcu_read_unlock();
	return found ? 0 : -ENODEV;
}
EXPORT_SYMBOL(ib_cep_read_counters);
