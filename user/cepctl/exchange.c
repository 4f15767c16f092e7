// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <endian.h>
#include <poll.h>

#include "echo.h"
#include "exchange.h"

bool request_echo(struct call *call, const struct target *target)
{
	const struct cep_path *path = &call->event.path;
	struct echo_request wish = { .magic = htobe32(ECHO_MAGIC) };

	/* On Ethernet nothing but a full packet tells whether the switches carry one. */
	if (call->fill_packet && path->mtu > call->size &&
	    (path->link == CEP_LINK_ROCE_V1 || path->link == CEP_LINK_ROCE_V2))
		call->size = path->mtu;
	wish.size = htobe32(call->size);
	return call_make_qp(call) &&
	       call_request(call, target, call->pair.qp->qp_num, &wish, sizeof(wish));
}

static enum exchange_result undelivered(struct call *call, enum ibv_wc_status status)
{
	call->failure = text("connected, but the data did not get through: %s",
			     ibv_wc_status_str(status));
	return status == IBV_WC_RETRY_EXC_ERR ? UNACKNOWLEDGED : REFUSED;
}

static enum exchange_result timed_out(struct call *call, bool acknowledged)
{
	call->failure = text("connected, but %s", acknowledged ? "no data came back" :
			     "the data did not get through: no acknowledgement");
	return acknowledged ? NO_ECHO : UNACKNOWLEDGED;
}

/* Waits for the send and the echo to complete, and gives the echo's length. */
static enum exchange_result await_echo(struct call *call, uint64_t deadline_us, uint32_t *len)
{
	struct pollfd readable = { .fd = call->pair.completions->fd, .events = POLLIN };
	bool acknowledged = false, echoed = false;

	while (!acknowledged || !echoed) {
		struct ibv_wc completion = { .status = IBV_WC_GENERAL_ERR };
		uint64_t now = now_us();

		if (!queue_pair_poll(&call->pair, &completion)) {
			if (interrupted || now >= deadline_us)
				return timed_out(call, acknowledged);
			poll(&readable, 1, (deadline_us - now) / 1000 + 1);
		} else if (completion.status) {
			return undelivered(call, completion.status);
		} else if (completion.opcode & IBV_WC_RECV) {
			*len = completion.byte_len;
			echoed = true;
		} else {
			acknowledged = true;
		}
	}
	return VERIFIED;
}

enum exchange_result exchange(struct call *call, uint32_t size, uint64_t timeout_us,
			      uint64_t *elapsed_us)
{
	struct queue_pair *pair = &call->pair;
	unsigned int seed = now_us();
	enum exchange_result result;
	uint32_t len = 0;
	uint64_t start;
	int ret;

	for (uint32_t i = 0; i < size; i++)
		pair->outgoing[i] = rand_r(&seed);
	start = now_us();
	ret = queue_pair_send(pair, size);
	if (ret) {
		call->failure = text("cannot send: %s", strerror(-ret));
		return NOT_SENT;
	}
	result = await_echo(call, start + timeout_us, &len);
	*elapsed_us = now_us() - start;
	if (result == VERIFIED && (len != size || memcmp(pair->incoming, pair->outgoing, len) != 0)) {
		call->failure = text("the %u bytes that came back are not those sent", len);
		return REFUSED;
	}
	return result;
}
