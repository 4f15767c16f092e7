/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The calls of fi_msg(3) and fi_tagged(3), each put into one general form. */
#ifndef PROVIDER_MESSAGES_H
#define PROVIDER_MESSAGES_H

#include <rdma/fi_tagged.h>

extern struct fi_ops_msg msg_ops;
extern struct fi_ops_tagged tagged_ops;

#endif
