// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connects, sends a line, prints the answer and disconnects. */
#include <err.h>

#include "link.h"

int main(int argc, char **argv)
{
	struct cep_resolve_param where = {};
	struct cep_conn_param offer = {};
	struct cep_channel *channel;
	struct cep_event event;
	struct link link;
	uint32_t cep;

	if (argc != 3)
		errx(2, "usage: client HOST SERVICE");
	check(cep_addr_parse(&where.remote, argv[1], argv[2]), argv[1]);
	check(cep_open(&channel, 0), "cep_open");
	check(cep_create(channel, NULL, &cep), "cep_create");

	/* The route decides which device the QP belongs on. */
	check_event(cep_resolve_wait(channel, cep, &where, &event), &event);
	link_open(&link, event.local.device, IBV_QPT_RC);

	/* The reply has all that the QP needs. */
	offer.qpn = link.qp->qp_num;
	check_event(cep_connect_wait(channel, cep, &offer, NULL, 0, &event), &event);
	check(cep_qp_ready(link.qp, &event), "cep_qp_ready");
	link_post_receive(&link);
	check_event(cep_confirm_wait(channel, cep, NULL, 0, &event), &event);

	link_send(&link, "hello from the client", NULL);
	if (!link_wait(&link, channel, cep))
		return 1;

	check_event(cep_disconnect_wait(channel, cep, NULL, 0, &event), &event);
	link_close(&link);
	cep_close(channel);
	return 0;
}
