// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Serves one client: prints its line, answers, and waits for it to leave. */
#include <err.h>
#include <stdio.h>

#include "link.h"

/* Returns false for a client that leaves early, as a probe or a killed program does. */
static bool serve(struct cep_channel *channel, struct cep_event *event, struct link *link)
{
	struct cep_conn_param offer = { .qpn = link->qp->qp_num };
	uint32_t cep = event->cep;

	if (event->qp.transport != CEP_TRANSPORT_RC || cep_qp_ready_accept(link->qp, event, &offer))
		return false;
	link_post_receive(link);
	if (!succeeded(cep_accept_wait(channel, cep, &offer, NULL, 0, event), event) ||
	    !link_wait(link, channel, cep))
		return false;
	link_send(link, "hello from the server", NULL);
	if (!link_wait(link, channel, cep))
		return false;

	/* The client asks to disconnect, and the same call answers. */
	next_event(channel, cep, event);
	return succeeded(event->status ?: cep_disconnect_wait(channel, cep, NULL, 0, event), event);
}

int main(int argc, char **argv)
{
	struct cep_listen_param service = {};
	struct cep_channel *channel;
	struct cep_event event;
	uint32_t listener;
	struct link link;
	bool served;

	if (argc != 2)
		errx(2, "usage: server SERVICE");
	check(cep_addr_parse(&service.local, NULL, argv[1]), argv[1]);
	check(cep_open(&channel, 0), "cep_open");
	check(cep_create(channel, NULL, &listener), "cep_create");
	check(cep_listen(channel, listener, &service), "cep_listen");
	fputs("listening\n", stderr);

	do {
		/* A request comes with a CEP of its own, and with all that the QP needs. */
		next_event(channel, listener, &event);
		link_open(&link, event.local.device, IBV_QPT_RC);
		served = serve(channel, &event, &link);
		cep_destroy(channel, event.cep);
		link_close(&link);
	} while (!served);
	cep_close(channel);
	return 0;
}
