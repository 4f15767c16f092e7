/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Bringing a CEP's events to its reader: the channel's handler, or a task that asks for them. */
#ifndef CEP_DISPATCH_H
#define CEP_DISPATCH_H

#include "cep.h"

void cep_dispatch_init(void);
void cep_flush_callbacks(void);

/* With the CEP locked. */
void cep_wake(struct cep *cep);
void cep_wake_readers(struct cep *cep, __poll_t why);
void cep_unready(struct cep *cep);
void cep_call_back(struct cep *cep, struct cep_event *event);
void cep_deliver(struct cep *cep, struct cep_event *event);

#endif
