/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_USERS_H
#define CEPCTL_USERS_H

#include "host.h"

/* Both give an array of strings. */
struct json_object *modules_to_unload(void);
struct json_object *reasons_to_refuse(struct json_object *modules);

#define string_at(array, index)	json_object_get_string(json_object_array_get_idx(array, index))

#endif
