/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The bounded record of failures, for whoever asks the next morning. */
#ifndef CEP_HISTORY_H
#define CEP_HISTORY_H

#include "owner.h"

void cep_history_add(const struct cep_failure *failure, const struct cep_owner *owner,
		     u64 net_cookie);
int cep_history_next(const struct cep_owner *viewer, bool all_users, u64 *cursor,
		     struct cep_failure *failure);
void cep_history_init(void);
void cep_history_exit(void);

#endif
