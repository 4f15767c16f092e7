/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_ECHO_H
#define CEPCTL_ECHO_H

#include "target.h"

/* Serves @count connections, or with zero until interrupted. Returns the exit status. */
int echo_serve(const struct target *target, uint64_t count, bool quiet);

#endif
