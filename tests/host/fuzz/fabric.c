// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The wire: it loses, repeats and delays packets, and forges others from those that it has seen. */
#include "fuzz.h"
#include "protocol/wire.h"
#include "trace.h"

#define CAPTURED_MAX	128

static struct fabric {
	struct capture {
		struct shim_packet packet;
		struct host *sender;
	} captured[CAPTURED_MAX];
	u32 nr_captured;
	u32 lost_kinds;
	u8 loss, repeats;	/* percent */
	u64 jitter_us;
	bool on_ticks;		/* packets arrive just as timers fire */
} fabric;

static struct tally {
	u64 receives, drops, transitions;
} tally;

static void transmit(struct shim_port *from, const struct shim_packet *packet)
{
	struct host *sender = container_of(from->device->owner, struct host, node);
	struct cep_msg msg;

	check_mad(packet->mad);
	if (!cep_decode(&msg, packet->mad))
		return;
	fabric.captured[fabric.nr_captured++ % CAPTURED_MAX] = (struct capture){ *packet, sender };
	if (fabric.lost_kinds & BIT(msg.kind) || shim_chance(fabric.loss))
		return;
	if (fabric.on_ticks) {
		shim_deliver(packet, USEC_PER_JIFFY - shim_now % USEC_PER_JIFFY);
		return;
	}
	/* Two CMs that refuse each other's repeats would otherwise multiply them. */
	for (int copies = 1 + (fabric.nr_captured < 500 && shim_chance(fabric.repeats)); copies; copies--)
		shim_deliver(packet, shim_settings.latency_us + shim_random(fabric.jitter_us + 1));
}

static void count_send(const struct trace_cep_send *entry)
{
	world.sends += entry->kind != CEP_MSG_DREQ;
}

static void count_receive(const struct trace_cep_receive *entry)
{
	tally.receives++;
}

/* A LAP can end one exchange before it is dropped, and a wrong sender's goes on as unmatched. */
static void count_drop(const struct trace_cep_drop *entry)
{
	tally.drops += entry->kind != CEP_MSG_LAP && entry->cause != CEP_DROP_WRONG_SENDER;
}

static void count_transition(const struct trace_cep_state *entry)
{
	tally.transitions++;
}

void fabric_init(void)
{
	fabric = (struct fabric){};
	shim_transmit = transmit;
	shim_probe_cep_send = count_send;
	shim_probe_cep_receive = count_receive;
	shim_probe_cep_drop = count_drop;
	shim_probe_cep_state = count_transition;
}

void fabric_cut(void)
{
	fabric.loss = 100;
	shim_sleep(fabric.jitter_us + USEC_PER_JIFFY);
}

void fabric_mend(void)
{
	fabric_cut();
	fabric = (struct fabric){};
}

/* Among the last few that were sent. */
const struct shim_packet *fabric_find(enum cep_message kind, u32 sender_id)
{
	struct cep_msg msg;

	for (int i = 0; i < CAPTURED_MAX; i++)
		if (cep_decode(&msg, fabric.captured[i].packet.mad) && msg.kind == kind &&
		    msg.sender_id == sender_id)
			return &fabric.captured[i].packet;
	return NULL;
}

void step_fabric(struct input *in)
{
	fabric.loss = one_of(in, 0, 0, 10, 40, 100);
	fabric.repeats = one_of(in, 0, 20, 60);
	fabric.on_ticks = one_in(in, 3);
	fabric.lost_kinds = BIT(below(in, 16));
	fabric.jitter_us = max(fabric.jitter_us, one_of(in, 0, 0, 30, 30 * MS));
}

/* A REQ that the host's last listener would take, and the start of any other message. */
static void compose(struct cep_msg *msg, const struct host *to, const struct shim_packet *packet)
{
	*msg = (struct cep_msg){
		.kind = CEP_MSG_REQ,
		.service_id = to->service_id,
		.guid = SHIM_GUID(to->peer->node.number),
		.sender_id = world.next_qpn,
		.qpn = world.next_qpn,
		.pkey = IB_DEFAULT_PKEY_FULL,
		.mtu = IB_MTU_1024,
		.sender_time = 14,
		.receiver_time = 14,
		.cm_retries = 3,
		.primary = { .slid = packet->slid, .dlid = packet->dlid },
	};
	world.next_qpn++;
	memcpy(msg->primary.sgid, &packet->sgid, sizeof(packet->sgid));
	memcpy(msg->primary.dgid, &packet->dgid, sizeof(packet->dgid));
}

static void change_kind(struct cep_msg *msg, const struct host *to, struct input *in)
{
	const struct cep_path *alternate = &to->peer->paths[1];

	msg->kind = CEP_MSG_REQ + below(in, CEP_MSG_CLASS_PORT_INFO);
	msg->about = below(in, 3);
	msg->reason = one_of(in, 0, 0, CEP_REJ_TIMEOUT, CEP_REJ_STALE, CEP_REJ_BAD_MTU,
			     CEP_REJ_CONSUMER, CEP_REJ_BAD_COMM_ID, CEP_REJ_NO_LISTENER);
	msg->sender_time = one_of(in, 14, 8, 20, CEP_TIME_CODE_MAX);
	msg->qpn = FIRST_QPN + below(in, QPS);
	msg->data_len = 0;
	msg->info_len = 0;
	if (msg->kind != CEP_MSG_LAP)
		return;
	msg->alternate = (struct cep_route){ .slid = alternate->slid, .dlid = alternate->dlid };
	memcpy(msg->alternate.sgid, alternate->sgid, sizeof(alternate->sgid));
	memcpy(msg->alternate.dgid, alternate->dgid, sizeof(alternate->dgid));
}

static void spoil_headers(struct shim_packet *packet, struct input *in)
{
	switch (below(in, 6)) {
	case 0:
		packet->global = !packet->global;
		break;
	case 1:
		packet->vlan = one_of(in, 0, 5, 6);
		break;
	case 2:
		packet->length = 100;
		break;
	case 3:
		packet->dlid += !!packet->dlid;
		break;
	case 4:
		packet->global = true;
		packet->sgid.raw[one_of(in, 0, 15)] = 0xff;
		break;
	default:
		spoil(in, &packet->sgid, offsetof(struct shim_packet, length) - sizeof(packet->mad));
	}
}

/* With one task nothing else happens meanwhile, so what the packet did can be seen. */
static void inject(const struct shim_packet *packet)
{
	struct tally before;
	u64 now;

	if (world.nr_tasks > 1) {
		shim_deliver(packet, 0);
		return;
	}
	shim_settle();
	before = tally;
	now = shim_now;
	shim_deliver(packet, 0);
	shim_settle();
	if (shim_now == now && tally.receives == before.receives + 1 && tally.drops > before.drops)
		check(tally.transitions == before.transitions);
}

void step_forge(struct input *in)
{
	enum { ANSWER, SEQUEL, REPEAT, NEW } how = fabric.nr_captured ? below(in, 4) : NEW;
	u32 back = below(in, clamp(fabric.nr_captured, 1, 8));
	struct capture seen = fabric.captured[(fabric.nr_captured - 1 - back) % CAPTURED_MAX];
	struct host *to = how == NEW ? pick_host(in) : how == ANSWER ? seen.sender : seen.sender->peer;
	struct shim_packet packet = shim_node_packet(&to->peer->node, &to->node);
	struct cep_msg msg, old = {};

	cep_decode(&old, seen.packet.mad);
	compose(&msg, to, &packet);
	if (how == ANSWER) {
		msg.sender_id = old.receiver_id ?: msg.sender_id;
		msg.receiver_id = old.sender_id;
		msg.service_id = old.service_id;
	} else if (how == SEQUEL) {
		msg.sender_id = old.sender_id;
		msg.receiver_id = old.receiver_id;
	}
	if (how != NEW || one_in(in, 4))
		change_kind(&msg, to, in);
	cep_encode(packet.mad, &msg);
	if (msg.kind == CEP_MSG_CLASS_PORT_INFO)
		((struct ib_mad_hdr *)packet.mad)->method = IB_MGMT_METHOD_GET + below(in, 3);
	if (how == REPEAT)
		packet = seen.packet;

	if (one_in(in, 3))
		spoil(in, packet.mad, one_of(in, 80, 128, 168, CEP_MAD_SIZE));
	if (one_in(in, 6))
		spoil_headers(&packet, in);
	inject(&packet);
}
