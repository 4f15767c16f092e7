// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds a datagram service's QP by its service ID, and sends it a line. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "link.h"

static void respond(struct cep_channel *channel, const struct cep_event *query,
		    const struct link *link)
{
	struct cep_answer_param answer = { .qpn = link->qp->qp_num, .qkey = LINK_QKEY };

	/* Destroying refuses a query that is still unanswered. One that has expired is no loss. */
	if (query->local.device == cep_device_id(link->qp->context->device))
		cep_sidr_respond(channel, query->cep, &answer, NULL, 0);
	cep_destroy(channel, query->cep);
}

static void serve(struct cep_channel *channel, uint32_t listener, const char *service)
{
	struct cep_listen_param param = {};
	struct cep_event event;
	struct link link;

	check(cep_addr_parse(&param.local, NULL, service), service);
	check(cep_sidr_register(channel, listener, &param), "cep_sidr_register");
	fputs("listening\n", stderr);

	/* With a QP made in advance, CEP_LISTEN_SIDR_ANSWER would leave this to the kernel. */
	next_event(channel, listener, &event);
	link_open(&link, event.local.device, IBV_QPT_UD);
	link_ready_datagrams(&link, &event.path);
	link_post_receive(&link);
	respond(channel, &event, &link);

	/* Whoever asked may never send, so go on answering. */
	while (link_poll(&link) > 0) {
		if (cep_wait(channel, &listener, 1, &event, 1, 0) == 1)
			respond(channel, &event, &link);
		else
			link_nap(&link);
	}
	link_close(&link);
}

static void ask(struct cep_channel *channel, uint32_t cep, const char *service, const char *host)
{
	struct cep_resolve_param where = {};
	struct cep_event event;
	struct link link;

	check(cep_addr_parse(&where.remote, host, service), host);
	check_event(cep_resolve_wait(channel, cep, &where, &event), &event);
	check_event(cep_sidr_query_wait(channel, cep, NULL, NULL, 0, &event), &event);

	link_open(&link, event.local.device, IBV_QPT_UD);
	link_ready_datagrams(&link, &event.path);
	link_send(&link, "hello by datagram", &event);
	if (!link_wait(&link, channel, cep))
		exit(1);
	link_close(&link);
}

int main(int argc, char **argv)
{
	struct cep_channel *channel;
	uint32_t cep;

	if (argc != 2 && argc != 3)
		errx(2, "usage: sidr [HOST] SERVICE");
	check(cep_open(&channel, 0), "cep_open");
	check(cep_create(channel, NULL, &cep), "cep_create");
	if (argc == 2)
		serve(channel, cep, argv[1]);
	else
		ask(channel, cep, argv[2], argv[1]);
	cep_close(channel);
	return 0;
}
