/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_REDACT_H
#define CEPCTL_REDACT_H

#include <json.h>

/* Drops user IDs and labels, and gives each address and job a stand-in. */
void redact(struct json_object *report);

#endif
