/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Searches that have to wait. CEPs that want the same path, and lack the same thing, share one. */
#ifndef CEP_PATH_LOOKUP_H
#define CEP_PATH_LOOKUP_H

#include "path_search.h"

void cep_lookup_exit(void);

/* With the CEP locked. */
int cep_lookup_join(struct cep *cep, const struct cep_search_key *key, int awaited);
void cep_lookup_leave(struct cep *cep);
void cep_lookup_report(struct cep *cep, struct cep_search *search);
u32 cep_lookup_device(const struct cep_lookup *lookup);

#endif
