// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "describe.h"
#include "failure.h"
#include "history.h"
#include "protocol/ip.h"

/* A program that stops waiting sooner has changed its mind, rather than given up. */
#define GIVING_UP_US	USEC_PER_SEC

static enum cep_cause cause_of_error(int error)
{
	switch (error) {
	case ENETUNREACH:
		return CEP_CAUSE_NO_ROUTE;
	case EMEDIUMTYPE:
		return CEP_CAUSE_NOT_RDMA;
	case EHOSTUNREACH:
		return CEP_CAUSE_NO_NEIGHBOUR;
	case EXFULL:
		return CEP_CAUSE_NEIGHBOURS_FULL;
	case ENETDOWN:
		return CEP_CAUSE_PORT_DOWN;
	case ECOMM:
		return CEP_CAUSE_NO_SA;
	case ENOMEM:
	case ENOBUFS:
		return CEP_CAUSE_NO_MEMORY;
	default:
		return CEP_CAUSE_NO_SOURCE;
	}
}

static enum cep_cause cause_of_silence(const struct cep *cep, const struct cep_wait *wait,
				       enum cep_cause otherwise)
{
	const struct cep_dest *dest = cep->addr.dest;
	u8 error = READ_ONCE(dest->hop.error);

	if (wait->delayed)
		return CEP_CAUSE_PEER_STALLED;
	if (!dest->port->roce)
		return READ_ONCE(dest->port->attr.active) ? otherwise : CEP_CAUSE_PORT_DOWN;
	return error ? cause_of_error(error) : otherwise;
}

static enum cep_cause cause_of_reject(const struct cep_step *step, enum cep_state old, bool slow)
{
	if (slow && BIT(old) & CEP_AWAITING_CONSUMER)
		return CEP_CAUSE_STALLED;
	if (step->msg->absence == CEP_CONSUMER_STALLED)
		return CEP_CAUSE_PEER_STALLED;
	return step->msg->absence ? CEP_CAUSE_PEER_CLOSED : CEP_CAUSE_REJECTED;
}

/* The consumer has destroyed, cancelled or rejected. */
static enum cep_cause cause_of_ending(const struct cep *cep, enum cep_state old,
				      const struct cep_wait *wait, bool slow)
{
	if (BIT(old) & CEP_CONNECTED)
		return current->flags & PF_EXITING && current->exit_code ? CEP_CAUSE_PROGRAM_DIED : 0;
	if (BIT(old) & CEP_AWAITING_CONSUMER)
		return slow ? CEP_CAUSE_STALLED : CEP_CAUSE_REFUSED;
	if (old == CEP_STATE_RESOLVING)
		return slow ? cause_of_error(wait->error) : 0;
	return slow && cep_outstanding(old) ? cause_of_silence(cep, wait, CEP_CAUSE_GAVE_UP) : 0;
}

/* Zero if the step was no failure. */
static enum cep_cause cause_of(const struct cep *cep, const struct cep_step *step,
			       enum cep_state old, const struct cep_wait *wait)
{
	bool slow = step->now - wait->started >= GIVING_UP_US;
	int error = -step->out.status;

	switch (step->input) {
	case CEP_IN_PATH:
		/* A neighbour's silence ends by the timer. */
		return error == EHOSTUNREACH ? CEP_CAUSE_NO_PATH : error ? cause_of_error(error) : 0;
	case CEP_IN_TIMER:
		if (old == CEP_STATE_RESOLVING)
			return cause_of_error(error);
		if (step->out.unanswered)
			return cause_of_silence(cep, wait, CEP_CAUSE_UNANSWERED);
		return error ? CEP_CAUSE_STALLED : 0;
	case CEP_IN_REJ:
		return cause_of_reject(step, old, slow);
	case CEP_IN_SIDR_REP:
		return error ? CEP_CAUSE_REJECTED : 0;
	case CEP_IN_STALE:
		return CEP_CAUSE_STALE;
	case CEP_IN_PEER_LOST:
		return error == EHOSTDOWN ? CEP_CAUSE_PEER_DEAD : CEP_CAUSE_PEER_RESTARTED;
	case CEP_IN_KILL:
		return CEP_CAUSE_KILLED;
	case CEP_IN_DEVICE_GONE:
		return !cep->destroyed && (cep_outstanding(old) || BIT(old) & CEP_KNOWS_PEER) ?
		       CEP_CAUSE_DEVICE_GONE : 0;
	case CEP_IN_DISCARD:
		/* This is how rdma_cm says that its own is full. */
		return cep_obeys(&cep->conn, WHOLE_DEVICE) && !cep->unseen ? CEP_CAUSE_BACKLOG : 0;
	default:
		return cause_of_ending(cep, old, wait, slow);
	}
}

static noinline void note(struct cep *cep, const struct cep_step *step, enum cep_state old,
			  const struct cep_wait *wait, enum cep_cause cause)
{
	const struct cep_owner *owner = cep_owner_of(cep);
	bool sidr = old == CEP_STATE_SIDR_REQ_SENT || old == CEP_STATE_SIDR_REQ_RCVD;
	struct cep_failure failure = {
		.flags = cep_describe_flags(cep, owner, old, wait) | (sidr ? CEP_ENTRY_SIDR : 0),
		.duration_us = step->now - cep->born,
		.service_id = cep->conn.service_id,
		.cause = cause,
		.state = old,
		.unanswered = cep_outstanding(old),
	};

	if (failure.unanswered)
		failure.tries = wait->tries;
	if (cause == CEP_CAUSE_REJECTED)
		failure.reason = step->msg->reason;
	else if (cause == CEP_CAUSE_REFUSED)
		failure.reason = step->out.reason;
	cep_describe_ends(cep, &failure.local, &failure.remote);
	cep_describe_owner(cep, owner, failure.owner, sizeof(failure.owner));
	cep_history_add(&failure, owner, cep_net_cookie_of(cep, owner));
}

/* The step has taken the CEP out of the state @old, in which it had @wait. */
void cep_note_step(struct cep *cep, const struct cep_step *step, enum cep_state old,
		   const struct cep_wait *wait)
{
	enum cep_cause cause = cause_of(cep, step, old, wait);

	if (cause)
		note(cep, step, old, wait, cause);
}

static void set_owner(struct cep_failure *failure, const struct cep *cep,
		      const struct cep_owner *owner)
{
	failure->flags |= (owner->pid ? 0 : CEP_ENTRY_KERNEL) |
			  (cep && cep->channel->flags & IB_CEP_CHANNEL_IB_CM ? CEP_ENTRY_IB_CM : 0);
	strscpy(failure->owner, owner->name, sizeof(failure->owner));
}

void cep_note_service_taken(struct cep *cep, const struct cep_listener *listener)
{
	const struct cep_owner *owner = cep_owner_of(cep);
	struct cep_failure failure = {
		.flags = CEP_ENTRY_PASSIVE,
		.local = listener->local,
		.service_id = listener->service_id,
		.cause = CEP_CAUSE_SERVICE_TAKEN,
	};

	if (failure.local.family == CEP_FAMILY_IP)
		failure.local.ip_port = listener->service_id & CEP_IP_PORT_MASK;
	set_owner(&failure, cep, owner);
	cep_history_add(&failure, owner, owner->net_cookie);
}

void cep_note_request(const struct cep_request *request, const struct cep_listener *listener,
		      enum cep_cause cause, u16 reason)
{
	static const struct cep_owner nobody;
	const struct cep_owner *owner = !listener ? &nobody : cep_request_owner(request, listener) ?:
							     &listener->cep->channel->owner;
	const struct cep_route *route = &request->binding.route;
	const struct cep_ip_ends *ip = cep_request_ip(request);
	const struct cep_dest *dest = request->binding.dest;
	const struct cep_msg *msg = &request->packet->msg;
	struct cep_failure failure = {
		.flags = CEP_ENTRY_PASSIVE | (msg->kind == CEP_MSG_SIDR_REQ ? CEP_ENTRY_SIDR : 0),
		.local = {
			.service_id = msg->service_id,
			.lid = route->slid,
			.device = dest->port->device_id,
			.port = dest->port->num,
		},
		.remote.lid = route->dlid,
		.service_id = msg->service_id,
		.reason = reason,
		.cause = cause,
	};

	memcpy(failure.local.gid, route->sgid, sizeof(route->sgid));
	memcpy(failure.remote.gid, route->dgid, sizeof(route->dgid));
	if (request->has_ip_header) {
		failure.local.ip_port = msg->service_id & CEP_IP_PORT_MASK;
		failure.remote.ip_port = request->source_port;
		cep_describe_as_ip(dest, ip, &failure.local, &failure.remote);
	}
	set_owner(&failure, listener ? listener->cep : NULL, owner);
	cep_history_add(&failure, owner, owner->net_cookie ?: cep_request_net_cookie(request));
}
