/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A listener's requests, from their arrival until the consumer answers them.
 * An unseen request belongs to the listener, and ends without any event.
 */
#ifndef CEP_BACKLOG_H
#define CEP_BACKLOG_H

#include "listen_table.h"

void cep_backlog_init(struct cep_listener *listener);
bool cep_backlog_reserve(struct cep_listener *listener);
u32 cep_backlog_queueing_us(const struct cep_listener *listener);
void cep_backlog_overflow(const struct cep_request *request, const struct cep_listener *listener);
void cep_backlog_add(struct cep *child);
void cep_backlog_close(struct cep_listener *listener);
struct cep *cep_backlog_take(struct cep_listener *listener, struct cep_event *event);
bool cep_in_first_callback_of(const struct cep *cep);

#endif
