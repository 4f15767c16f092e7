// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The code under test is compiled in, so that ib_cep.ko exports nothing for tests. */
#include <linux/module.h>

#include "protocol/alternate.c"
#include "protocol/compose.c"
#include "protocol/conn_match.c"
#include "protocol/disconnect.c"
#include "protocol/handshake.c"
#include "protocol/ip.c"
#include "protocol/mra.c"
#include "protocol/negotiate.c"
#include "protocol/retransmit.c"
#include "protocol/route.c"
#include "protocol/rtt.c"
#include "protocol/sidr.c"
#include "protocol/step.c"
#include "protocol/table.c"
#include "protocol/timewait.c"
#include "protocol/timing.c"
#include "protocol/wire.c"

MODULE_DESCRIPTION("KUnit tests of the InfiniBand CM protocol");
MODULE_LICENSE("Dual BSD/GPL");
