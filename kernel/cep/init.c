// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dispatch.h"
#include "engine.h"
#include "history.h"
#include "index.h"
#include "init.h"
#include "path_lookup.h"
#include "port/client.h"
#include "port/neighbour.h"
#include "rx.h"
#include "teardown.h"

static const struct cep_port_ops port_ops = {
	.receive = cep_receive,
	.hold_entry = cep_hold_entry,
	.send_entry = cep_send_entry,
	.remove_device = cep_end_all_on,
	.shutdown = cep_flush_all_dreqs,
};

int cep_core_init(void)
{
	int err = cep_objects_init();

	if (err)
		return err;
	err = cep_dest_cache_init();
	if (err)
		goto out_objects;
	err = cep_index_init();
	if (err)
		goto out_dests;
	err = cep_workqueues_init();
	if (err)
		goto out_workqueues;
	cep_dispatch_init();
	cep_engine_init();
	cep_history_init();
	cep_waiters_init();
	cep_neighbours_init();
	err = cep_client_init(&port_ops);
	if (!err)
		return 0;

	cep_neighbours_exit();
	cep_history_exit();
out_workqueues:
	cep_workqueues_exit();
	cep_index_exit();
out_dests:
	rcu_barrier();
	cep_dest_cache_exit();
out_objects:
	cep_objects_exit();
	return err;
}

void cep_core_exit(void)
{
	cep_client_exit();
	cep_lookup_exit();
	cep_neighbours_exit();
	cep_workqueues_exit();
	cep_history_exit();
	cep_index_exit();
	/* Destinations and owners are freed by callbacks in this module. */
	rcu_barrier();
	cep_dest_cache_exit();
	cep_objects_exit();
}
