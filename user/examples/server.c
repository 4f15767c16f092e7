// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Serves one client: prints its line, answers, and waits for it to leave. */
#include <err.h>
#include <stdio.h>

#include "link.h"

int main(int argc, char **argv)
{
	struct cep_listen_param service = {};
	struct cep_conn_param offer = {};
	struct cep_channel *channel;
	struct cep_event event;
	uint32_t listener, cep;
	struct link link;

	if (argc != 2)
		errx(2, "usage: server SERVICE");
	check(cep_addr_parse(&service.local, NULL, argv[1]), argv[1]);
	check(cep_open(&channel, 0), "cep_open");
	check(cep_create(channel, NULL, &listener), "cep_create");
	check(cep_listen(channel, listener, &service), "cep_listen");
	fputs("listening\n", stderr);

	/* A request comes with a CEP of its own, and with all that the QP needs. */
	check(cep_wait(channel, &listener, 1, &event, 1, CEP_FOREVER), "cep_wait");
	cep = event.cep;
	link_open(&link, event.local.device, IBV_QPT_RC);
	check(cep_qp_ready(link.qp, &event), "cep_qp_ready");
	link_post_receive(&link);
	offer.qpn = link.qp->qp_num;
	check_event(cep_accept_wait(channel, cep, &offer, NULL, 0, &event), &event);

	link_print_received(&link);
	link_send(&link, "hello from the server", NULL);

	/* The client asks to disconnect, and the same call answers. */
	check(cep_wait(channel, &cep, 1, &event, 1, CEP_FOREVER), "cep_wait");
	check_event(event.status ?: cep_disconnect_wait(channel, cep, NULL, 0, &event), &event);
	link_close(&link);
	cep_close(channel);
	return 0;
}
