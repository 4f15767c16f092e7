// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "port.h"

const struct cep_port_ops *cep_port_ops __read_mostly;
DEFINE_XARRAY(cep_ports);
atomic64_t cep_devices_seen;

void cep_port_put(struct cep_port *port)
{
	if (!refcount_dec_and_test(&port->refs))
		return;
	put_pid(port->adder);
	free_percpu(port->counters);
	kfree_rcu(port, rcu);
}

void cep_port_query(struct cep_port *port)
{
	struct ib_port_attr attr;

	if (ib_query_port(port->device, port->num, &attr))
		return;
	WRITE_ONCE(port->attr.active, attr.state == IB_PORT_ACTIVE);
	WRITE_ONCE(port->attr.lid, attr.lid);
	WRITE_ONCE(port->attr.lmc, attr.lmc);
	/* On RoCE the active MTU is the network device's, which cep_port_mtu() looks up. */
	WRITE_ONCE(port->attr.mtu, clamp_t(u8, port->roce ? attr.max_mtu : attr.active_mtu,
					   CEP_MTU_MIN, CEP_MTU_MAX));
}

bool cep_port_has_lid(const struct cep_port *port, u32 lid)
{
	u8 lmc = READ_ONCE(port->attr.lmc);

	return !port->roce && lid >> lmc == READ_ONCE(port->attr.lid) >> lmc;
}
