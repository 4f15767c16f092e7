// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "describe.h"
#include "event.h"
#include "object.h"

#define REQUESTS_AND_REPLIES	(BIT(CEP_EVENT_REQUEST) | BIT(CEP_EVENT_REPLY) | \
				 BIT(CEP_EVENT_SIDR_REQUEST) | BIT(CEP_EVENT_SIDR_REPLY))

static struct cep_event_payload *save_payload(const struct cep *cep, const struct cep_msg *msg,
					      const u8 *data, size_t len)
{
	struct cep_event_payload *payload;

	payload = cep_alloc_atomic(cep->channel, struct_size(payload, bytes, msg->info_len + len));
	if (!payload)
		return NULL;
	*payload = (struct cep_event_payload){
		.ece = msg->ece,
		.reason = msg->reason,
		.delay = msg->sender_time,
		.info_len = msg->info_len,
		.data_len = len,
	};
	if (msg->info_len)
		memcpy(payload->bytes, msg->info, msg->info_len);
	memcpy(payload->bytes + msg->info_len, data, len);
	return payload;
}

/* Cheaper than memchr_inv(), since private data is long and ends where the MAD does. */
static bool is_blank(const u8 *data, size_t len)
{
	const u64 *word = (const u64 *)(data + len);
	u64 seen;

	memcpy(&seen, data, sizeof(seen));
	for (; len >= 4 * sizeof(u64); len -= 4 * sizeof(u64)) {
		word -= 4;
		seen |= word[0] | word[1] | word[2] | word[3];
	}
	for (; len >= sizeof(u64); len -= sizeof(u64))
		seen |= *--word;
	return !seen;
}

/*
 * Makes room for the event that a message may cause, leaving out the first @skip
 * bytes of its private data. A message that finds no room is dropped, and comes again.
 */
bool cep_event_reserve(struct cep *cep, const struct cep_step *step, size_t skip,
		       struct cep_event_payload **payload)
{
	const struct cep_cell *cell = &cep_table[cep->conn.state][step->input];
	const struct cep_msg *msg = step->msg;
	size_t len = msg->data_len - skip;

	if (cep->destroyed || !cell->action ||
	    (cell->next == CEP_STATES && msg->kind != CEP_MSG_MRA))
		return true;
	if (!cep_event_has_room(cep))
		return false;

	if (is_blank(msg->data + skip, len))
		len = 0;
	if (!len && !msg->info_len && !msg->reason && !msg->ece.vendor_id && !msg->ece.options &&
	    msg->kind != CEP_MSG_MRA)
		return true;
	*payload = save_payload(cep, msg, msg->data + skip, len);
	return *payload;
}

/* Takes @payload, which may be NULL. */
void cep_event_post(struct cep *cep, const struct cep_step *step,
		    struct cep_event_payload *payload)
{
	struct cep_event_queue *queue = &cep->events;
	struct cep_event_payload **last = &queue->payloads;
	unsigned int slot = (queue->first + queue->count) % CEP_EVENTS_QUEUED;

	if (WARN_ON_ONCE(queue->count == CEP_EVENTS_QUEUED)) {
		kfree(payload);
		return;
	}
	queue->ring[slot] = (struct cep_queued_event){
		.type = step->out.event,
		.error = -step->out.status,
		.message = step->msg ? step->msg->kind : step->out.unanswered,
		.tries = step->out.unanswered ? cep->conn.wait.tries : 0,
		.flags = step->out.event_flags |
			 (cep->conn.state == CEP_STATE_IDLE ? CEP_EVENT_FINAL : 0),
		.has_payload = !!payload,
	};
	queue->count++;
	while (*last)
		last = &(*last)->next;
	*last = payload;
}

static struct cep_event_payload *next_payload(struct cep *cep)
{
	struct cep_event_payload *payload = cep->events.payloads;

	cep->events.payloads = payload->next;
	return payload;
}

void cep_events_drop(struct cep *cep)
{
	cep->events.count = 0;
	while (cep->events.payloads)
		kfree(next_payload(cep));
}

static void read_payload(struct cep_event_payload *payload, struct cep_event *event)
{
	event->ece = payload->ece;
	event->reason = payload->reason;
	if (event->type == CEP_EVENT_DELAYED)
		event->delay_us = cep_code_to_us(payload->delay);
	event->info_len = payload->info_len;
	memcpy(event->info, payload->bytes, payload->info_len);
	memcpy(event->private_data, payload->bytes + payload->info_len, payload->data_len);
	kfree(payload);
}

bool cep_event_take(struct cep *cep, struct cep_event *event)
{
	struct cep_queued_event queued = cep->events.ring[cep->events.first];

	lockdep_assert_held(&cep->lock);
	if (!cep->events.count)
		return false;
	cep->events.first = (cep->events.first + 1) % CEP_EVENTS_QUEUED;
	cep->events.count--;

	cep_describe_identity(cep, event);
	if (!cep_obeys(&cep->conn, FEW_EVENTS) || BIT(queued.type) & REQUESTS_AND_REPLIES)
		cep_describe_connection(cep, event);
	event->type = queued.type;
	event->status = -queued.error;
	event->flags = queued.flags;
	event->tries = queued.tries;
	if (queued.error == ETIMEDOUT)
		event->unanswered = queued.message;
	else
		event->message = queued.message;
	event->private_data_len = cep_data_max(event->message);
	if ((event->message == CEP_MSG_REQ || event->message == CEP_MSG_SIDR_REQ) &&
	    cep_uses_ip(cep))
		event->private_data_len -= CEP_IP_HEADER_SIZE;
	if (queued.has_payload)
		read_payload(next_payload(cep), event);
	return true;
}
