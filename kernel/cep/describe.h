/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What an event says of its CEP. The CEP is locked. */
#ifndef CEP_DESCRIBE_H
#define CEP_DESCRIBE_H

#include "cep.h"

void cep_describe_identity(const struct cep *cep, struct cep_event *event);
void cep_describe_connection(const struct cep *cep, struct cep_event *event);
void cep_describe_ends(const struct cep *cep, struct cep_addr *local, struct cep_addr *remote);
void cep_describe_path(const struct cep *cep, bool alternate, struct cep_path *path);

#endif
