// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Names for programs, and words for people. */
#include <stdio.h>

#include "internal.h"

#define LOOK_UP(table, index, otherwise) \
	((size_t)(index) < ARRAY_SIZE(table) && (table)[index] ? (table)[index] : (otherwise))

#define EVENT(name) \
	[CEP_EVENT_##name] = #name
#define STATE(name) \
	[CEP_STATE_##name] = #name
#define MESSAGE(name) \
	[CEP_MSG_##name] = #name
#define REASON(name, code, text) \
	[code] = { #name, text },

struct reason {
	const char *name;
	const char *text;
};

/**
 * cep_event_name() - the name of an event type
 * @type: the type
 *
 * Return: a constant string such as "ESTABLISHED", or "UNKNOWN".
 */
const char *cep_event_name(enum cep_event_type type)
{
	static const char *const names[] = {
		EVENT(NONE), EVENT(RESOLVED), EVENT(REQUEST), EVENT(REPLY), EVENT(ESTABLISHED),
		EVENT(DELAYED), EVENT(REJECTED), EVENT(FAILED), EVENT(DISCONNECT_REQUEST),
		EVENT(DISCONNECTED), EVENT(CLOSED), EVENT(ALTERNATE_REQUEST),
		EVENT(ALTERNATE_REPLY), EVENT(SIDR_REQUEST), EVENT(SIDR_REPLY),
	};

	return LOOK_UP(names, type, "UNKNOWN");
}

/**
 * cep_state_name() - the name of a state
 * @state: the state
 *
 * Return: a constant string such as "REQ_SENT", or "UNKNOWN".
 */
const char *cep_state_name(enum cep_state state)
{
	static const char *const names[] = {
		STATE(IDLE), STATE(RESOLVING), STATE(RESOLVED), STATE(LISTEN), STATE(REQ_SENT),
		STATE(REQ_RCVD), STATE(REP_SENT), STATE(REP_RCVD), STATE(ESTABLISHED),
		STATE(LAP_SENT), STATE(LAP_RCVD), STATE(DREQ_SENT), STATE(DREQ_RCVD),
		STATE(PEER_GONE), STATE(TIMEWAIT), STATE(SIDR_REQ_SENT), STATE(SIDR_REQ_RCVD),
	};

	return LOOK_UP(names, state, "UNKNOWN");
}

/**
 * cep_message_name() - the name of a message
 * @message: the message
 *
 * Return: a constant string such as "DREQ", or "UNKNOWN".
 */
const char *cep_message_name(enum cep_message message)
{
	static const char *const names[] = {
		MESSAGE(NONE), MESSAGE(REQ), MESSAGE(MRA), MESSAGE(REJ), MESSAGE(REP),
		MESSAGE(RTU), MESSAGE(DREQ), MESSAGE(DREP), MESSAGE(SIDR_REQ), MESSAGE(SIDR_REP),
		MESSAGE(LAP), MESSAGE(APR), MESSAGE(CLASS_PORT_INFO),
	};

	return LOOK_UP(names, message, "UNKNOWN");
}

static struct reason find_reason(enum cep_message message, unsigned int code)
{
	static const struct reason rej[] = { CEP_REJECT_REASONS(REASON) };
	static const struct reason apr[] = { CEP_ALTERNATE_STATUSES(REASON) };
	static const struct reason sidr[] = { CEP_SIDR_STATUSES(REASON) };

	if (message == CEP_MSG_REJ && code < ARRAY_SIZE(rej))
		return rej[code];
	if (message == CEP_MSG_APR && code < ARRAY_SIZE(apr))
		return apr[code];
	if (message == CEP_MSG_SIDR_REP && code < ARRAY_SIZE(sidr))
		return sidr[code];
	return (struct reason) {};
}

/**
 * cep_reason_name() - the name of a reject reason or a status on the wire
 * @message: %CEP_MSG_REJ, %CEP_MSG_APR or %CEP_MSG_SIDR_REP, as in &cep_event.message
 * @reason: as in &cep_event.reason
 *
 * Return: a constant string such as "NO_LISTENER", or "UNKNOWN".
 */
const char *cep_reason_name(enum cep_message message, unsigned int reason)
{
	return find_reason(message, reason).name ?: "UNKNOWN";
}

/**
 * cep_reason_text() - the meaning of a reject reason or a status on the wire
 * @message: %CEP_MSG_REJ, %CEP_MSG_APR or %CEP_MSG_SIDR_REP, as in &cep_event.message
 * @reason: as in &cep_event.reason
 *
 * Return: a constant string such as "nobody listens on that service".
 */
const char *cep_reason_text(enum cep_message message, unsigned int reason)
{
	return find_reason(message, reason).text ?: "unknown reason";
}

static struct reason find_cause(enum cep_cause cause)
{
	static const struct reason causes[] = { CEP_CAUSES(REASON) };

	return (size_t)cause < ARRAY_SIZE(causes) ? causes[cause] : (struct reason) {};
}

/**
 * cep_cause_name() - the name of a failure's cause
 * @cause: from &struct cep_failure
 *
 * Return: a constant string such as "PEER_DEAD", or "UNKNOWN".
 */
const char *cep_cause_name(enum cep_cause cause)
{
	return find_cause(cause).name ?: "UNKNOWN";
}

/**
 * cep_cause_text() - a failure's cause in words
 * @cause: from &struct cep_failure
 *
 * Return: a constant string.
 */
const char *cep_cause_text(enum cep_cause cause)
{
	return find_cause(cause).text ?: "unknown cause";
}

/**
 * cep_strerror() - what an errno means here
 * @status: a call's result or an event's status; the sign does not matter
 *
 * Return: a constant string. For an errno that the CM does not use, strerror()'s.
 */
const char *cep_strerror(int status)
{
	static const char *const meanings[] = {
		[0]		= "success",
		[E2BIG]		= "a count or a structure is too large",
		[EACCES]	= "that needs privilege",
		[EADDRINUSE]	= "another listener has that address",
		[EADDRNOTAVAIL]	= "the local address is not on a usable RDMA port",
		[EAFNOSUPPORT]	= "that kind of address cannot be used on that link",
		[EALREADY]	= "another thread is reading ahead on the channel",
		[EBADFD]	= "not possible in the endpoint's present state",
		[EBUSY]		= "the QP belongs to another endpoint",
		[ECANCELED]	= "cancelled by this side",
		[ECOMM]		= "the subnet administrator did not answer",
		[ECONNABORTED]	= "expired before this side answered",
		[ECONNREFUSED]	= "rejected by the peer",
		[ECONNRESET]	= "the peer has already disconnected",
		[EDESTADDRREQ]	= "the endpoint has no path yet",
		[EDQUOT]	= "the user has too many endpoints",
		[EHOSTDOWN]	= "the peer answered no keepalive probe",
		[EHOSTUNREACH]	= "the host cannot be reached",
		[EINVAL]	= "a value is malformed or out of range",
		[EISCONN]	= "the connection is established already",
		[EMEDIUMTYPE]	= "the route leaves by an interface without RDMA",
		[EMSGSIZE]	= "too much private data",
		[ENETDOWN]	= "the local port is not active",
		[ENETUNREACH]	= "no route to that address, or none through the chosen device",
		[ENOBUFS]	= "too many look-ups or peer-to-peer connects at once",
		[ENODATA]	= "a structure or buffer is too short",
		[ENODEV]	= "the RDMA device is gone, or ib_cep is not loaded or serving it",
		[ENOENT]	= "no such endpoint",
		[ENXIO]		= "unknown host or service name",
		[EOPNOTSUPP]	= "unknown or unsupported operation or flag",
		[EPERM]		= "the QP does not exist or is another user's",
		[ERANGE]	= "the accept asks for what the request does not offer",
		[ETIME]		= "the time ran out",
		[ETIMEDOUT]	= "no answer from the peer",
		[EXFULL]	= "the neighbour table is full: raise gc_thresh3",
	};
	unsigned int code = status < 0 ? -(unsigned int)status : (unsigned int)status;

	return LOOK_UP(meanings, code, strerror((int)code));
}

static const char *good_news(enum cep_event_type type)
{
	static const char *const news[] = {
		[CEP_EVENT_RESOLVED]		= "the path is known",
		[CEP_EVENT_REQUEST]		= "a peer asks to connect",
		[CEP_EVENT_REPLY]		= "accepted",
		[CEP_EVENT_ESTABLISHED]		= "connected",
		[CEP_EVENT_DELAYED]		= "the peer asks for more time",
		[CEP_EVENT_DISCONNECT_REQUEST]	= "the peer is disconnecting",
		[CEP_EVENT_DISCONNECTED]	= "disconnected",
		[CEP_EVENT_CLOSED]		= "closed",
		[CEP_EVENT_ALTERNATE_REQUEST]	= "the peer proposes an alternate path",
		[CEP_EVENT_ALTERNATE_REPLY]	= "the alternate path is loaded",
		[CEP_EVENT_SIDR_REQUEST]	= "a peer asks for the service",
		[CEP_EVENT_SIDR_REPLY]		= "the service is available",
	};

	return LOOK_UP(news, type, "success");
}

/**
 * cep_explain() - say in words what an event means
 * @event: any event, also one that a failed blocking call has filled
 * @text: receives words such as "rejected: nobody listens on that service" or
 *	"no answer to REQ after 16 tries", and never any of the peer's bytes
 * @size: room in @text; %CEP_EXPLAIN_STRLEN is always enough
 *
 * Return: the length of the string, or -ENOSPC if it was cut short.
 */
int cep_explain(const struct cep_event *event, char *text, size_t size)
{
	const char *reason = find_reason(event->message, event->reason).text;
	int length;

	if (event->flags & CEP_EVENT_PEER_STALLED)
		length = snprintf(text, size, "the peer's host is up, but the program did not answer");
	else if (event->flags & CEP_EVENT_PEER_CLOSED)
		length = snprintf(text, size, "the peer's program exited or closed without answering");
	else if (event->status == -ECONNREFUSED && reason)
		length = snprintf(text, size, "rejected: %s", reason);
	else if (event->status == -ECONNREFUSED)
		length = snprintf(text, size, "rejected: unknown reason %u", event->reason);
	else if (event->status == -ETIMEDOUT && event->unanswered)
		length = snprintf(text, size, "no answer to %s after %u %s",
				  cep_message_name(event->unanswered), event->tries,
				  event->tries == 1 ? "try" : "tries");
	else if (event->status == -ECONNRESET && event->type == CEP_EVENT_DISCONNECT_REQUEST)
		length = snprintf(text, size, "%s", cep_cause_text(CEP_CAUSE_PEER_RESTARTED));
	else if (event->status == -ENODEV && event->type == CEP_EVENT_CLOSED)
		length = snprintf(text, size, "the RDMA device is gone");
	else
		length = snprintf(text, size, "%s", event->status ? cep_strerror(event->status) :
								    good_news(event->type));
	return text_length(length, size);
}
