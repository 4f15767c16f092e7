/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * <rdma/ib_cm.h> on connection endpoints. Each ID is one CEP, which holds all
 * protocol state; this module only translates calls, events and errnos.
 */
#ifndef _IB_CM_PRIV_H
#define _IB_CM_PRIV_H

#include <linux/log2.h>
#include <linux/math64.h>
#include <rdma/ib_cep.h>
#include <rdma/ib_cm.h>

#include "compat.h"

#define CM_TIME_UNIT_NS		4096ULL
#define CM_TIME_CODE_MAX	31

/**
 * struct cm_id - an ID
 * @public: the consumer's view. Its state is a report, which nothing here acts on.
 * @cep: the endpoint, whose context points back here
 * @listen_node: in the table of listeners
 * @listen_users: how many destroy calls a listener takes to go
 * @listen_pid: the process of the first
 * @hide_timewait: the consumer believes the ID to be idle already
 */
struct cm_id {
	struct ib_cm_id public;
	struct ib_cep *cep;
	struct hlist_node listen_node;
	unsigned int listen_users;
	pid_t listen_pid;
	bool hide_timewait;
};

extern struct ib_cep_channel *cm_channel;
extern struct ib_client cm_counters_client;
extern struct notifier_block cm_module_notifier;

struct cm_id *cm_id_alloc(struct ib_device *device, ib_cm_handler handler, void *context);
void cm_id_free(struct cm_id *id);
bool cm_listener_put(struct cm_id *id);
void cm_handle_event(struct ib_cep *cep, const struct cep_event *event);
void cm_set_owner(struct cm_id *id);
void cm_claim_request(struct cm_id *id);
int cm_errno(int err);

static inline struct cm_id *to_cm_id(struct ib_cm_id *public)
{
	return container_of(public, struct cm_id, public);
}

static inline u64 cm_code_to_us(u8 code)
{
	return div_u64(CM_TIME_UNIT_NS << min_t(u8, code, CM_TIME_CODE_MAX), NSEC_PER_USEC);
}

static inline u8 cm_us_to_code(u64 us)
{
	return order_base_2(DIV_ROUND_UP_ULL(us * NSEC_PER_USEC, CM_TIME_UNIT_NS));
}

#endif
