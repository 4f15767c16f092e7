// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dest.h"

void cep_dest_free(struct cep_dest *dest)
{
	cep_port_put(dest->port);
	kfree_rcu(dest, rcu);
}
