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
