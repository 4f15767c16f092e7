/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Hears of whatever can make a destination's address stale, and of shutdown. */
#ifndef CEP_PORT_NOTIFIER_H
#define CEP_PORT_NOTIFIER_H

#include "port.h"

int cep_notifiers_init(void);
void cep_notifiers_exit(void);
void cep_port_event(struct ib_event_handler *handler, struct ib_event *event);

#endif
