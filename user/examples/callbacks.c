// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A server for any number of clients, driven by callbacks. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "link.h"

struct session {
	struct cep_callback callback;	/* first, so that the callback leads to the session */
	uint32_t cep;
	struct link link;
	bool answered;
};

static int epoll;

static void watch(int fd, struct session *session)
{
	struct epoll_event interest = { .events = EPOLLIN, .data.ptr = session };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &interest))
		err(1, "epoll_ctl");
}

static void end_session(struct cep_channel *channel, struct session *session, const char *cause)
{
	/* Destroying tells the peer, and no callback follows. */
	fprintf(stderr, "session ends with %s\n", cause);
	cep_destroy(channel, session->cep);
	link_close(&session->link);
	free(session);
}

/* Nothing here waits for a client, which may be a probe that never sends. */
static void on_completion(struct cep_channel *channel, struct session *session)
{
	int posted = link_poll(&session->link);

	if (posted < 0) {
		end_session(channel, session, "a failed transfer");
	} else if (!posted && !session->answered) {
		link_send(&session->link, "hello from the server", NULL);
		session->answered = true;
	}
}

static void on_session_event(struct cep_channel *channel, struct cep_callback *callback,
			     const struct cep_event *event)
{
	if (event->type != CEP_EVENT_ESTABLISHED)
		end_session(channel, (struct session *)callback, cep_event_name(event->type));
}

static void on_request(struct cep_channel *channel,
		       struct cep_callback *callback __attribute__((unused)),
		       const struct cep_event *event)
{
	struct session *session = calloc(1, sizeof(*session));
	struct cep_conn_param offer = {};

	if (!session)
		err(1, "calloc");
	session->cep = event->cep;
	session->callback.handler = on_session_event;
	link_open(&session->link, event->local.device, IBV_QPT_RC);
	check(cep_set_context(channel, event->cep, &session->callback), "cep_set_context");

	offer.qpn = session->link.qp->qp_num;
	if (event->qp.transport != CEP_TRANSPORT_RC ||
	    cep_qp_ready_accept(session->link.qp, event, &offer)) {
		end_session(channel, session, "a request that the QP cannot meet");
		return;
	}
	link_post_receive(&session->link);
	watch(session->link.completions->fd, session);
	/* If the client has given up meanwhile, this fails and the session gets an event. */
	cep_accept(channel, event->cep, &offer, NULL, 0);
}

int main(int argc, char **argv)
{
	struct cep_callback requests = { on_request };
	struct cep_listen_param service = {};
	struct cep_channel *channel;
	struct epoll_event ready;
	uint32_t listener;

	if (argc != 2)
		errx(2, "usage: callbacks SERVICE");
	check(cep_addr_parse(&service.local, NULL, argv[1]), argv[1]);
	check(cep_open(&channel, 0), "cep_open");
	check(cep_create(channel, &requests, &listener), "cep_create");
	check(cep_listen(channel, listener, &service), "cep_listen");
	epoll = epoll_create1(0);
	watch(cep_fd(channel), NULL);
	fputs("listening\n", stderr);

	for (;;) {
		/* One at a time, since handling one descriptor can end another's session. */
		if (epoll_wait(epoll, &ready, 1, -1) < 0) {
			if (errno != EINTR)
				err(1, "epoll_wait");
		} else if (ready.data.ptr) {
			on_completion(channel, ready.data.ptr);
		} else {
			cep_dispatch(channel, 0);
		}
	}
}
