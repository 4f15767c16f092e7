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

static inline int cep_set_options(struct cep_channel *channel, uint32_t cep,
				  const struct cep_options *options)
{
	return cep_call(channel, CEP_OP_SET_OPTIONS, cep, options, sizeof(*options), NULL, 0);
}

/* The active side */

static inline int cep_resolve(struct cep_channel *channel, uint32_t cep,
			      const struct cep_resolve_param *param)
{
	return cep_call(channel, CEP_OP_RESOLVE, cep, param, sizeof(*param), NULL, 0);
}

static inline int cep_set_path(struct cep_channel *channel, uint32_t cep,
			       const struct cep_path_param *param)
{
	return cep_call(channel, CEP_OP_SET_PATH, cep, param, sizeof(*param), NULL, 0);
}

static inline int cep_connect(struct cep_channel *channel, uint32_t cep,
			      const struct cep_conn_param *param, const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_CONNECT, cep, param, sizeof(*param), data, len);
}

int cep_confirm(struct cep_channel *channel, uint32_t cep, const void *data, size_t len);

/* The passive side */

static inline int cep_listen(struct cep_channel *channel, uint32_t cep,
			     struct cep_listen_param *param)
{
	struct cep_command command = cep_prepare(CEP_OP_LISTEN, cep, param, sizeof(*param),
						 NULL, 0);

	return cep_submit(channel, &command);
}

static inline int cep_accept(struct cep_channel *channel, uint32_t cep,
			     const struct cep_conn_param *param, const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_ACCEPT, cep, param, sizeof(*param), data, len);
}

int cep_discard(struct cep_channel *channel, uint32_t cep);
int cep_establish(struct cep_channel *channel, uint32_t cep);

/* Either side */

static inline int cep_reject(struct cep_channel *channel, uint32_t cep,
			     const struct cep_answer_param *param, const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_REJECT, cep, param, sizeof(*param), data, len);
}

int cep_delay(struct cep_channel *channel, uint32_t cep, uint64_t time_us,
	      const void *data, size_t len);
int cep_disconnect(struct cep_channel *channel, uint32_t cep, const void *data, size_t len);

/* Service ID resolution. cep_cancel() or cep_destroy() ends a registration. */

static inline int cep_sidr_register(struct cep_channel *channel, uint32_t cep,
				    struct cep_listen_param *param)
{
	param->flags |= CEP_LISTEN_SIDR;
	return cep_listen(channel, cep, param);
}

static inline int cep_sidr_query(struct cep_channel *channel, uint32_t cep,
				 const struct cep_query_param *param, const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_SIDR_QUERY, cep, param, sizeof(*param), data, len);
}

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

static inline void *cep_event_context(const struct cep_event *event)
{
	return (void *)(uintptr_t)event->context;
}

/* For cep_dispatch(), each CEP's context points to one of these, inside the program's object. */
struct cep_callback {
	void (*handler)(struct cep_channel *channel, struct cep_callback *callback,
			const struct cep_event *event);
};

int cep_dispatch(struct cep_channel *channel, uint64_t timeout_us);

/* Blocking calls. Each fills @event with the outcome and returns its status. */

static inline int cep_resolve_wait(struct cep_channel *channel, uint32_t cep,
				   const struct cep_resolve_param *param, struct cep_event *event)
{
	return cep_call_wait(channel, CEP_OP_RESOLVE, cep, param, sizeof(*param), NULL, 0, event);
}

static inline int cep_connect_wait(struct cep_channel *channel, uint32_t cep,
				   const struct cep_conn_param *param, const void *data,
				   size_t len, struct cep_event *event)
{
	return cep_call_wait(channel, CEP_OP_CONNECT, cep, param, sizeof(*param), data, len,
			     event);
}

static inline int cep_accept_wait(struct cep_channel *channel, uint32_t cep,
				  const struct cep_conn_param *param, const void *data,
				  size_t len, struct cep_event *event)
{
	return cep_call_wait(channel, CEP_OP_ACCEPT, cep, param, sizeof(*param), data, len, event);
}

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
int cep_qp_init(struct ibv_qp *qp, const struct cep_event *event);
int cep_qp_rtr(struct ibv_qp *qp, const struct cep_event *event);
int cep_qp_rts(struct ibv_qp *qp, const struct cep_event *event);
int cep_qp_ready(struct ibv_qp *qp, const struct cep_event *event);
int cep_qp_load_alternate(struct ibv_qp *qp, const struct cep_event *event);
int cep_qp_event(struct cep_channel *channel, uint32_t cep, const struct ibv_async_event *event);

/* Addresses and names */

#define CEP_ADDR_STRLEN		96
#define CEP_EXPLAIN_STRLEN	160

int cep_addr_parse(struct cep_addr *addr, const char *host, const char *service);
int cep_addr_from_sockaddr(struct cep_addr *addr, const struct sockaddr *sockaddr);
int cep_addr_format(const struct cep_addr *addr, char *text, size_t size);
int cep_explain(const struct cep_event *event, char *text, size_t size);
const char *cep_strerror(int status);
const char *cep_event_name(enum cep_event_type type);
const char *cep_state_name(enum cep_state state);
const char *cep_message_name(enum cep_message message);
const char *cep_reason_name(enum cep_message message, unsigned int reason);
const char *cep_reason_text(enum cep_message message, unsigned int reason);

/* Observing the CM */

int cep_list_ports(struct cep_channel *channel, uint64_t *cursor, struct cep_port_info *ports,
		   size_t max_ports);
int cep_list(struct cep_channel *channel, uint64_t *cursor, struct cep_entry *entries,
	     size_t max_entries);
int cep_read_counters(struct cep_channel *channel, uint32_t device, uint32_t port,
		      unsigned int flags, struct cep_counters *counters);

#ifdef __cplusplus
}
#endif

#endif
