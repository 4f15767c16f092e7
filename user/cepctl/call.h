/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_CALL_H
#define CEPCTL_CALL_H

#include "output.h"
#include "queue_pair.h"
#include "target.h"

/* One outgoing connection. A step that fails returns false and says why in @failure. */
struct call {
	struct cep_channel *channel;
	uint32_t size;		/* of the message to be echoed */
	bool fill_packet;	/* enlarge it to the MTU of a RoCE path */
	struct cep_addr remote;
	uint32_t cep;
	bool resolved;
	struct cep_event event;
	struct queue_pair pair;
	struct text failure;
	uint64_t resolve_us;
	uint64_t connect_us;
	uint64_t disconnect_us;
};

/* Takes a call that has a path as far as the peer's reply. */
typedef bool call_request_fn(struct call *call, const struct target *target);

bool call_connect(struct call *call, const struct target *target, call_request_fn *request);
bool call_make_qp(struct call *call);
bool call_request(struct call *call, const struct target *target, uint32_t qpn, const void *data,
		  size_t len);
bool call_confirm(struct call *call);
bool call_disconnect(struct call *call);
void call_end(struct call *call);
struct json_object *call_json(const struct call *call);

#endif
