// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "conn/conn.h"
#include "conn/local.h"
#include "conn/xrc.h"

void manager_init(struct conn_manager *manager, struct env *env, struct fabric *fabric,
		  struct bootstrap *bootstrap, const struct conn_ops *ops)
{
	*manager = (struct conn_manager){
		.env = env, .fabric = fabric, .bootstrap = bootstrap, .ops = ops,
		.incarnation = get_random_u32() | 1, .local = { .epoll_fd = -1, .listener = -1 },
	};
	timer_init(&manager->reaper, &env->loop, conns_reap, manager);
	registry_init(&manager->registry, env, fabric);
	xrc_init(&manager->xrc_shares);
}

void manager_free(struct conn_manager *manager)
{
	conns_reap(manager);
	local_close(manager);
	registry_close(&manager->registry);
	table_free(&manager->xrc_shares);
}
