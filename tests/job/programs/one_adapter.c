// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Linked into a program, gives it a simulated adapter that reaches no other process. */
#include <net/if.h>

#include "../sim/sim.h"

static void __attribute__((constructor)) plug_in(void)
{
	struct sim_port *port;

	sim_start();
	port = sim_add_device(0, IBV_LINK_LAYER_ETHERNET, 1)->ports;
	/* The real library looks for the address among the host's own. */
	sim_set_gid(port, 0, "127.0.0.1", IBV_GID_TYPE_ROCE_V2)->host_ifindex =
		if_nametoindex("lo");
}

/* Only libfabric's own providers call it, and so learn to leave the adapter alone. */
int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	(void)context;
	(void)port;
	(void)index;
	(void)gid;
	return -1;
}
