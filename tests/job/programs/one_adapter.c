// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Linked into a program, gives it a simulated adapter that reaches no other process. */
#include "../sim/sim.h"

static void __attribute__((constructor)) plug_in(void)
{
	sim_start();
	sim_add_device(0, IBV_LINK_LAYER_ETHERNET, 1);
}
