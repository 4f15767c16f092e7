// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "conn/group.h"
#include "message/fetch.h"
#include "message/messenger.h"

static int on_link_prepare(struct link *link)
{
	struct conn_manager *manager = link->conn->manager;

	if (manager->env->wiring_only)
		return 0;
	return buffers_add_link(&messenger_of(manager)->buffers, link);
}

static void on_link_dropped(struct link *link)
{
	buffers_remove_link(&messenger_of(link->conn->manager)->buffers, link);
}

static void on_qp_retired(struct conn_manager *manager, const struct ibv_qp *qp)
{
	send_forget_qp(messenger_of(manager), qp);
}

static void on_poll(struct conn_manager *manager)
{
	poll_completions(messenger_of(manager));
}

static void on_rung(struct conn_manager *manager)
{
	poll_and_arm(messenger_of(manager));
}

static const struct conn_ops messenger_ops = {
	.created	= stream_create,
	.established	= stream_start,
	.closed		= stream_stop,
	.destroyed	= stream_destroy,
	.link_prepare	= on_link_prepare,
	.link_dropped	= on_link_dropped,
	.qp_retired	= on_qp_retired,
	.poll		= on_poll,
	.rung		= on_rung,
};

void messenger_init(struct messenger *messenger, struct env *env, struct fabric *fabric,
		    struct bootstrap *bootstrap)
{
	manager_init(&messenger->manager, env, fabric, bootstrap, &messenger_ops);
	events_init(&messenger->events, env);
	TAILQ_INIT(&messenger->held_offers);
	TAILQ_INIT(&messenger->parked_streams);
}

int messenger_open(struct messenger *messenger)
{
	struct fabric *fabric = messenger->manager.fabric;

	if (fabric->env->wiring_only)
		return 0;
	tail_watch_init(messenger);
	return send_pool_init(&messenger->sends, fabric->env->settings.send_buffers) ?:
	       buffers_init(&messenger->buffers, fabric) ?: poll_init(messenger);
}

/* Events hold connections, which hold QPs, which use the buffers. */
void messenger_free(struct messenger *messenger)
{
	events_shut(&messenger->events);
	groups_remove_all(&messenger->manager);
	offers_decline(messenger, -ESHUTDOWN);
	events_free(&messenger->events);
	manager_free(&messenger->manager);
	buffers_free(&messenger->buffers);
	send_pool_free(&messenger->sends);
}
