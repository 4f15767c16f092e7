// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A server for any number of clients, driven by callbacks. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "link.h"

struct session {
	struct cep_callback callback;	/* first, so that the callback leads to the session */
	struct link link;
};

static void on_session_event(struct cep_channel *channel, struct cep_callback *callback,
			     const struct cep_event *event)
{
	struct session *session = (struct session *)callback;

	if (event->type == CEP_EVENT_ESTABLISHED) {
		link_print_received(&session->link);
		link_send(&session->link, "hello from the server", NULL);
		return;
	}

	/* Anything else is the end. Destroying tells the peer, and no callback follows. */
	fprintf(stderr, "session ends with %s\n", cep_event_name(event->type));
	cep_destroy(channel, event->cep);
	link_close(&session->link);
	free(session);
}

static void on_request(struct cep_channel *channel,
		       struct cep_callback *callback __attribute__((unused)),
		       const struct cep_event *event)
{
	struct session *session = malloc(sizeof(*session));
	struct cep_conn_param offer = {};

	if (!session)
		err(1, "malloc");
	session->callback.handler = on_session_event;
	link_open(&session->link, event->local.device, IBV_QPT_RC);
	check(cep_set_context(channel, event->cep, &session->callback), "cep_set_context");
	check(cep_qp_ready(session->link.qp, event), "cep_qp_ready");
	link_post_receive(&session->link);

	offer.qpn = session->link.qp->qp_num;
	/* If the client has given up meanwhile, this fails and the session gets an event. */
	cep_accept(channel, event->cep, &offer, NULL, 0);
}

int main(int argc, char **argv)
{
	struct cep_callback requests = { on_request };
	struct cep_listen_param service = {};
	struct cep_channel *channel;
	uint32_t listener;

	if (argc != 2)
		errx(2, "usage: callbacks SERVICE");
	check(cep_addr_parse(&service.local, NULL, argv[1]), argv[1]);
	check(cep_open(&channel, 0), "cep_open");
	check(cep_create(channel, &requests, &listener), "cep_create");
	check(cep_listen(channel, listener, &service), "cep_listen");
	fputs("listening\n", stderr);

	for (;;)
		check(cep_dispatch(channel, CEP_FOREVER), "cep_dispatch");
}
