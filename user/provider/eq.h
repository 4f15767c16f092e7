/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Event queues. Programs expect to have one, though only they themselves write to it. */
#ifndef PROVIDER_EQ_H
#define PROVIDER_EQ_H

#include "provider.h"

int eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **opened,
	    void *context);
int eq_trywait(struct fid *fid);

#endif
