/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Work that sleeps until a neighbour or a path is known. Whoever looks one up first takes
 * a watch on its key, so that an answer between the look-up and the sleep is not missed.
 */
#ifndef CEP_PORT_WAITER_H
#define CEP_PORT_WAITER_H

#include "module.h"

struct cep_watch {
	u32 key;
	int generation;
};

struct cep_waiter {
	struct delayed_work work;
	struct list_head node;
	u32 key;
};

void cep_waiters_init(void);
struct cep_watch cep_watch(u32 key);
bool cep_watch_has_fired(struct cep_watch watch);
void cep_wake_waiters(u32 key);
bool cep_wake_first_waiter(u32 key);
void cep_wake_all_waiters(void);

void cep_waiter_init(struct cep_waiter *waiter, work_func_t function);
void cep_waiter_start(struct cep_waiter *waiter);
void cep_waiter_sleep(struct cep_waiter *waiter, struct cep_watch watch, unsigned long timeout);
void cep_waiter_interrupt(struct cep_waiter *waiter);
void cep_waiter_awake(struct cep_waiter *waiter);

#endif
