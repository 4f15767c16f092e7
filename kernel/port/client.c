// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/wait_bit.h>

#include "client.h"
#include "flow_label.h"
#include "notifier.h"
#include "pacing.h"
#include "rx.h"
#include "sa.h"

static void advertise_cm(struct cep_port *port, bool present)
{
	struct ib_port_modify change = {
		.set_port_cap_mask = present ? IB_PORT_CM_SUP : 0,
		.clr_port_cap_mask = present ? 0 : IB_PORT_CM_SUP,
	};

	ib_modify_port(port->device, port->num, 0, &change);
}

static struct cep_port *port_alloc(struct ib_device *device, u32 num, u64 birth)
{
	struct cep_port *port = kzalloc(sizeof(*port), GFP_KERNEL);

	if (!port)
		return NULL;
	port->counters = alloc_percpu(struct cep_counters);
	if (!port->counters) {
		kfree(port);
		return NULL;
	}
	port->device = device;
	port->device_id = ib_cep_device_id(device);
	port->num = num;
	port->birth = birth;
	port->served_since = cep_now();
	port->first_rtt.shared = true;
	port->adder = get_pid(task_tgid(current));
	port->roce = rdma_protocol_roce(device, num);
	port->opa = rdma_cap_opa_ah(device, num);
	port->attr.mtu = CEP_MTU_MIN;
	port->status = -EAGAIN;
	port->adapter = (struct cep_adapter){
		.guid = be64_to_cpu(device->node_guid),
		.max_responder_resources = min_t(int, device->attrs.max_qp_rd_atom, U8_MAX),
		.max_initiator_depth = min_t(int, device->attrs.max_qp_init_rd_atom, U8_MAX),
		.ack_delay = min_t(u8, device->attrs.local_ca_ack_delay, CEP_TIME_CODE_MAX),
		/* Under SR-IOV, for the physical function too. */
		.maps_ids = device->ops.driver_id == RDMA_DRIVER_MLX4,
		/* The verbs core refuses alternate paths on RoCE. */
		.alternates = !port->roce &&
			      device->attrs.device_cap_flags & IB_DEVICE_AUTO_PATH_MIG,
	};
	refcount_set(&port->refs, 1);
	spin_lock_init(&port->lock);
	cep_ah_cache_init(port);
	cep_dests_init(port);
	cep_retransmits_init(port);
	cep_pacing_init(port);
	cep_sa_init(port);
	INIT_IB_EVENT_HANDLER(&port->event_handler, device, cep_port_event);
	return port;
}

static int port_open(struct cep_port *port)
{
	struct ib_mad_reg_req request = {
		.mgmt_class = IB_MGMT_CLASS_CM,
		.mgmt_class_version = CEP_CLASS_VERSION,
	};
	struct ib_mad_agent *agent;

	__set_bit(IB_MGMT_METHOD_SEND, request.method_mask);
	__set_bit(IB_MGMT_METHOD_GET, request.method_mask);
	__set_bit(IB_MGMT_METHOD_SET, request.method_mask);
	agent = ib_register_mad_agent(port->device, port->num, IB_QPT_GSI, &request, 0,
				      cep_mad_done, cep_packet_receive, port, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent) == -EINVAL ? -EBUSY : PTR_ERR(agent);

	port->agent = agent;
	port->adapter.tid_high = agent->hi_tid;
	ib_sa_register_client(&port->sa.client);
	ib_register_event_handler(&port->event_handler);
	cep_port_query(port);
	advertise_cm(port, true);
	return 0;
}

static void complain(struct ib_device *device, u32 num, int err)
{
	if (err == -EBUSY)
		dev_err(&device->dev,
			"ib_cep: another CM owns port %u. Run 'cepctl switch ours', or unload ib_cm and load ib_cep again.\n",
			num);
	else
		dev_err(&device->dev, "ib_cep: port %u has no CM: %pe\n", num, ERR_PTR(err));
}

static int add_device(struct ib_device *device)
{
	u64 birth = atomic64_inc_return(&cep_devices_seen);
	struct cep_port *port;
	unsigned int num;
	int err;

	rdma_for_each_port(device, num) {
		unsigned long index = cep_port_index(ib_cep_device_id(device), num);

		if (!rdma_cap_ib_cm(device, num) || num > U8_MAX)
			continue;
		port = port_alloc(device, num, birth);
		err = !port ? -ENOMEM : xa_insert(&cep_ports, index, port, GFP_KERNEL);
		if (!err) {
			err = port_open(port);
			if (!err)
				xa_set_mark(&cep_ports, index, CEP_PORT_SERVED);
			/* Pairs with cep_port_usable(). */
			smp_store_release(&port->status, err);
		} else if (port) {
			cep_port_put(port);
		}
		if (err)
			complain(device, num, err);
	}
	return 0;
}

/* No CEP is left on the port, so only what is already queued can still be sent. */
static void port_close(struct cep_port *port)
{
	ib_unregister_event_handler(&port->event_handler);
	cep_sa_close(port);
	cep_wake_all_waiters();
	wait_var_event(&port->dests.nr_resolving, !READ_ONCE(port->dests.nr_resolving));
	flush_work(&port->retransmits.work);
	cep_mad_close(port);
	cancel_delayed_work_sync(&port->dests.sweep_work);
	advertise_cm(port, false);
	ib_unregister_mad_agent(port->agent);
	cep_pacing_flush(port);
	cep_dests_flush(port);
	flush_work(&port->ahs.destroy_work);
}

static void remove_device(struct ib_device *device, void *unused)
{
	unsigned long first = cep_port_index(ib_cep_device_id(device), 0);
	unsigned long last = first + U8_MAX, index;
	struct cep_port *port;

	if (!xa_find(&cep_ports, &first, last, XA_PRESENT))
		return;
	xa_for_each_range(&cep_ports, index, port, first, last)
		WRITE_ONCE(port->closing, true);
	synchronize_rcu();
	cep_port_ops->remove_device(ib_cep_device_id(device));

	xa_for_each_range(&cep_ports, index, port, first, last) {
		xa_erase(&cep_ports, index);
		synchronize_rcu();
		if (!port->status)
			port_close(port);
		cep_port_put(port);
	}
}

static struct ib_client cep_client = {
	.name = "cep",
	.add = add_device,
	.remove = remove_device,
};

static int first_failure(void)
{
	struct cep_port *port;
	unsigned long index;
	int err = 0;

	rcu_read_lock();
	xa_for_each(&cep_ports, index, port)
		if (!err && port->status != -EAGAIN)
			err = port->status;
	rcu_read_unlock();
	return err;
}

int cep_client_init(const struct cep_port_ops *ops)
{
	int err;

	cep_port_ops = ops;
	err = cep_notifiers_init();
	if (err)
		return err;
	err = ib_register_client(&cep_client);
	if (err) {
		cep_notifiers_exit();
		return err;
	}
	/* Better not to load than to sit there without the ports. */
	err = first_failure();
	if (err)
		cep_client_exit();
	return err;
}

void cep_client_exit(void)
{
	ib_unregister_client(&cep_client);
	cep_notifiers_exit();
}
