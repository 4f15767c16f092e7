// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/moduleparam.h>

#include "index.h"
#include "keepalive.h"
#include "port/next_hop.h"
#include "port/tx.h"
#include "protocol/compose.h"
#include "protocol/ip.h"

#define CHOSEN_MAX		64
#define SUSPICIOUS_PROBES	4

static unsigned short keepalive_ports[CHOSEN_MAX];
static int nr_keepalive_ports;
module_param_array(keepalive_ports, ushort, &nr_keepalive_ports, 0644);
MODULE_PARM_DESC(keepalive_ports, "IP ports whose new ib_cm connections get keepalive");

static unsigned long long keepalive_services[CHOSEN_MAX];
static int nr_keepalive_services;
module_param_array(keepalive_services, ullong, &nr_keepalive_services, 0644);
MODULE_PARM_DESC(keepalive_services, "Service IDs whose new ib_cm connections get keepalive");

/* The parameters' lock sleeps, so a connection made during a change gets some of each list. */
static bool is_chosen_by_operator(u64 service_id)
{
	int i;

	for (i = 0; service_id && i < READ_ONCE(nr_keepalive_services); i++)
		if (READ_ONCE(keepalive_services[i]) == service_id)
			return true;
	for (i = 0; i < READ_ONCE(nr_keepalive_ports) && cep_service_has_port(service_id); i++)
		if (READ_ONCE(keepalive_ports[i]) == (service_id & CEP_IP_PORT_MASK))
			return true;
	return false;
}

/* While established, wait.last_sent is when the peer last showed that it has the connection. */
void cep_keepalive_start(struct cep *cep, u64 now)
{
	if (cep->channel->flags & IB_CEP_CHANNEL_IB_CM)
		cep->keepalive_us = is_chosen_by_operator(cep->conn.service_id) ?
				    READ_ONCE(cep_settings.keepalive_us) : 0;
	if (!cep->keepalive_us)
		return;
	cep->conn.wait.last_sent = now;
	cep->conn.wait.timer = now + cep->keepalive_us / 2;
}

static void send_probe(struct cep *cep, bool alternate)
{
	const struct cep_conn *conn = &cep->conn;
	struct cep_dest *dest = alternate ? cep->addr.alternate_dest : cep->addr.dest;
	/* An XRC target outlives its CEP, and an RD QP has many. */
	bool named = conn->terms.transport <= CEP_TRANSPORT_UC;
	struct cep_send_attr attr = {
		.remote_qpn = cep->addr.remote_cm_qpn,
		.pkey = conn->pkey,
		.pkey_index = alternate ? cep->addr.alternate_pkey_index : cep->addr.pkey_index,
		.probe = true,
	};
	struct cep_probe probe;
	struct cep_msg msg = {
		.kind = CEP_MSG_SIDR_REQ,
		.tid = (u64)dest->port->adapter.tid_high << 32 | conn->local_id,
		.sender_id = conn->local_id,
		.service_id = CEP_PROBE_SERVICE,
		.pkey = conn->pkey,
		.data = (const u8 *)&probe,
		.data_len = sizeof(probe),
	};

	cep_probe_write(&probe, dest->port->adapter.guid, named ? conn->terms.local_qpn : 0,
			alternate ? conn->alternate->dgid : conn->path.dgid);
	if (READ_ONCE(dest->liveness.unanswered) > SUSPICIOUS_PROBES)
		cep_dest_suspect(dest);
	cep_send(dest, &msg, &attr);
}

static int check_path(struct cep *cep, struct cep_dest *dest, u64 now,
		      struct cep_keepalive_check *check)
{
	struct cep_port *port = dest->port;
	int err;

	*check = (struct cep_keepalive_check){
		.now = now,
		.timeout_us = cep->keepalive_us,
		.known_at = cep->conn.wait.last_sent,
	};
	spin_lock(&port->lock);
	check->lacks_next_hop = !dest->hop.known;
	check->overloaded = dest->hop.error == EXFULL ||
			    cep_mad_was_overloaded(port, now, cep->keepalive_us / CEP_PROBE_TICKS);
	err = cep_liveness_check(&dest->liveness, check);
	spin_unlock(&port->lock);
	return err;
}

int cep_keepalive_expired(struct cep *cep, u64 now)
{
	struct cep_keepalive_check primary, alternate = { .out_next = U64_MAX };
	int err = check_path(cep, cep->addr.dest, now, &primary);

	/* An idle QP does not migrate, so its peer may be alive on the other path alone. */
	if (cep->conn.has_alternate && err != -ECONNRESET) {
		int other = check_path(cep, cep->addr.alternate_dest, now, &alternate);

		if (other != -EHOSTDOWN)
			err = other;
	}
	if (err == -EHOSTDOWN)
		atomic_inc(&cep->addr.dest->stats.timeouts);
	if (!err && primary.out_probe)
		send_probe(cep, false);
	if (!err && alternate.out_probe)
		send_probe(cep, true);
	cep->conn.wait.timer = min(primary.out_next, alternate.out_next);
	return err;
}

int cep_keepalive_answered(struct cep *cep, const struct cep_packet *packet)
{
	struct cep_dest *dest = cep->addr.dest;
	int err;

	if (cep->conn.has_alternate && !cep_packet_is_from(packet, dest, &cep->conn.path))
		dest = cep->addr.alternate_dest;
	spin_lock(&dest->port->lock);
	err = cep_liveness_answered(&dest->liveness, &packet->msg, cep_now(),
				    &cep->conn.wait.last_sent);
	spin_unlock(&dest->port->lock);
	return err;
}

static void answer(const struct cep_packet *packet, struct cep_dest *dest, bool marked,
		   bool connected)
{
	struct cep_probe_answer data;
	struct cep_msg msg;

	cep_compose_refusal(&msg, &packet->msg, CEP_SIDR_NO_SERVICE);
	if (marked) {
		cep_probe_answer_write(&data, cep_now() - packet->port->served_since, connected);
		msg.data = (const u8 *)&data;
		msg.data_len = sizeof(data);
	}
	cep_send_answer(packet, dest, &msg);
}

/* The connection's own destination has a next hop even if the neighbour table is full. */
bool cep_answer_probe_by_connection(struct cep_packet *packet)
{
	struct cep_remote_qp qp = {};
	struct cep *cep;
	bool found;

	if (!packet->port->roce || !cep_probe_read(&packet->msg, &packet->msg.guid, &qp.qpn))
		return false;
	cep = cep_find_by_remote_qp(packet, qp);
	if (!cep)
		return false;
	spin_lock_irq(&cep->lock);
	found = cep_packet_is_from(packet, cep->addr.dest, &cep->conn.path);
	if (found)
		answer(packet, cep->addr.dest, true, true);
	spin_unlock_irq(&cep->lock);
	cep_put(cep);
	return found;
}

/* The prober may be at a LID, or on a port, that this side has yet to learn of. */
void cep_answer_probe(const struct cep_packet *packet, struct cep_dest *dest)
{
	u64 guid;
	u32 qpn;
	bool marked = cep_probe_read(&packet->msg, &guid, &qpn);

	answer(packet, dest, marked,
	       marked && (!qpn || cep_index_has_remote_qp(guid, qpn)));
}
