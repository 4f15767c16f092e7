/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef STAGED_H
#define STAGED_H

#include "cepctl.h"

#define IPV4(last)	.family = CEP_FAMILY_IP, .gid = { [10] = 0xff, 0xff, 192, 0, 2, last }
/* A connection that ends by itself just before it can be killed. */
#define VANISHING_ID	13

#endif
