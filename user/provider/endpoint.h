/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An endpoint's life, and the callbacks by which its job reaches it. */
#ifndef PROVIDER_ENDPOINT_H
#define PROVIDER_ENDPOINT_H

#include "provider.h"

int endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **opened,
		  void *context);

#endif
