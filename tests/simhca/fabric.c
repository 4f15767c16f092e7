// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The way of a packet out of a port and into one, past the faults of both, and
 * the worker that serves QPs and moves packets in the order in which they came.
 */
#include "verbs.h"

static void run(struct work_struct *work);
static void resume_due(struct work_struct *work);

static DEFINE_SPINLOCK(inbox_lock);
static LIST_HEAD(scheduled_qps);
static LIST_HEAD(qps_of_this_round);
static DECLARE_WORK(round_work, run);

/* These are under simhca_lock. */
static LIST_HEAD(packets);
static LIST_HEAD(delayed); /* soonest first */
static size_t delayed_count;
static DECLARE_DELAYED_WORK(delay_work, resume_due);

static void arm_delay_timer(void)
{
	struct simhca_packet *first;

	first = list_first_entry_or_null(&delayed, struct simhca_packet, node);
	if (first)
		mod_delayed_work(simhca_wq, &delay_work, max_t(long, first->due - jiffies, 0));
}

static void delay(const struct simhca_packet *packet, enum simhca_stage stage,
		  struct simhca_port *port, const struct simhca_verdict *verdict)
{
	struct simhca_packet *earlier, *held = simhca_packet_clone(packet);

	if (!held)
		return;
	held->stage = stage;
	held->port = stage == SIMHCA_STAGE_ROUTE ? NULL : port;
	held->copies = 1 + verdict->repeats;
	held->due = jiffies + msecs_to_jiffies(verdict->delay_ms) + 1;

	list_for_each_entry_reverse(earlier, &delayed, node)
		if (!time_after(earlier->due, held->due))
			break;
	list_add(&held->node, &earlier->node);
	delayed_count++;
	arm_delay_timer();
}

/* Returns how many copies go on now. The delayed resume at @next. */
static unsigned int obey(struct simhca_port *port, enum simhca_dir dir,
			 const struct simhca_packet *packet,
			 const struct simhca_verdict *verdict, enum simhca_stage next)
{
	if (verdict->drop || verdict->fail) {
		simhca_log(port, dir, SIMHCA_DROPPED, packet);
		return 0;
	}
	if (verdict->delay_ms) {
		simhca_log(port, dir, SIMHCA_DELAYED, packet);
		delay(packet, next, port, verdict);
		return 0;
	}
	return 1 + verdict->repeats;
}

/* Full membership is preferred. */
static int match_pkey(const struct simhca_port *port, u16 pkey)
{
	int i, found = -ENOENT;

	for (i = 0; i < SIMHCA_PKEYS; i++) {
		if (!simhca_pkeys_match(port->pkeys[i], pkey))
			continue;
		if (port->pkeys[i] & SIMHCA_PKEY_FULL)
			return i;
		found = i;
	}
	return found;
}

static bool grh_is_acceptable(const struct simhca_port *port, const struct simhca_headers *hdr)
{
	if (!(hdr->flags & SIMHCA_GRH))
		return !hdr->dest_qp || !port->dev->grh_required;
	return hdr->dest_qp == IB_MULTICAST_QPN || simhca_port_has_gid(port, &hdr->grh.dgid);
}

static enum simhca_fate admit(struct simhca_port *port, const struct simhca_packet *packet,
			      bool withhold)
{
	int pkey_index = simhca_is_smp(packet) ? 0 : match_pkey(port, packet->hdr.pkey);

	if (!simhca_port_carries(port, SIMHCA_RX, packet))
		return SIMHCA_PORT_DOWN;
	if (pkey_index < 0)
		return SIMHCA_BAD_PKEY;
	if (!grh_is_acceptable(port, &packet->hdr))
		return SIMHCA_BAD_GID;
	if (packet->hdr.opcode == SIMHCA_DATAGRAM)
		return simhca_ud_receive(port, packet, pkey_index, withhold);
	return simhca_rc_receive(port, packet);
}

static void deliver(struct simhca_port *port, const struct simhca_packet *packet, bool withhold)
{
	simhca_log(port, SIMHCA_RX, admit(port, packet, withhold), packet);
}

void simhca_receive(struct simhca_port *port, const struct simhca_packet *packet)
{
	struct simhca_verdict verdict = simhca_judge(port, SIMHCA_RX, packet);
	unsigned int n = obey(port, SIMHCA_RX, packet, &verdict, SIMHCA_STAGE_DELIVER);

	while (n--)
		deliver(port, packet, verdict.withhold);
}

/* Static ports need no switch: each guest keeps what is for one of its LIDs. */
void simhca_route(const struct simhca_packet *packet, enum simhca_stage stage)
{
	struct simhca_port *port = simhca_static_port_by_lid(packet->hdr.dlid);

	if (stage == SIMHCA_STAGE_ROUTE && simhca_sa_receive(packet))
		return;
	if (port)
		simhca_receive(port, packet);
	else if (stage == SIMHCA_STAGE_ROUTE)
		simhca_wire_send(packet, NULL);
}

/* An adapter loops back what is for its own LID, and a copy of each multicast. */
static void leave_by_cable(struct simhca_port *port, const struct simhca_packet *packet)
{
	bool own = simhca_port_has_lid(port, packet->hdr.dlid);

	if (own || packet->hdr.dest_qp == IB_MULTICAST_QPN)
		simhca_receive(port, packet);
	if (!own && port->peer)
		simhca_switch_receive(port->peer, packet);
}

static void move(struct simhca_packet *packet, enum simhca_stage stage, struct simhca_port *port)
{
	switch (stage) {
	case SIMHCA_STAGE_SEND:
		simhca_transmit(port, packet);
		break;
	case SIMHCA_STAGE_CABLE:
		leave_by_cable(port, packet);
		break;
	case SIMHCA_STAGE_ROUTE:
	case SIMHCA_STAGE_ARRIVE:
		simhca_route(packet, stage);
		break;
	case SIMHCA_STAGE_DELIVER:
		deliver(port, packet, false);
		break;
	}
}

/* The packet stays the caller's. */
struct simhca_verdict simhca_transmit(struct simhca_port *port, struct simhca_packet *packet)
{
	enum simhca_stage next = port->dev->managed ? SIMHCA_STAGE_CABLE : SIMHCA_STAGE_ROUTE;
	struct simhca_verdict verdict = simhca_judge(port, SIMHCA_TX, packet);
	struct ib_mad *mad = simhca_mad(packet);
	unsigned int copies = 0;

	verdict.drop |= mad && !simhca_map_sent(port->dev, mad);
	if (simhca_port_carries(port, SIMHCA_TX, packet))
		copies = obey(port, SIMHCA_TX, packet, &verdict, next);
	else
		simhca_log(port, SIMHCA_TX, SIMHCA_PORT_DOWN, packet);

	while (copies--) {
		simhca_log(port, SIMHCA_TX, SIMHCA_SENT, packet);
		move(packet, next, port);
	}
	return verdict;
}

static void advance_all(struct list_head *batch)
{
	struct simhca_packet *packet, *next;

	list_for_each_entry_safe(packet, next, batch, node) {
		while (packet->copies--)
			move(packet, packet->stage, packet->port);
		kfree(packet);
		cond_resched();
	}
}

/* Takes over the packet. Going through the worker keeps an answer from re-entering its QP. */
void simhca_enqueue(struct simhca_packet *packet, enum simhca_stage stage,
		    struct simhca_port *port)
{
	lockdep_assert_held(&simhca_lock);
	packet->stage = stage;
	packet->port = port;
	packet->copies = 1;
	list_add_tail(&packet->node, &packets);
	queue_work(simhca_wq, &round_work);
}

/* Any context. */
void simhca_schedule(struct simhca_qp *qp)
{
	unsigned long flags;

	spin_lock_irqsave(&inbox_lock, flags);
	if (list_empty(&qp->scheduled))
		list_add_tail(&qp->scheduled, &scheduled_qps);
	spin_unlock_irqrestore(&inbox_lock, flags);
	queue_work(simhca_wq, &round_work);
}

void simhca_unschedule(struct simhca_qp *qp)
{
	spin_lock_irq(&inbox_lock);
	list_del_init(&qp->scheduled);
	spin_unlock_irq(&inbox_lock);
}

static struct simhca_qp *take_qp(void)
{
	struct simhca_qp *qp;

	spin_lock_irq(&inbox_lock);
	qp = list_first_entry_or_null(&qps_of_this_round, struct simhca_qp, scheduled);
	if (qp)
		list_del_init(&qp->scheduled);
	spin_unlock_irq(&inbox_lock);
	return qp;
}

/* What a round causes waits for the next, so that timers and the wire get their turn. */
static void run(struct work_struct *work)
{
	struct simhca_qp *qp;

	spin_lock_irq(&inbox_lock);
	list_splice_init(&scheduled_qps, &qps_of_this_round);
	spin_unlock_irq(&inbox_lock);

	do {
		LIST_HEAD(batch);

		mutex_lock(&simhca_lock);
		qp = take_qp();
		if (qp)
			simhca_qp_serve(qp);
		list_splice_init(&packets, &batch);
		advance_all(&batch);
		mutex_unlock(&simhca_lock);
		cond_resched();
	} while (qp);
}

static void resume(bool all)
{
	struct simhca_packet *packet, *next;
	LIST_HEAD(batch);

	/* Set them aside first: on its way, a packet may be delayed again. */
	list_for_each_entry_safe(packet, next, &delayed, node) {
		if (!all && time_after(packet->due, jiffies))
			break;
		list_move_tail(&packet->node, &batch);
		delayed_count--;
	}
	advance_all(&batch);
	arm_delay_timer();
}

static void resume_due(struct work_struct *work)
{
	mutex_lock(&simhca_lock);
	resume(false);
	mutex_unlock(&simhca_lock);
}

/* Returns how many went. */
static size_t forget(struct list_head *list, const struct simhca_dev *dev)
{
	struct simhca_packet *packet, *next;
	size_t count = 0;

	list_for_each_entry_safe(packet, next, list, node) {
		if (!dev || (packet->port && packet->port->dev == dev)) {
			list_del(&packet->node);
			kfree(packet);
			count++;
		}
	}
	return count;
}

/* Those that wait at a device's ports, or all if @dev is NULL. */
void simhca_forget_packets(const struct simhca_dev *dev)
{
	forget(&packets, dev);
	delayed_count -= forget(&delayed, dev);
}

int simhca_cmd_inject(struct args *args)
{
	struct simhca_packet *packet = simhca_packet_alloc(sizeof(struct ib_mad));
	struct simhca_headers *hdr;

	if (!packet)
		return -ENOMEM;
	hdr = &packet->hdr;
	hdr->src_qp = 1;
	hdr->dest_qp = 1;
	hdr->qkey = IB_QP1_QKEY;
	hdr->pkey = args_num(args, "pkey", IB_DEFAULT_PKEY_FULL, U16_MAX);
	hdr->slid = args_num(args, "slid", 0, U32_MAX);
	hdr->dlid = args_num(args, "dlid", 0, U32_MAX);
	hdr->sl = args_num(args, "sl", 0, 15);
	hdr->grh.hop_limit = 1;
	if (args_gid(args, "dgid", &hdr->grh.dgid))
		hdr->flags = SIMHCA_GRH;
	args_gid(args, "sgid", &hdr->grh.sgid);
	memset(packet->payload, 0, hdr->length);
	args_hex(args, "mad", packet->payload, hdr->length);
	args_require(args, "dlid");
	args_require(args, "mad");
	if (args_end(args)) {
		kfree(packet);
		return -EINVAL;
	}

	mutex_lock(&simhca_lock);
	simhca_enqueue(packet, SIMHCA_STAGE_ROUTE, NULL);
	mutex_unlock(&simhca_lock);
	return 0;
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
	simhca_forget_packets(NULL);
	mutex_unlock(&simhca_lock);
	cancel_delayed_work_sync(&delay_work);
}
