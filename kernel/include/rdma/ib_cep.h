/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The connection endpoint API for kernel consumers. Parameters, events and
 * errnos are those of <rdma/ib_user_cep.h>; their size fields are ignored here.
 * Each function is documented where it is defined.
 */
#ifndef _RDMA_IB_CEP_H
#define _RDMA_IB_CEP_H

#include <linux/wait.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_user_cep.h>
#include <rdma/ib_verbs.h>

struct ib_cep_channel;

/**
 * struct ib_cep - the consumer's part of a connection endpoint
 * @context: the consumer's; a new request starts with its listener's
 * @context64: the same storage, as &cep_event.context reports it
 * @handle: the consumer's, reported as &cep_event.cep; a new request starts with 0
 */
struct ib_cep {
	union {
		void *context;
		u64 context64;
	};
	u32 handle;
};

/**
 * enum ib_cep_channel_flags - how a channel's CEPs behave
 * @IB_CEP_CHANNEL_RECLAIM: run the handler on a WQ_MEM_RECLAIM workqueue, whose
 *	rules it must obey, so that callbacks go on under memory reclaim. Resolving
 *	a RoCE address still depends on ib_core's workqueue, which has no rescuer.
 * @IB_CEP_CHANNEL_USER: act for the calling process: charge its user and memory
 *	cgroup. Every call on such a channel may sleep.
 * @IB_CEP_CHANNEL_IB_CM: behave as users of <rdma/ib_cm.h> expect. Private data is
 *	raw, depths and MTU are unchecked, QP numbers unclaimed and MRAs explicit.
 *	A call causes no event, except ib_cep_establish() and the end of timewait.
 *	A listener takes requests and queries alike, in all namespaces. Only the
 *	events for those and for their replies describe the paths and the QP.
 */
enum ib_cep_channel_flags {
	IB_CEP_CHANNEL_RECLAIM	= 1 << 0,
	IB_CEP_CHANNEL_USER	= 1 << 1,
	IB_CEP_CHANNEL_IB_CM	= 1 << 2,
};

/**
 * struct ib_cep_channel_attr - what a consumer's CEPs have in common
 * @name: shown to operators, usually KBUILD_MODNAME
 * @net: the namespace of addresses and devices; NULL for the initial one
 * @flags: &enum ib_cep_channel_flags
 * @handler: takes each event, in process context with no lock held, in order
 *	and one at a time for each CEP. It may sleep, and may destroy CEPs as
 *	ib_cep_destroy() describes. NULL if events are taken with ib_cep_wait().
 * @name_owner: optional, with a handler: name one CEP's owner better than @name
 *	does. Called in atomic context, never after ib_cep_destroy() and never
 *	for a request whose first event has not been handled.
 */
struct ib_cep_channel_attr {
	const char *name;
	struct net *net;
	u32 flags;
	void (*handler)(struct ib_cep *cep, const struct cep_event *event);
	void (*name_owner)(struct ib_cep *cep, char *name, size_t size);
};

/**
 * struct ib_cep_reader - one of several tasks that wait on a channel without a handler
 * @channel: the channel
 * @handles: the &ib_cep.handle of each CEP that it waits for
 * @count: how many; zero for every CEP
 * @entry: for wait_woken()
 */
struct ib_cep_reader {
	struct ib_cep_channel *channel;
	const u32 *handles;
	size_t count;
	struct wait_queue_entry entry;
};

/* These may sleep. */
struct ib_cep_channel *ib_cep_channel_open(const struct ib_cep_channel_attr *attr);
void ib_cep_channel_close(struct ib_cep_channel *channel);
int ib_cep_set_port_defaults(struct ib_cep_channel *channel,
			     const struct cep_port_defaults *defaults);
struct ib_cep *ib_cep_create(struct ib_cep_channel *channel, void *context);
void ib_cep_destroy(struct ib_cep *cep);
int ib_cep_resolve(struct ib_cep *cep, const struct cep_resolve_param *param);
int ib_cep_set_path(struct ib_cep *cep, const struct cep_path_param *param,
		    const struct ib_gid_attr *sgid_attr);
int ib_cep_set_alternate(struct ib_cep *cep, const struct cep_path_param *param,
			 const void *data, size_t len);
int ib_cep_migrated_reload(struct ib_cep *cep, const void *data, size_t len);
int ib_cep_modify_qp(struct ib_cep *cep, struct ib_qp *qp, enum ib_qp_state state);
int ib_cep_read_counters(u32 device, u32 port, u32 flags, struct cep_counters *counters);
int ib_cep_next_port(struct ib_cep_channel *channel, u64 *cursor, struct cep_port_info *info);
int ib_cep_next_entry(struct ib_cep_channel *channel, bool all_users, u64 *cursor,
		      struct cep_entry *entry);
int ib_cep_next_port_details(struct ib_cep_channel *channel, u64 *cursor,
			     struct cep_port_details *details);
int ib_cep_next_entry_details(struct ib_cep_channel *channel, bool all_users, u64 *cursor,
			      struct cep_entry_details *details);
int ib_cep_next_failure(struct ib_cep_channel *channel, bool all_users, u64 *cursor,
			struct cep_failure *failure);
int ib_cep_next_peer(struct ib_cep_channel *channel, u64 *cursor, struct cep_peer_info *info);
int ib_cep_kill(struct ib_cep_channel *channel, bool all_users, const struct cep_kill *kill);
int ib_cep_channel_set_label(struct ib_cep_channel *channel, const char *label);

/* These can be called in any context, interrupts included. */
void ib_cep_set_owner(struct ib_cep *cep, const void *code);
int ib_cep_set_options(struct ib_cep *cep, const struct cep_options *options);
int ib_cep_set_discriminator(struct ib_cep *cep, size_t offset, const void *data, size_t len);
int ib_cep_listen(struct ib_cep *cep, struct cep_listen_param *param);
int ib_cep_share_listener(struct ib_cep *cep);
int ib_cep_connect(struct ib_cep *cep, const struct cep_conn_param *param,
		   const void *data, size_t len);
int ib_cep_accept(struct ib_cep *cep, const struct cep_conn_param *param,
		  const void *data, size_t len);
int ib_cep_confirm(struct ib_cep *cep, const void *data, size_t len);
int ib_cep_reject(struct ib_cep *cep, const struct cep_answer_param *param,
		  const void *data, size_t len);
int ib_cep_discard(struct ib_cep *cep);
int ib_cep_delay(struct ib_cep *cep, u64 time_us, const void *data, size_t len);
int ib_cep_establish(struct ib_cep *cep);
int ib_cep_disconnect(struct ib_cep *cep, enum cep_disconnect_mode mode,
		      const void *data, size_t len);
int ib_cep_cancel(struct ib_cep *cep);
int ib_cep_sidr_query(struct ib_cep *cep, const struct cep_query_param *param,
		      const void *data, size_t len);
int ib_cep_sidr_respond(struct ib_cep *cep, const struct cep_answer_param *param,
			const void *data, size_t len);
int ib_cep_alternate_respond(struct ib_cep *cep, const struct cep_answer_param *param,
			     const void *data, size_t len);
int ib_cep_migrated(struct ib_cep *cep, struct cep_path *old_path);

enum cep_state ib_cep_state(struct ib_cep *cep);
void ib_cep_describe(struct ib_cep *cep, struct cep_event *event);
int ib_cep_init_qp_attr(struct ib_cep *cep, struct ib_qp_attr *attr, int *mask);
struct ib_device *ib_cep_get_device(struct ib_cep *cep);
const struct ib_gid_attr *ib_cep_sgid_attr(struct ib_cep *cep);
void ib_cep_path_from_rec(struct cep_path *path, const struct sa_path_rec *rec);

/* For channels without a handler. */
struct ib_cep *ib_cep_get_event(struct ib_cep_channel *channel, struct ib_cep *only,
				struct cep_event *event);
bool ib_cep_channel_ready(struct ib_cep_channel *channel);
wait_queue_head_t *ib_cep_channel_waitqueue(struct ib_cep_channel *channel);
void ib_cep_reader_add(struct ib_cep_reader *reader);
void ib_cep_reader_remove(struct ib_cep_reader *reader);
struct ib_cep *ib_cep_wait(struct ib_cep_channel *channel, struct ib_cep *const *ceps,
			   size_t count, struct cep_event *event, u64 timeout_us);
int ib_cep_await(struct ib_cep *cep, enum cep_event_type goal, struct cep_event *event);

/**
 * ib_cep_accept_wait() - ib_cep_accept(), and wait until the connection is up or lost
 * @cep: a request's CEP, on a channel without a handler
 * @param: this side's half
 * @data: private data
 * @len: its length
 * @event: receives the outcome, unless ib_cep_accept() itself fails
 *
 * Return: as for ib_cep_accept(), then as for ib_cep_await().
 */
static inline int ib_cep_accept_wait(struct ib_cep *cep, const struct cep_conn_param *param,
				     const void *data, size_t len, struct cep_event *event)
{
	return ib_cep_accept(cep, param, data, len) ?:
	       ib_cep_await(cep, CEP_EVENT_ESTABLISHED, event);
}

/**
 * ib_cep_device_id() - the number that addresses and paths name a device by
 * @device: the device
 *
 * Return: its ID, never zero.
 */
static inline u32 ib_cep_device_id(const struct ib_device *device)
{
	return device->index + 1;
}

#endif
