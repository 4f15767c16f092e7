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

static void send_probe(struct cep *cep, u8 unanswered)
{
	const struct cep_conn *conn = &cep->conn;
	/* An idle QP does not migrate, so its peer may be alive on the other path alone. */
	bool alternate = conn->has_alternate && !(unanswered & 1);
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

	cep_probe_write(&probe, dest->port->adapter.guid, named ? conn->terms.local_qpn : 0);
	if (unanswered > SUSPICIOUS_PROBES)
		cep_dest_suspect(dest);
	cep_send(dest, &msg, &attr);
}

int cep_keepalive_expired(struct cep *cep, u64 now)
{
	struct cep_keepalive_check check = {
		.now = now,
		.timeout_us = cep->keepalive_us,
		.known_at = cep->conn.wait.last_sent,
	};
	struct cep_dest *dest = cep->addr.dest;
	struct cep_port *port = dest->port;
	u8 unanswered;
	int err;

	spin_lock(&port->lock);
	check.overloaded = dest->hop.error == EXFULL ||
			   cep_mad_was_overloaded(port, now, cep->keepalive_us / CEP_PROBE_TICKS);
	err = cep_liveness_check(&dest->liveness, &check);
	unanswered = dest->liveness.unanswered;
	spin_unlock(&port->lock);

	if (err == -EHOSTDOWN)
		atomic_inc(&dest->stats.timeouts);
	if (check.out_probe)
		send_probe(cep, unanswered);
	cep->conn.wait.timer = check.out_next;
	return err;
}

int cep_keepalive_answered(struct cep *cep, const struct cep_msg *msg)
{
	struct cep_dest *dest = cep->addr.dest;
	int err;

	spin_lock(&dest->port->lock);
	err = cep_liveness_answered(&dest->liveness, msg, cep_now(), &cep->conn.wait.last_sent);
	spin_unlock(&dest->port->lock);
	return err;
}

void cep_answer_probe(const struct cep_packet *packet, struct cep_dest *dest)
{
	struct cep_probe_answer answer;
	struct cep_msg msg;
	u64 guid;
	u32 qpn;

	cep_compose_refusal(&msg, &packet->msg, CEP_SIDR_NO_SERVICE);
	if (cep_probe_read(&packet->msg, &guid, &qpn)) {
		cep_probe_answer_write(&answer, cep_now() - packet->port->served_since,
				       !qpn || cep_index_has_remote_qp(guid, qpn));
		msg.data = (const u8 *)&answer;
		msg.data_len = sizeof(answer);
	}
	cep_send_answer(packet, dest, &msg);
}
