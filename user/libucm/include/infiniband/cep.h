/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * libucm: connection endpoints (CEPs) for programs.
 *
 * Calls return zero, or a count, on success and a negative errno on failure;
 * <rdma/ib_user_cep.h> gives each errno's meaning and describes the structures.
 * The library has no threads and no global state. A channel may be used from
 * several threads at once.
 *
 * Calls that take a structure are inline so that the size compiled into the
 * program, not the library's, reaches the kernel. Callers need not set it.
 */
#ifndef INFINIBAND_CEP_H
#define INFINIBAND_CEP_H

#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_cep.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cep_channel;

/* Channels */

#define CEP_OPEN_NONBLOCK	(1 << 0)	/* cep_read() gives -EAGAIN instead of waiting */

int cep_open(struct cep_channel **channel, unsigned int flags);
void cep_close(struct cep_channel *channel);
int cep_fd(const struct cep_channel *channel);

/* Commands in their general form; the calls further down are short for these. */

int cep_submit(struct cep_channel *channel, struct cep_command *command);
int cep_submit_batch(struct cep_channel *channel, struct cep_command *commands, size_t count);

/**
 * cep_prepare() - fill in a command, for cep_submit() or cep_submit_batch()
 * @op: what to do
 * @cep: the CEP; zero for a create or a wait
 * @param: the operation's structure, or NULL; its size field is set here
 * @param_size: the size of @param
 * @data: private data, or NULL
 * @len: its length
 *
 * @param and @data must last until the command has been submitted.
 *
 * Return: the command, whose flags, context and value the caller may still set.
 */
static inline struct cep_command cep_prepare(enum cep_op op, uint32_t cep, void *param,
					     size_t param_size, const void *data, size_t len)
{
	struct cep_command command;

	__builtin_memset(&command, 0, sizeof(command));
	command.size = sizeof(command);
	command.op = op;
	command.cep = cep;
	command.param = (uintptr_t)param;
	command.data = (uintptr_t)data;
	command.data_len = len > UINT32_MAX ? UINT32_MAX : (uint32_t)len;
	if (param)
		*(uint32_t *)param = (uint32_t)param_size;
	return command;
}

/* Runs one command on a copy of @param, which may be NULL, stamped with @param_size. */
int cep_call(struct cep_channel *channel, enum cep_op op, uint32_t cep, const void *param,
	     size_t param_size, const void *data, size_t len);

/* The same, then waits for the CEP's event that ends the step, and returns its status. */
int cep_call_wait(struct cep_channel *channel, enum cep_op op, uint32_t cep, const void *param,
		  size_t param_size, const void *data, size_t len, struct cep_event *event);

/* Lifetime */

int cep_create(struct cep_channel *channel, void *context, uint32_t *cep);
int cep_destroy(struct cep_channel *channel, uint32_t cep);
int cep_set_context(struct cep_channel *channel, uint32_t cep, void *context);
int cep_set_discriminator(struct cep_channel *channel, uint32_t cep, size_t offset,
			  const void *data, size_t len);
int cep_cancel(struct cep_channel *channel, uint32_t cep);
int cep_describe(struct cep_channel *channel, uint32_t cep, struct cep_event *event);

/**
 * cep_set_options() - change a CEP's options
 * @channel: the channel
 * @cep: the CEP
 * @options: all of them; they last across connections
 *
 * A listener's requests inherit its options. No event follows.
 *
 * Return: 0; -EINVAL for a turnaround time out of range; -EOPNOTSUPP for an
 * unknown flag.
 */
static inline int cep_set_options(struct cep_channel *channel, uint32_t cep,
				  const struct cep_options *options)
{
	return cep_call(channel, CEP_OP_SET_OPTIONS, cep, options, sizeof(*options), NULL, 0);
}

/* The active side */

/**
 * cep_resolve() - find the path to a peer
 * @channel: the channel
 * @cep: an idle CEP
 * @param: the peer, and what the caller wants to fix of this end
 *
 * %CEP_EVENT_RESOLVED follows, naming the device to make the QP on; or the final
 * %CEP_EVENT_FAILED, with -ENETUNREACH, -EHOSTUNREACH, -ECOMM or the like. The
 * path lasts across the CEP's connections. On RoCE, a path that names no traffic
 * class gets cep_default_traffic_class(), as it was at most a second ago.
 *
 * Return: 0; -EINVAL for an incomplete address; -EADDRNOTAVAIL if no usable port
 * has the local one; -EBADFD if the CEP is in use.
 */
static inline int cep_resolve(struct cep_channel *channel, uint32_t cep,
			      const struct cep_resolve_param *param)
{
	return cep_call(channel, CEP_OP_RESOLVE, cep, param, sizeof(*param), NULL, 0);
}

/**
 * cep_set_path() - give a CEP a path that the caller has worked out
 * @channel: the channel
 * @cep: an idle CEP
 * @param: the path and the service ID
 *
 * Takes the place of cep_resolve(). No event follows; cep_describe() shows the
 * completed path.
 *
 * Return: 0; -EINVAL for an incomplete path; -EADDRNOTAVAIL if no usable port has
 * its source or P_Key; -EBADFD if the CEP is in use.
 */
static inline int cep_set_path(struct cep_channel *channel, uint32_t cep,
			       const struct cep_path_param *param)
{
	return cep_call(channel, CEP_OP_SET_PATH, cep, param, sizeof(*param), NULL, 0);
}

/**
 * cep_connect() - ask the peer for a connection
 * @channel: the channel
 * @cep: a CEP that has a path
 * @param: the QP's number, and any of the connection's parameters
 * @data: private data for the peer's %CEP_EVENT_REQUEST
 * @len: at most %CEP_REQ_DATA_MAX, less %CEP_IP_HEADER_SIZE for an IP service
 *
 * %CEP_EVENT_REPLY follows, or %CEP_EVENT_REJECTED, or %CEP_EVENT_FAILED if
 * nothing answers. With %CEP_CONN_PEER_TO_PEER, one of the two sides gets
 * %CEP_EVENT_REQUEST on this CEP instead, and accepts with the same QP. A peer whose
 * program is slow asks for more time, unless %CEP_CONN_HARD_TIMEOUT forbids it.
 *
 * Return: 0; -EDESTADDRREQ without a path; -EBUSY if another CEP has the QP;
 * -EPERM if the QP is not the caller's; -EMSGSIZE; -EINVAL; -EBADFD until the
 * previous attempt's final event.
 */
static inline int cep_connect(struct cep_channel *channel, uint32_t cep,
			      const struct cep_conn_param *param, const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_CONNECT, cep, param, sizeof(*param), data, len);
}

int cep_confirm(struct cep_channel *channel, uint32_t cep, const void *data, size_t len);

/* The passive side */

/**
 * cep_listen() - take connection requests
 * @channel: the channel
 * @cep: an idle CEP
 * @param: which requests; receives the port and service ID listened on
 *
 * Each request arrives as %CEP_EVENT_REQUEST on a new CEP, which the program must
 * destroy in the end. cep_cancel() stops the listener. An assigned IP port is one
 * that rdma_cm will not assign too.
 *
 * Return: 0; -EADDRINUSE if it overlaps an equal or another user's listener; -EACCES
 * for a privileged port; -EADDRNOTAVAIL or -ENODEV if the local address or device
 * does not exist; -EBADFD if the CEP is in use.
 */
static inline int cep_listen(struct cep_channel *channel, uint32_t cep,
			     struct cep_listen_param *param)
{
	struct cep_command command = cep_prepare(CEP_OP_LISTEN, cep, param, sizeof(*param),
						 NULL, 0);

	return cep_submit(channel, &command);
}

/**
 * cep_accept() - say yes to %CEP_EVENT_REQUEST
 * @channel: the channel
 * @cep: the request's CEP, whose QP should be ready
 * @param: the QP's number, and any of this side's parameters
 * @data: private data for the peer's %CEP_EVENT_REPLY
 * @len: at most %CEP_REP_DATA_MAX
 *
 * %CEP_EVENT_ESTABLISHED follows, or %CEP_EVENT_REJECTED, or %CEP_EVENT_FAILED if
 * the peer falls silent, or %CEP_EVENT_DISCONNECT_REQUEST if it confirmed and left
 * but the confirmation was lost. The CM never touches the QP: to give it the retry
 * count, ack timeout, PSN and read depths of @param, ready it with
 * cep_qp_ready_accept(), or leave cep_qp_rts() until %CEP_EVENT_ESTABLISHED.
 *
 * Return: 0; -ERANGE for read depths above the event's; -EBUSY if another CEP has
 * the QP; -EPERM if the QP is not the caller's; -EMSGSIZE; -EBADFD if the request
 * has been withdrawn or has expired, in which case an event says so.
 */
static inline int cep_accept(struct cep_channel *channel, uint32_t cep,
			     const struct cep_conn_param *param, const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_ACCEPT, cep, param, sizeof(*param), data, len);
}

int cep_discard(struct cep_channel *channel, uint32_t cep);
int cep_establish(struct cep_channel *channel, uint32_t cep);

/* Either side */

/**
 * cep_reject() - say no to %CEP_EVENT_REQUEST or %CEP_EVENT_REPLY
 * @channel: the channel
 * @cep: the CEP
 * @param: the reason; NULL for %CEP_REJ_CONSUMER
 * @data: private data for the peer's %CEP_EVENT_REJECTED
 * @len: at most %CEP_REJ_DATA_MAX
 *
 * The final event %CEP_EVENT_CLOSED follows, with -ECANCELED.
 *
 * Return: 0; -EMSGSIZE; -EBADFD if the handshake is over.
 */
static inline int cep_reject(struct cep_channel *channel, uint32_t cep,
			     const struct cep_answer_param *param, const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_REJECT, cep, param, sizeof(*param), data, len);
}

int cep_delay(struct cep_channel *channel, uint32_t cep, uint64_t time_us,
	      const void *data, size_t len);
int cep_disconnect(struct cep_channel *channel, uint32_t cep, const void *data, size_t len);

/* Service ID resolution. cep_cancel() or cep_destroy() ends a registration. */

/**
 * cep_sidr_register() - offer a datagram service
 * @channel: the channel
 * @cep: an idle CEP
 * @param: as for cep_listen()
 *
 * With %CEP_LISTEN_SIDR_ANSWER the kernel answers each query. Otherwise each
 * arrives as %CEP_EVENT_SIDR_REQUEST on a new CEP, for cep_sidr_respond().
 *
 * Return: as cep_listen(); -EPERM if the kernel is to answer with a QP that is not
 * the caller's on every device that the address covers.
 */
static inline int cep_sidr_register(struct cep_channel *channel, uint32_t cep,
				    struct cep_listen_param *param)
{
	param->flags |= CEP_LISTEN_SIDR;
	return cep_listen(channel, cep, param);
}

/**
 * cep_sidr_query() - ask for a datagram service's QP number and Q_Key
 * @channel: the channel
 * @cep: a CEP that has a path
 * @param: the timeout and retries; NULL for the defaults
 * @data: private data for the peer's %CEP_EVENT_SIDR_REQUEST
 * @len: at most %CEP_SIDR_REQ_DATA_MAX, less %CEP_IP_HEADER_SIZE for an IP service
 *
 * One final event follows: %CEP_EVENT_SIDR_REPLY, with -ECONNREFUSED if the peer
 * refused, or %CEP_EVENT_FAILED with -ETIMEDOUT.
 *
 * Return: 0; -EDESTADDRREQ without a path; -EMSGSIZE; -EBADFD if the CEP is in
 * use.
 */
static inline int cep_sidr_query(struct cep_channel *channel, uint32_t cep,
				 const struct cep_query_param *param, const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_SIDR_QUERY, cep, param, sizeof(*param), data, len);
}

/**
 * cep_sidr_respond() - answer %CEP_EVENT_SIDR_REQUEST
 * @channel: the channel
 * @cep: the query's CEP
 * @param: the QP number and Q_Key, or a reason to refuse
 * @data: private data for the peer's %CEP_EVENT_SIDR_REPLY
 * @len: at most %CEP_SIDR_REP_DATA_MAX
 *
 * The final event %CEP_EVENT_CLOSED follows. The CEP may be destroyed at once.
 *
 * Return: 0; -EPERM if the QP is not the caller's; -EMSGSIZE; -EINVAL; -EBADFD if
 * the query has expired.
 */
static inline int cep_sidr_respond(struct cep_channel *channel, uint32_t cep,
				   const struct cep_answer_param *param,
				   const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_SIDR_RESPOND, cep, param, sizeof(*param), data, len);
}

/* Alternate paths */

int cep_set_alternate(struct cep_channel *channel, uint32_t cep, const struct cep_path *path,
		      const void *data, size_t len);
int cep_migrated(struct cep_channel *channel, uint32_t cep, struct cep_path *old_path);
int cep_migrated_reload(struct cep_channel *channel, uint32_t cep, const void *data, size_t len);

/**
 * cep_alternate_respond() - answer %CEP_EVENT_ALTERNATE_REQUEST
 * @channel: the channel
 * @cep: the passive CEP
 * @param: a reason to refuse; NULL to agree, after cep_qp_load_alternate()
 * @data: private data for the peer's %CEP_EVENT_ALTERNATE_REPLY
 * @len: at most %CEP_APR_DATA_MAX
 *
 * No event follows.
 *
 * Return: 0; -EMSGSIZE; -EBADFD if no LAP is waiting.
 */
static inline int cep_alternate_respond(struct cep_channel *channel, uint32_t cep,
					const struct cep_answer_param *param,
					const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_ALTERNATE_RESPOND, cep, param, sizeof(*param), data, len);
}

/* Events */

int cep_read(struct cep_channel *channel, struct cep_event *events, size_t max_events);
int cep_wait(struct cep_channel *channel, const uint32_t *ceps, size_t num_ceps,
	     struct cep_event *events, size_t max_events, uint64_t timeout_us);
int cep_read_ahead(struct cep_channel *channel, uint64_t timeout_us);
int cep_next_event(struct cep_channel *channel, struct cep_event *event);

/**
 * cep_event_context() - the context of an event's CEP, as a pointer
 * @event: the event
 *
 * Return: what cep_create() or cep_set_context() was given; for a new request,
 * what its listener was.
 */
static inline void *cep_event_context(const struct cep_event *event)
{
	return (void *)(uintptr_t)event->context;
}

/**
 * struct cep_callback - what a CEP's context points to, for cep_dispatch()
 * @handler: takes each of the CEP's events; @callback is this structure, which is
 *	usually a member of the program's own object
 */
struct cep_callback {
	void (*handler)(struct cep_channel *channel, struct cep_callback *callback,
			const struct cep_event *event);
};

int cep_dispatch(struct cep_channel *channel, uint64_t timeout_us);

/* Blocking calls. Each fills @event with the outcome and returns its status. */

/**
 * cep_resolve_wait() - cep_resolve(), and wait for the path
 * @channel: the channel
 * @cep: an idle CEP
 * @param: as for cep_resolve()
 * @event: receives %CEP_EVENT_RESOLVED, or the failure
 *
 * Return: as cep_call_wait().
 */
static inline int cep_resolve_wait(struct cep_channel *channel, uint32_t cep,
				   const struct cep_resolve_param *param, struct cep_event *event)
{
	return cep_call_wait(channel, CEP_OP_RESOLVE, cep, param, sizeof(*param), NULL, 0, event);
}

/**
 * cep_connect_wait() - cep_connect(), and wait for the answer
 * @channel: the channel
 * @cep: a CEP that has a path
 * @param: as for cep_connect()
 * @data: private data
 * @len: its length
 * @event: receives %CEP_EVENT_REPLY, or the failure; peer to peer, perhaps
 *	%CEP_EVENT_REQUEST
 *
 * Return: as cep_call_wait().
 */
static inline int cep_connect_wait(struct cep_channel *channel, uint32_t cep,
				   const struct cep_conn_param *param, const void *data,
				   size_t len, struct cep_event *event)
{
	return cep_call_wait(channel, CEP_OP_CONNECT, cep, param, sizeof(*param), data, len,
			     event);
}

/**
 * cep_accept_wait() - cep_accept(), and wait for the confirmation
 * @channel: the channel
 * @cep: the request's CEP, whose QP should be ready
 * @param: as for cep_accept()
 * @data: private data
 * @len: its length
 * @event: receives %CEP_EVENT_ESTABLISHED, or the failure
 *
 * Return: as cep_call_wait(). After -ECONNRESET the peer has come and gone, and
 * may have sent data; disconnect or destroy the CEP.
 */
static inline int cep_accept_wait(struct cep_channel *channel, uint32_t cep,
				  const struct cep_conn_param *param, const void *data,
				  size_t len, struct cep_event *event)
{
	return cep_call_wait(channel, CEP_OP_ACCEPT, cep, param, sizeof(*param), data, len, event);
}

/**
 * cep_sidr_query_wait() - cep_sidr_query(), and wait for the answer
 * @channel: the channel
 * @cep: a CEP that has a path
 * @param: as for cep_sidr_query()
 * @data: private data
 * @len: its length
 * @event: receives %CEP_EVENT_SIDR_REPLY, or the failure
 *
 * Return: as cep_call_wait(): -ECONNREFUSED for a refusal, -ETIMEDOUT for silence.
 */
static inline int cep_sidr_query_wait(struct cep_channel *channel, uint32_t cep,
				      const struct cep_query_param *param, const void *data,
				      size_t len, struct cep_event *event)
{
	return cep_call_wait(channel, CEP_OP_SIDR_QUERY, cep, param, sizeof(*param), data, len,
			     event);
}

int cep_confirm_wait(struct cep_channel *channel, uint32_t cep, const void *data, size_t len,
		     struct cep_event *event);
int cep_disconnect_wait(struct cep_channel *channel, uint32_t cep, const void *data, size_t len,
			struct cep_event *event);

/* QPs. The program owns them; these only move them, by what an event says. */

int cep_open_device(uint32_t device, struct ibv_context **context);
uint32_t cep_device_id(struct ibv_device *device);
int cep_qp_attr(const struct cep_event *event, enum ibv_qp_state state,
		struct ibv_qp_attr *attr, int *mask);
void cep_ah_attr(const struct cep_path *path, struct ibv_ah_attr *attr);
void cep_qp_ece(struct ibv_qp *qp, struct cep_ece *ece);
int cep_qp_init(struct ibv_qp *qp, const struct cep_event *event);
int cep_qp_rtr(struct ibv_qp *qp, const struct cep_event *event);
int cep_qp_rts(struct ibv_qp *qp, const struct cep_event *event);
int cep_qp_ready(struct ibv_qp *qp, const struct cep_event *event);
int cep_qp_ready_accept(struct ibv_qp *qp, const struct cep_event *request,
			const struct cep_conn_param *param);
int cep_qp_load_alternate(struct ibv_qp *qp, const struct cep_event *event);
int cep_qp_event(struct cep_channel *channel, uint32_t cep, const struct ibv_async_event *event);

/* Addresses and names */

#define CEP_ADDR_STRLEN		96
#define CEP_EXPLAIN_STRLEN	160
#define CEP_HOST_ADDRS_MAX	32

int cep_addr_parse(struct cep_addr *addr, const char *host, const char *service);
int cep_addr_parse_all(struct cep_addr *addrs, size_t max_addrs, const char *host,
		       const char *service);
int cep_addr_from_sockaddr(struct cep_addr *addr, const struct sockaddr *sockaddr);
int cep_addr_format(const struct cep_addr *addr, char *text, size_t size);
int cep_default_traffic_class(const struct cep_addr *local);
int cep_explain(const struct cep_event *event, char *text, size_t size);
const char *cep_strerror(int status);
const char *cep_event_name(enum cep_event_type type);
const char *cep_state_name(enum cep_state state);
const char *cep_message_name(enum cep_message message);
const char *cep_reason_name(enum cep_message message, unsigned int reason);
const char *cep_reason_text(enum cep_message message, unsigned int reason);
const char *cep_cause_name(enum cep_cause cause);
const char *cep_cause_text(enum cep_cause cause);

/* Observing the CM */

int cep_list_ports(struct cep_channel *channel, uint64_t *cursor, struct cep_port_info *ports,
		   size_t max_ports);
int cep_list(struct cep_channel *channel, uint64_t *cursor, struct cep_entry *entries,
	     size_t max_entries);
int cep_dump(struct cep_channel *channel, unsigned long request, uint64_t *cursor, void *records,
	     size_t record_size, size_t max_records);

/**
 * cep_list_port_details() - cep_list_ports(), with the figures of path look-ups
 * @channel: the channel
 * @cursor: zero at first; each call advances it
 * @ports: room for the records
 * @max_ports: at least 1
 *
 * Return: as cep_dump().
 */
static inline int cep_list_port_details(struct cep_channel *channel, uint64_t *cursor,
					struct cep_port_details *ports, size_t max_ports)
{
	return cep_dump(channel, CEP_IOC_PORTS, cursor, ports, sizeof(*ports), max_ports);
}

/**
 * cep_list_details() - cep_list(), with each CEP's age, MTU, keepalive and label
 * @channel: the channel
 * @cursor: zero at first; each call advances it
 * @entries: room for the records
 * @max_entries: at least 1
 *
 * Return: as cep_dump().
 */
static inline int cep_list_details(struct cep_channel *channel, uint64_t *cursor,
				   struct cep_entry_details *entries, size_t max_entries)
{
	return cep_dump(channel, CEP_IOC_LIST, cursor, entries, sizeof(*entries), max_entries);
}

/**
 * cep_list_failures() - read the history of failed connects and broken connections
 * @channel: the channel
 * @cursor: zero at first; each call advances it, and at the end it waits for what is new
 * @failures: room for the records
 * @max_failures: at least 1
 *
 * Return: as cep_dump().
 */
static inline int cep_list_failures(struct cep_channel *channel, uint64_t *cursor,
				    struct cep_failure *failures, size_t max_failures)
{
	return cep_dump(channel, CEP_IOC_HISTORY, cursor, failures, sizeof(*failures), max_failures);
}

/**
 * cep_list_peers() - list the destinations that the CM knows
 * @channel: the channel
 * @cursor: zero at first; each call advances it
 * @peers: room for the records
 * @max_peers: at least 1
 *
 * Return: as cep_dump(); -EACCES without CAP_NET_ADMIN.
 */
static inline int cep_list_peers(struct cep_channel *channel, uint64_t *cursor,
				 struct cep_peer_info *peers, size_t max_peers)
{
	return cep_dump(channel, CEP_IOC_PEERS, cursor, peers, sizeof(*peers), max_peers);
}

int cep_kill(struct cep_channel *channel, const struct cep_entry *entry);
int cep_set_label(struct cep_channel *channel, const char *label);
int cep_read_counters(struct cep_channel *channel, uint32_t device, uint32_t port,
		      unsigned int flags, struct cep_counters *counters);

#ifdef __cplusplus
}
#endif

#endif
