// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Run on two hosts, in either order, each naming the other. One connection results. */
#include <err.h>
#include <stdio.h>

#include "link.h"

int main(int argc, char **argv)
{
	struct cep_conn_param offer = { .flags = CEP_CONN_PEER_TO_PEER };
	struct cep_resolve_param where = {};
	struct cep_channel *channel;
	struct cep_event event;
	struct link link;
	uint32_t cep;

	if (argc != 3)
		errx(2, "usage: peer HOST SERVICE");
	check(cep_addr_parse(&where.remote, argv[1], argv[2]), argv[1]);
	check(cep_open(&channel, 0), "cep_open");
	check(cep_create(channel, NULL, &cep), "cep_create");
	check_event(cep_resolve_wait(channel, cep, &where, &event), &event);
	link_open(&link, event.local.device, IBV_QPT_RC);

	offer.qpn = link.qp->qp_num;
	check_event(cep_connect_wait(channel, cep, &offer, NULL, 0, &event), &event);
	check(cep_qp_ready(link.qp, &event), "cep_qp_ready");
	link_post_receive(&link);

	/* The CM has chosen the roles. */
	if (event.type == CEP_EVENT_REQUEST) {
		offer.flags = 0;
		check_event(cep_accept_wait(channel, cep, &offer, NULL, 0, &event), &event);
		link_send(&link, "hello from the passive peer", NULL);
	} else {
		check_event(cep_confirm_wait(channel, cep, NULL, 0, &event), &event);
		if (!link_wait(&link, channel, cep))
			return 1;
		link_send(&link, "hello from the active peer", NULL);
	}
	if (!link_wait(&link, channel, cep))
		return 1;

	/* Both may ask at once. */
	check_event(cep_disconnect_wait(channel, cep, NULL, 0, &event), &event);
	link_close(&link);
	cep_close(channel);
	return 0;
}
