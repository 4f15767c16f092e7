// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The "ud" method: the handshake over a UD QP on each port, with no kernel CM. */
#include <endian.h>

#include "base/datagram.h"
#include "base/error.h"
#include "method/builtin.h"
#include "method/handshake.h"

#define SEND_BUFFERS 256
/* A port that stands by may never be used, and pins so much less memory. */
#define STANDBY_DIVISOR 8

_Static_assert(HANDSHAKE_MESSAGE_MAX <= DATAGRAM_MAX, "a message must fit a datagram");

struct ud {
	struct handshake handshake;
	unsigned int receives;
	struct datagram_qp *qps[CEP_JOB_PORTS_MAX];
};

/* A message that cannot leave counts as lost, and is repeated like one. */
static void ud_transmit(struct handshake *handshake, const struct cep_job_port *from,
			const struct endpoint *to, uint8_t sl, const void *message, size_t len)
{
	struct datagram_qp *qp = ((struct ud *)handshake)->qps[from->index];
	struct ibv_ah_attr path;
	__be32 qpn;

	if (!qp || to->address_len != sizeof(qpn))
		return;
	memcpy(&qpn, to->address, sizeof(qpn));
	cep_job_port_path(from, &to->gid, to->lid, sl, &path);
	datagram_send(qp, &path, be32toh(qpn), message, len);
}

static void ud_receive(void *arg, const void *message, size_t len)
{
	handshake_receive(arg, message, len);
}

static int ud_query(void *state, const struct cep_job_port *port, void *address)
{
	unsigned int divisor = port->flags & CEP_JOB_PORT_STANDBY ? STANDBY_DIVISOR : 1;
	struct ud *ud = state;
	struct datagram_qp *qp = datagram_open(&(struct datagram_attr){
		.port = port, .sends = SEND_BUFFERS / divisor, .receives = ud->receives / divisor,
		.receive = ud_receive, .arg = &ud->handshake,
	});
	__be32 qpn;

	if (!qp)
		return fail_pinning("cannot set up a UD QP with ud_buffers=%u on %s", ud->receives,
				    ibv_get_device_name(port->context->device));
	ud->qps[port->index] = qp;
	qpn = htobe32(datagram_qpn(qp));
	return cep_job_host_watch(ud->handshake.host, datagram_fd(qp), datagram_readable, qp) ?:
	       handshake_add_port(&ud->handshake, port, &qpn, sizeof(qpn), address);
}

static int ud_open(void *context, struct cep_job_host *host, void **state)
{
	struct ud *ud = calloc(1, sizeof(*ud));

	if (!ud)
		return no_memory();
	handshake_init(&ud->handshake, host);
	ud->handshake.transmit = ud_transmit;
	ud->receives = *(const int *)context;
	*state = ud;
	return 0;
}

static void ud_close(void *state)
{
	struct ud *ud = state;

	handshake_free(&ud->handshake);
	for (int i = 0; i < CEP_JOB_PORTS_MAX; i++)
		datagram_close(ud->qps[i]);
	free(ud);
}

const struct cep_job_method ud_method = {
	.size = sizeof(ud_method), .index = METHOD_UD, .priority = 40, .name = "ud",
	.open = ud_open, .query = ud_query, .close = ud_close,
	.connect = handshake_connect, .notify = handshake_notify, .release = handshake_release,
	.flags = CEP_JOB_METHOD_IN_BAND,
};
