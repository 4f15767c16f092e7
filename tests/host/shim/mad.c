// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ib_mad, for one agent a port. One work item hands over a port's send completions and
 * received MADs, in order; while it is busy, only so many MADs can wait.
 */
#include "internal.h"

#define MAD_SIZE	256
#define GSI_QPN		1
#define GRH_NEXT_BTH	0x1b

struct completion_entry {
	struct list_head node;
	bool is_send;
};

struct shim_mad_port {
	struct shim_port *port;
	struct ib_mad_agent agent;
	struct ib_mad_reg_req request;
	struct ib_qp qp;
	struct list_head send_queue;
	struct shim_alarm sent;
	struct list_head completions;
	struct work_struct poll;
	u32 receives_waiting;
	u32 users;			/* buffers, and the handler while it runs */
	bool registered;
};

struct send {
	struct completion_entry entry;
	struct ib_mad_send_buf buf;
	struct shim_ah *ah;		/* while posted */
	enum ib_wc_status status;
	u32 remote_qpn;
	u16 pkey_index;
	u8 mad[MAD_SIZE] __aligned(8);
};

struct receive {
	struct completion_entry entry;
	struct ib_mad_recv_wc recv;
	struct ib_wc wc;
	union rdma_network_hdr header;
	u8 mad[MAD_SIZE] __aligned(8);
};

void (*shim_receiving)(struct shim_port *port, const void *mad);

static u32 last_tid;

static struct shim_mad_port *to_mad_port(struct ib_mad_agent *agent)
{
	return container_of(agent, struct shim_mad_port, agent);
}

static void put_agent(struct shim_mad_port *mad)
{
	if (!--mad->users && !mad->registered)
		wake_up_var(mad);
}

static void complete_entry(struct shim_mad_port *mad, struct completion_entry *entry)
{
	list_add_tail(&entry->node, &mad->completions);
	queue_work(system_unbound_wq, &mad->poll);
}

static void finish_send(struct shim_mad_port *mad, struct send *send)
{
	struct ib_mad_send_wc wc = { &send->buf, send->status };

	send->ah->sends--;
	send->ah = NULL;
	mad->agent.send_handler(&mad->agent, &wc);
}

static bool is_wanted(const struct shim_mad_port *mad, const struct ib_mad_hdr *header)
{
	return mad->registered && header->base_version == IB_MGMT_BASE_VERSION &&
	       header->mgmt_class == mad->request.mgmt_class &&
	       header->class_version == mad->request.mgmt_class_version &&
	       header->method < IB_MGMT_MAX_METHODS && test_bit(header->method, mad->request.method_mask);
}

static void finish_receive(struct shim_mad_port *mad, struct receive *receive)
{
	shim_sleep(mad->port->receive_us);
	mad->receives_waiting--;
	if (!is_wanted(mad, (const struct ib_mad_hdr *)receive->mad)) {
		kfree(receive);
		return;
	}
	if (shim_receiving)
		shim_receiving(mad->port, receive->mad);
	mad->agent.recv_handler(&mad->agent, NULL, &receive->recv);
	if (shim_receiving)
		shim_receiving(mad->port, NULL);
}

static void poll_completions(struct work_struct *work)
{
	struct shim_mad_port *mad = container_of(work, struct shim_mad_port, poll);
	struct completion_entry *entry;

	while ((entry = list_first_entry_or_null(&mad->completions, typeof(*entry), node))) {
		list_del(&entry->node);
		mad->users++;
		if (entry->is_send)
			finish_send(mad, container_of(entry, struct send, entry));
		else
			finish_receive(mad, container_of(entry, struct receive, entry));
		put_agent(mad);
	}
}

static void write_header(struct receive *receive, const struct shim_packet *packet)
{
	const struct in6_addr *source = (const void *)&packet->sgid;
	bool udp = packet->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;

	receive->wc.wc_flags |= IB_WC_GRH;
	if (udp && ipv6_addr_v4mapped(source)) {
		receive->header.roce4grh = (struct iphdr){
			.version = 4, .ihl = 5, .tos = packet->traffic_class, .ttl = packet->hop_limit
		};
		receive->header.roce4grh.saddr = source->s6_addr32[3];
		receive->header.roce4grh.daddr = get_unaligned((const __be32 *)&packet->dgid.raw[12]);
		return;
	}
	receive->header.ibgrh = (struct ib_grh){
		.version_tclass_flow = cpu_to_be32(6 << 28 | packet->traffic_class << 20 |
						   packet->flow_label),
		.next_hdr = udp ? IPPROTO_UDP : GRH_NEXT_BTH,
		.hop_limit = packet->hop_limit,
		.sgid = packet->sgid,
		.dgid = packet->dgid,
	};
}

/* Two limited members cannot talk to each other. */
static int match_pkey(const struct shim_port *port, u16 pkey)
{
	for (int i = 0; i < SHIM_PKEYS; i++)
		if (pkey & 0x7fff && !((port->pkeys[i] ^ pkey) & 0x7fff) &&
		    (port->pkeys[i] | pkey) & 0x8000)
			return i;
	return -1;
}

/* Between tasks, as the adapter's doing. */
void shim_mad_receive(struct shim_port *port, const struct shim_packet *packet)
{
	int pkey_index = match_pkey(port, packet->pkey);
	struct shim_mad_port *mad = port->mad;
	struct receive *receive;

	if (pkey_index < 0 || packet->remote_qpn != GSI_QPN)
		return;
	if (mad->receives_waiting >= port->receive_queue) {
		port->overflows++;
		return;
	}
	receive = shim_kmalloc(sizeof(*receive), __GFP_ZERO | __GFP_NOFAIL, "a received MAD");
	memcpy(receive->mad, packet->mad, MAD_SIZE);
	receive->wc = (struct ib_wc){
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(struct ib_grh) + (packet->length ?: MAD_SIZE),
		.qp = &mad->qp,
		.src_qp = packet->source_qpn,
		.slid = packet->slid,
		.wc_flags = port->netdev && packet->vlan != SHIM_NO_VLAN ? IB_WC_WITH_VLAN : 0,
		.pkey_index = pkey_index,
		.sl = packet->sl,
		.dlid_path_bits = packet->dlid - port->lid,
		.port_num = port->num,
		.vlan_id = packet->vlan,
	};
	if (packet->global)
		write_header(receive, packet);
	receive->recv.wc = &receive->wc;
	receive->recv.recv_buf.grh = &receive->header.ibgrh;
	receive->recv.recv_buf.mad = (struct ib_mad *)receive->mad;
	receive->recv.mad_len = MAD_SIZE;
	INIT_LIST_HEAD(&receive->recv.rmpp_list);
	list_add(&receive->recv.recv_buf.list, &receive->recv.rmpp_list);
	mad->receives_waiting++;
	complete_entry(mad, &receive->entry);
}

/* ib_mad frees the buffers that it finds on this list. */
void ib_free_recv_mad(struct ib_mad_recv_wc *recv)
{
	if (!list_is_singular(&recv->rmpp_list))
		shim_fail("a received MAD is freed without its buffer");
	kfree(container_of(recv, struct receive, recv));
}

struct ib_mad_send_buf *ib_create_send_mad(struct ib_mad_agent *agent, u32 remote_qpn,
					   u16 pkey_index, int rmpp, int header_length,
					   int data_length, gfp_t gfp, u8 base_version)
{
	struct send *send = kzalloc(sizeof(*send), gfp);

	WARN_ON(rmpp || header_length + data_length != MAD_SIZE || !to_mad_port(agent)->registered);
	if (!send)
		return ERR_PTR(-ENOMEM);
	send->entry.is_send = true;
	send->buf.mad = send->mad;
	send->buf.mad_agent = agent;
	send->remote_qpn = remote_qpn;
	send->pkey_index = pkey_index;
	to_mad_port(agent)->users++;
	return &send->buf;
}

void ib_free_send_mad(struct ib_mad_send_buf *buf)
{
	struct send *send = container_of(buf, struct send, buf);

	if (send->ah)
		shim_fail("a MAD is freed before its send has completed");
	put_agent(to_mad_port(buf->mad_agent));
	kfree(send);
}

static void put_on_wire(struct shim_port *port, const struct send *send)
{
	const struct ib_gid_attr *source = send->ah->ib.sgid_attr;
	const struct rdma_ah_attr *attr = &send->ah->attr;
	struct shim_packet packet = {
		.source_qpn = GSI_QPN,
		.remote_qpn = send->remote_qpn,
		.pkey = send->pkey_index < SHIM_PKEYS ? port->pkeys[send->pkey_index] : 0,
		.vlan = SHIM_NO_VLAN,
		.sl = attr->sl,
	};

	WARN_ON(attr->port_num != port->num);
	if (port->netdev) {
		/* A deleted GID entry sends nothing. */
		if (rdma_read_gid_l2_fields(source, &packet.vlan, NULL))
			return;
		ether_addr_copy(packet.dmac, attr->roce.dmac);
	} else {
		packet.slid = port->lid | rdma_ah_get_path_bits(attr);
		packet.dlid = rdma_ah_get_dlid(attr);
	}
	if (source) {
		packet.global = true;
		packet.sgid = source->gid;
		packet.dgid = attr->grh.dgid;
		packet.gid_type = source->gid_type;
		packet.flow_label = attr->grh.flow_label;
		packet.traffic_class = attr->grh.traffic_class;
		packet.hop_limit = attr->grh.hop_limit;
	}
	memcpy(packet.mad, send->mad, MAD_SIZE);
	if (port->state == IB_PORT_ACTIVE)
		shim_transmit(port, &packet);
}

static void send_next(struct shim_alarm *alarm)
{
	struct shim_mad_port *mad = container_of(alarm, struct shim_mad_port, sent);
	struct send *send = list_first_entry(&mad->send_queue, struct send, entry.node);

	list_del(&send->entry.node);
	if (!list_empty(&mad->send_queue))
		shim_alarm_set(alarm, shim_now + mad->port->send_us);
	send->status = shim_fails(&shim_faults.send_completion) ? IB_WC_GENERAL_ERR : IB_WC_SUCCESS;
	if (send->status == IB_WC_SUCCESS)
		put_on_wire(mad->port, send);
	complete_entry(mad, &send->entry);
}

int ib_post_send_mad(struct ib_mad_send_buf *buf, struct ib_mad_send_buf **bad)
{
	struct shim_mad_port *mad = to_mad_port(buf->mad_agent);
	struct send *send = container_of(buf, struct send, buf);

	WARN_ON(send->ah || buf->next || buf->timeout_ms || !buf->ah);
	shim_preempt();
	if (shim_fails(&shim_faults.post_send))
		return -ENOMEM;
	send->ah = container_of(buf->ah, struct shim_ah, ib);
	send->ah->sends++;
	list_add_tail(&send->entry.node, &mad->send_queue);
	if (!list_is_singular(&mad->send_queue))
		return 0;
	if (mad->port->send_us)
		shim_alarm_set(&mad->sent, shim_now + mad->port->send_us);
	else
		send_next(&mad->sent);
	return 0;
}

struct ib_mad_agent *ib_register_mad_agent(struct ib_device *device, u32 num, enum ib_qp_type type,
					   struct ib_mad_reg_req *request, u8 rmpp_version,
					   ib_mad_send_handler send_handler,
					   ib_mad_recv_handler recv_handler, void *context, u32 flags)
{
	struct shim_mad_port *mad = to_shim_port(device, num)->mad;

	if (shim_alloc_fails(GFP_KERNEL, SHIM_HERE))
		return ERR_PTR(-ENOMEM);
	if (mad->registered || mad->port->foreign_cm)
		return ERR_PTR(-EINVAL);
	mad->request = *request;
	mad->agent = (struct ib_mad_agent){
		device, &mad->qp, recv_handler, send_handler, context, ++last_tid, .port_num = num
	};
	mad->registered = true;
	/* The handlers may run before this call has returned. */
	shim_preempt();
	return &mad->agent;
}

void ib_unregister_mad_agent(struct ib_mad_agent *agent)
{
	struct shim_mad_port *mad = to_mad_port(agent);

	mad->registered = false;
	wait_var_event(mad, !mad->users);
}

void shim_mad_open(struct shim_port *port)
{
	struct shim_mad_port *mad = shim_zalloc(sizeof(*mad));

	mad->port = port;
	mad->qp.pd = &port->device->pd;
	mad->sent.ring = send_next;
	INIT_LIST_HEAD(&mad->send_queue);
	INIT_LIST_HEAD(&mad->completions);
	INIT_WORK(&mad->poll, poll_completions);
	port->mad = mad;
}

void shim_mad_close(struct shim_port *port)
{
	if (port->mad->registered)
		shim_fail("a MAD agent outlives its device");
	flush_work(&port->mad->poll);
	kfree(port->mad);
}
