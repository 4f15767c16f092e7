// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The way of a packet: out of a port, through the switch, into a port.
 * One worker moves them all, in the order in which they came.
 */
#include <rdma/opa_addr.h>

#include "simhca.h"

enum stage {
	STAGE_SEND,	/* posted on a QP */
	STAGE_SWITCH,	/* on its way to a LID, here or in another guest */
	STAGE_ARRIVE,	/* on its way to a LID in this guest */
	STAGE_DELIVER,	/* past the receiving port's faults */
};

struct transit {
	struct list_head node;
	enum stage stage;
	unsigned int copies;
	unsigned long due;
	struct simhca_send send;
	struct simhca_packet packet;
};

static void drain_inbox(struct work_struct *work);
static void resume_due(struct work_struct *work);

static DEFINE_SPINLOCK(inbox_lock);
static LIST_HEAD(inbox);
static DECLARE_WORK(inbox_work, drain_inbox);

static LIST_HEAD(delayed); /* soonest first */
static size_t delayed_count;
static DECLARE_DELAYED_WORK(delay_work, resume_due);

static void arm_delay_timer(void)
{
	struct transit *first;

	first = list_first_entry_or_null(&delayed, struct transit, node);
	if (first)
		mod_delayed_work(simhca_wq, &delay_work,
				 max_t(long, first->due - jiffies, 0));
}

static void delay(const struct simhca_packet *packet, enum stage stage,
		  const struct simhca_verdict *verdict)
{
	struct transit *t = kzalloc(sizeof(*t), GFP_NOIO | __GFP_NOFAIL);
	struct transit *earlier;

	t->packet = *packet;
	t->stage = stage;
	t->copies = 1 + verdict->repeats;
	t->due = jiffies + msecs_to_jiffies(verdict->delay_ms) + 1;

	list_for_each_entry_reverse(earlier, &delayed, node)
		if (!time_after(earlier->due, t->due))
			break;
	list_add(&t->node, &earlier->node);
	delayed_count++;
	arm_delay_timer();
}

/* Returns how many copies go on now. The delayed resume at @next. */
static unsigned int obey(struct simhca_port *port, enum simhca_dir dir,
			 const struct simhca_packet *packet,
			 const struct simhca_verdict *verdict, enum stage next)
{
	if (verdict->drop || verdict->fail) {
		simhca_log(port, dir, SIMHCA_DROPPED, packet);
		return 0;
	}
	if (verdict->delay_ms) {
		simhca_log(port, dir, SIMHCA_DELAYED, packet);
		delay(packet, next, verdict);
		return 0;
	}
	return 1 + verdict->repeats;
}

/* Both ends must be in the partition, and one of them a full member. */
static int match_pkey(const struct simhca_port *port, u16 pkey)
{
	int i, found = -ENOENT;

	if (!(pkey & ~SIMHCA_PKEY_FULL))
		return -ENOENT;
	for (i = 0; i < SIMHCA_PKEYS; i++) {
		if ((port->pkeys[i] ^ pkey) & ~SIMHCA_PKEY_FULL)
			continue;
		if (port->pkeys[i] & SIMHCA_PKEY_FULL)
			return i;
		if (pkey & SIMHCA_PKEY_FULL)
			found = i;
	}
	return found;
}

/*
 * A completion has 16 bits of source LID. As hfi1 does, pass an extended LID
 * up in a made-up GRH.
 */
static bool make_opa_grh(const struct simhca_port *port,
			 const struct simhca_packet *packet, struct ib_grh *grh)
{
	if (!port->dev->opa || !opa_is_extended_lid(packet->dlid, packet->slid))
		return false;
	grh->hop_limit = 1;
	grh->dgid = port->gids[0];
	grh->sgid = port->gids[0];
	grh->sgid.global.interface_id = OPA_MAKE_ID(be32_to_cpu(packet->slid));
	return true;
}

static enum simhca_fate fill_buffer(struct simhca_port *port,
				    const struct simhca_packet *packet,
				    bool withhold)
{
	int pkey_index = match_pkey(port, be16_to_cpu(packet->pkey));
	struct simhca_qp *qp = port->qp1;
	struct ib_wc wc = {
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(packet->mad) + (port->dev->bare_wc ? 0 : sizeof(packet->grh)),
		.src_qp = !port->dev->bare_wc,
		.slid = be32_to_cpu(packet->slid) & U16_MAX,
		.pkey_index = pkey_index,
		.sl = packet->sl,
		.dlid_path_bits = be32_to_cpu(packet->dlid) &
				  simhca_path_mask(port),
		.port_num = port->num,
	};
	struct ib_mad mad = packet->mad;
	struct simhca_recv recv;
	struct ib_grh *grh;

	if (!port->up)
		return SIMHCA_PORT_DOWN;
	if (pkey_index < 0)
		return SIMHCA_BAD_PKEY;
	if (packet->has_grh ? !simhca_port_has_gid(port, &packet->grh.dgid) :
			      port->dev->grh_required)
		return SIMHCA_BAD_GID;
	if (!qp || be32_to_cpu(packet->dest_qp) != 1 ||
	    be32_to_cpu(packet->qkey) != IB_QP1_QKEY)
		return SIMHCA_BAD_QP;
	if (!simhca_map_received(port->dev, &mad))
		return SIMHCA_DROPPED;
	if (!kfifo_out_spinlocked(&qp->recvs, &recv, 1, &qp->lock))
		return SIMHCA_NO_BUFFER;

	grh = recv.buf;
	*grh = packet->grh;
	if (packet->has_grh || make_opa_grh(port, packet, grh))
		wc.wc_flags = IB_WC_GRH;
	else /* These bytes are undefined: expose whoever trusts them. */
		memset(grh, 0xa5, sizeof(*grh));
	memcpy(grh + 1, &mad, sizeof(mad));

	wc.wr_id = recv.wr_id;
	wc.qp = &qp->ib;
	simhca_complete(qp->ib.recv_cq, &wc, withhold);
	return SIMHCA_RECEIVED;
}

static void deliver(struct simhca_port *port,
		    const struct simhca_packet *packet, bool withhold)
{
	simhca_log(port, SIMHCA_RX, fill_buffer(port, packet, withhold), packet);
}

static void receive(struct simhca_port *port,
		    const struct simhca_packet *packet)
{
	struct simhca_verdict verdict = simhca_judge(port, SIMHCA_RX, packet);
	unsigned int n = obey(port, SIMHCA_RX, packet, &verdict, STAGE_DELIVER);

	while (n--)
		deliver(port, packet, verdict.withhold);
}

static void route(const struct simhca_packet *packet, enum stage stage)
{
	struct simhca_port *port = simhca_port_by_lid(be32_to_cpu(packet->dlid));

	if (stage == STAGE_SWITCH && simhca_sa_receive(packet))
		return;
	if (port && stage == STAGE_DELIVER)
		deliver(port, packet, false);
	else if (port)
		receive(port, packet);
	else if (stage == STAGE_SWITCH)
		simhca_wire_send(packet);
}

static void transmit(const struct simhca_send *send,
		     struct simhca_packet *packet)
{
	struct ib_qp *qp = &send->qp->ib;
	struct simhca_port *port = simhca_port(qp->device, qp->port);
	struct ib_wc wc = { .wr_id = send->wr_id, .opcode = IB_WC_SEND, .qp = qp };
	struct simhca_verdict verdict;
	unsigned int copies = 0;

	packet->slid = cpu_to_be32(port->lid |
				   (send->path_bits & simhca_path_mask(port)));
	packet->pkey = cpu_to_be16(port->pkeys[send->pkey_index]);
	/* As in hfi1's 16B packets, extended LIDs take the place of the GRH. */
	if (port->dev->opa && opa_is_extended_lid(packet->dlid, packet->slid))
		packet->has_grh = false;
	if (packet->has_grh)
		packet->grh.sgid = port->gids[send->sgid_index];

	verdict = simhca_judge(port, SIMHCA_TX, packet);
	verdict.drop |= !simhca_map_sent(port->dev, &packet->mad);
	if (port->up)
		copies = obey(port, SIMHCA_TX, packet, &verdict, STAGE_SWITCH);
	else
		simhca_log(port, SIMHCA_TX, SIMHCA_PORT_DOWN, packet);

	wc.status = verdict.fail ? IB_WC_GENERAL_ERR : IB_WC_SUCCESS;
	simhca_complete(qp->send_cq, &wc, verdict.withhold);
	while (copies--) {
		simhca_log(port, SIMHCA_TX, SIMHCA_SENT, packet);
		route(packet, STAGE_SWITCH);
	}
}

static void advance(struct transit *t)
{
	lockdep_assert_held(&simhca_lock);
	list_del(&t->node);
	if (t->stage == STAGE_SEND)
		transmit(&t->send, &t->packet);
	else
		while (t->copies--)
			route(&t->packet, t->stage);
	kfree(t);
}

static void drain_inbox(struct work_struct *work)
{
	struct transit *t, *next;
	LIST_HEAD(batch);

	spin_lock_irq(&inbox_lock);
	list_splice_init(&inbox, &batch);
	spin_unlock_irq(&inbox_lock);

	list_for_each_entry_safe(t, next, &batch, node) {
		mutex_lock(&simhca_lock);
		advance(t);
		mutex_unlock(&simhca_lock);
		cond_resched();
	}
}

static void resume(bool all)
{
	struct transit *t, *next;
	LIST_HEAD(batch);

	/* Set them aside first: on its way, a packet may be delayed again. */
	list_for_each_entry_safe(t, next, &delayed, node) {
		if (!all && time_after(t->due, jiffies))
			break;
		list_move_tail(&t->node, &batch);
		delayed_count--;
	}
	list_for_each_entry_safe(t, next, &batch, node)
		advance(t);
	arm_delay_timer();
}

static void resume_due(struct work_struct *work)
{
	mutex_lock(&simhca_lock);
	resume(false);
	mutex_unlock(&simhca_lock);
}

static int enqueue(const struct simhca_packet *packet,
		   const struct simhca_send *send, enum stage stage)
{
	struct transit *t = kzalloc(sizeof(*t), GFP_ATOMIC);
	unsigned long flags;

	if (!t)
		return -ENOMEM;
	t->packet = *packet;
	t->stage = stage;
	t->copies = 1;
	if (send)
		t->send = *send;

	spin_lock_irqsave(&inbox_lock, flags);
	list_add_tail(&t->node, &inbox);
	spin_unlock_irqrestore(&inbox_lock, flags);
	queue_work(simhca_wq, &inbox_work);
	return 0;
}

/* Without @send, the packet comes from the wire or the SA. Any context. */
int simhca_fabric_enqueue(const struct simhca_packet *packet,
			  const struct simhca_send *send)
{
	return enqueue(packet, send, send ? STAGE_SEND : STAGE_ARRIVE);
}

/* Waits until all that was enqueued before has been moved. */
void simhca_fabric_flush(void)
{
	flush_work(&inbox_work);
}

int simhca_cmd_inject(struct args *args)
{
	struct simhca_packet packet = {
		.dest_qp = cpu_to_be32(1),
		.qkey = cpu_to_be32(IB_QP1_QKEY),
		.grh.hop_limit = 1,
	};
	u16 pkey = args_num(args, "pkey", IB_DEFAULT_PKEY_FULL, U16_MAX);
	u32 slid = args_num(args, "slid", 0, U32_MAX);
	u32 dlid = args_num(args, "dlid", 0, U32_MAX);

	packet.pkey = cpu_to_be16(pkey);
	packet.slid = cpu_to_be32(slid);
	packet.dlid = cpu_to_be32(dlid);
	packet.sl = args_num(args, "sl", 0, 15);
	packet.has_grh = args_gid(args, "dgid", &packet.grh.dgid);
	args_gid(args, "sgid", &packet.grh.sgid);
	args_hex(args, "mad", &packet.mad, sizeof(packet.mad));
	args_require(args, "dlid");
	args_require(args, "mad");
	return args_end(args) ?: enqueue(&packet, NULL, STAGE_SWITCH);
}

int simhca_cmd_release(struct args *args)
{
	if (args_end(args))
		return -EINVAL;
	mutex_lock(&simhca_lock);
	simhca_release_completions(NULL);
	resume(true);
	mutex_unlock(&simhca_lock);
	return 0;
}

void simhca_fabric_show(struct seq_file *m)
{
	seq_printf(m, "held completions=%zu packets=%zu\n",
		   simhca_withheld_completions(), delayed_count);
}

/* With no port and no wire left, whatever is still under way goes nowhere. */
void simhca_fabric_exit(void)
{
	mutex_lock(&simhca_lock);
	resume(true);
	mutex_unlock(&simhca_lock);
	cancel_delayed_work_sync(&delay_work);
}
