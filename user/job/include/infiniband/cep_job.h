/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef INFINIBAND_CEP_JOB_H
#define INFINIBAND_CEP_JOB_H

#include <sys/types.h>
#include <infiniband/cep_job_av.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Parallel jobs
 *
 * libucm-job lets the ranks of a parallel job address each other by number, and
 * connects two of them when they first need it. A rank calls cep_job_open() and
 * cep_job_start(), then cep_job_send() and cep_job_get_event(), and at last
 * cep_job_finalize().
 *
 * A peer is a 64-bit number. In the caller's own job it is simply the rank; see
 * cep_job_peer() for other jobs.
 *
 * Calls fail with a negative errno, and cep_job_last_error() says why in words.
 * Between start and finalize any thread may make any call. A timeout is in
 * milliseconds, and a negative one means none. Each struct starts with its size,
 * which whoever allocates it sets; a longer one is accepted if its tail is zero,
 * and so is that of an earlier release.
 */

struct cep_job;

/* Bytes that the two ends of a QP can hand each other while connecting. */
#define CEP_JOB_DATA_MAX 48
/* Limits of cep_job_publish(): a key's characters and a value's bytes. */
#define CEP_JOB_KEY_MAX 32
#define CEP_JOB_VALUE_MAX 65536
/* Bytes in the address that a channel, and a connection method, can publish. */
#define CEP_JOB_CHANNEL_ADDRESS_MAX 32
#define CEP_JOB_ADDRESS_MAX 40

/**
 * struct cep_job_bootstrap - a launcher's services, supplied by the caller
 * @size: sizeof(struct cep_job_bootstrap)
 * @rank: this process's rank
 * @ranks: the number of ranks
 * @local_rank: this process's index among the ranks on its node
 * @name: the same in all ranks, and different from that of any other job
 * @context: first argument of each callback
 * @put: store a value under a key of this rank
 * @barrier: return 0 once all ranks have entered and can get what was put
 *	before, or -ETIMEDOUT after the timeout
 * @get: copy a rank's value and return its length; it may be fetched only now
 *
 * Callbacks fail with a negative errno. They run one at a time, and only inside
 * the caller's own calls into the library.
 */
struct cep_job_bootstrap {
	uint32_t size;
	uint32_t rank;
	uint32_t ranks;
	uint32_t local_rank;
	const char *name;
	void *context;
	int (*put)(void *context, const char *key, const void *value, size_t len);
	int (*barrier)(void *context, int timeout_ms);
	ssize_t (*get)(void *context, uint32_t rank, const char *key, void *value,
		       size_t room);
};

/**
 * struct cep_job_adapter - verbs objects of the caller's for the job to use
 * @size: sizeof(struct cep_job_adapter)
 * @reserved: zero
 * @context: the open device
 * @pd: its protection domain, or NULL to have one made
 * @send_cq: likewise; only with %CEP_JOB_WIRING_ONLY
 * @recv_cq: likewise; may be @send_cq
 * @srq: likewise
 *
 * They stay the caller's, and must outlive the job.
 */
struct cep_job_adapter {
	uint32_t size;
	uint32_t reserved;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_srq *srq;
};

/**
 * enum cep_job_flags - flags of &struct cep_job_options
 * @CEP_JOB_WIRING_ONLY: only make connections. The caller owns every work
 *	request, completion and work request ID, and cep_job_send() is refused.
 * @CEP_JOB_STANDBY_PORTS: with %CEP_JOB_WIRING_ONLY, the caller is ready for a QP
 *	on any of the job's ports, so the library may add ports that stand by for
 *	peers whom the rails do not reach. Other jobs always have them.
 * @CEP_JOB_STANDALONE: leave any launcher alone, and be a job of one that accepts
 *	every process which knows its name; see cep_job_get_name(). It keeps the rank
 *	that a launcher's variables give it, so that messages and cepctl can name it.
 */
enum cep_job_flags {
	CEP_JOB_WIRING_ONLY = 1 << 0,
	CEP_JOB_STANDBY_PORTS = 1 << 1,
	CEP_JOB_STANDALONE = 1 << 2,
};

/**
 * struct cep_job_options - what cep_job_open() should do; zero means default
 * @size: sizeof(struct cep_job_options)
 * @flags: &enum cep_job_flags
 * @settings: "name=value" words, such as "devices=mlx5_0,mlx5_1 qps_per_port=2".
 *	Each overrides the environment variable CEP_JOB_NAME.
 * @bootstrap: the caller's launcher services, in place of PMIx or PMI-1
 * @adapters: array of the adapters to use, in place of a search
 * @adapter_count: its length
 * @reserved: zero
 */
struct cep_job_options {
	uint32_t size;
	uint32_t flags;
	const char *settings;
	const struct cep_job_bootstrap *bootstrap;
	const struct cep_job_adapter *adapters;
	uint32_t adapter_count;
	uint32_t reserved;
};

/**
 * cep_job_open() - find the launcher, choose ports and set up the adapters
 * @options: the options, or NULL
 * @job: receives the job
 *
 * No other rank can reach this one until cep_job_start(). In between, a runtime
 * may register memory, hooks, a channel and connection methods. A process that no
 * launcher has started is a job of one.
 *
 * Return: 0; -EINVAL for a wrong setting; -ENODEV or -ENETDOWN if the ports
 * asked for are missing or down; -ENXIO under a launcher that offers neither PMIx
 * nor PMI-1; or a verbs error.
 */
int cep_job_open(const struct cep_job_options *options, struct cep_job **job);

/**
 * cep_job_start() - publish this rank's address and wait for all others
 * @job: an open job
 *
 * From here on a thread of the library answers peers, whatever the caller does.
 * With eager wiring the call returns once all other ranks are connected. After
 * a failure only cep_job_finalize() is of use.
 *
 * Return: 0; -EINVAL for an unknown method name; -EPROTONOSUPPORT if a port has
 * no usable method; -ETIMEDOUT if a rank did not arrive; or a connection's error.
 */
int cep_job_start(struct cep_job *job);

/**
 * cep_job_finalize() - deliver what was sent, wait for all ranks, free the job
 * @job: the job; freed whatever the result, along with all its events
 *
 * Peers can connect and send until all ranks have arrived; what they send is
 * dropped. Each of the two waits is bounded by the barrier_timeout setting.
 *
 * Return: 0; -ETIMEDOUT if a peer did not take our messages; the barrier's error;
 * or a failure that the caller has not been told of: that of an event which it
 * has not taken, of a send, or of a peer that has died meanwhile.
 */
int cep_job_finalize(struct cep_job *job);

/**
 * cep_job_last_error() - say why this thread's last failed call failed
 *
 * Return: a text that names the setting, port or rank concerned. It is valid
 * until the thread's next call into the library.
 */
const char *cep_job_last_error(void);

/**
 * struct cep_job_info - a job and its counters
 * @size: sizeof(struct cep_job_info)
 * @rank: this process's rank
 * @ranks: the number of ranks
 * @local_rank: this process's index among the ranks on its node
 * @key: a hash of the job's name
 * @launcher: "pmix", "pmi1", "callbacks" or "none"
 * @ports: the number of local ports: the rails, then those that stand by
 * @qps_per_port: QPs to each peer on each rail
 * @message_size: the most that cep_job_send() takes
 * @connections: connections that are up now
 * @initiated: connections that came up on this rank's request
 * @accepted: connections that came up on a peer's request
 * @crossed: requests that arrived while this rank was connecting to the same peer
 * @strangers: requests refused as malformed or from outside the known jobs
 * @rails: the most ports that one connection uses
 * @reserved: zero
 */
struct cep_job_info {
	uint32_t size;
	uint32_t rank;
	uint32_t ranks;
	uint32_t local_rank;
	uint64_t key;
	const char *launcher;
	uint32_t ports;
	uint32_t qps_per_port;
	uint32_t message_size;
	uint32_t connections;
	uint64_t initiated;
	uint64_t accepted;
	uint64_t crossed;
	uint64_t strangers;
	uint32_t rails;
	uint32_t reserved;
};

/**
 * cep_job_query() - describe a job
 * @job: the job
 * @info: receives the description
 *
 * Return: 0 or -EINVAL.
 */
int cep_job_query(struct cep_job *job, struct cep_job_info *info);

/**
 * enum cep_job_port_flags - flags of &struct cep_job_port
 * @CEP_JOB_PORT_GRH: packets need a global route header
 * @CEP_JOB_PORT_STANDBY: used only where it reaches a peer better than a rail does
 */
enum cep_job_port_flags {
	CEP_JOB_PORT_GRH = 1 << 0,
	CEP_JOB_PORT_STANDBY = 1 << 1,
};

/**
 * struct cep_job_port - one local port and its adapter's resources
 * @size: sizeof(struct cep_job_port)
 * @index: its index in the job
 * @gid: one of its addresses
 * @gid_index: that GID's index
 * @gid_type: an enum ibv_gid_type
 * @lid: the LID, or 0 on RoCE
 * @pkey: the chosen P_Key
 * @pkey_index: that P_Key's index
 * @port_num: the port's number on its adapter
 * @link_layer: IBV_LINK_LAYER_INFINIBAND or IBV_LINK_LAYER_ETHERNET
 * @mtu: an enum ibv_mtu, that of the interface that has @gid
 * @traffic_class: the traffic class of its packets
 * @context: the open device
 * @pd: its protection domain
 * @send_cq: where sends complete
 * @recv_cq: where receives complete
 * @channel: completion channel of the CQs that the library made, or NULL
 * @srq: the shared receive queue of its RC QPs, or NULL
 * @xrc_srq: the receive queue for XRC, or NULL if XRC is not in use
 * @flags: &enum cep_job_port_flags
 * @ifindex: on RoCE, the interface that has @gid; on InfiniBand, the partition's
 *	IPoIB interface, or 0
 * @address_id: the number by which peers know @gid
 * @sl: the service level to use if none is given
 * @reserved: zero
 *
 * cep_job_query_port() gives the address that was best when the job was opened. Each
 * connection has its own; ibv_query_qp() tells which, and the MTU that goes with it.
 * A port that is in several partitions appears once for each.
 */
struct cep_job_port {
	uint32_t size;
	uint32_t index;
	union ibv_gid gid;
	uint32_t gid_index;
	uint32_t gid_type;
	uint16_t lid;
	uint16_t pkey;
	uint16_t pkey_index;
	uint8_t port_num;
	uint8_t link_layer;
	uint32_t mtu;
	uint32_t traffic_class;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_comp_channel *channel;
	struct ibv_srq *srq;
	struct ibv_srq *xrc_srq;
	uint32_t flags;
	uint32_t ifindex;
	uint16_t address_id;
	uint8_t sl;
	uint8_t reserved[5];
};

/**
 * cep_job_query_port() - describe a local port
 * @job: the job
 * @index: from 0 to the number of ports less one
 * @port: receives the description
 *
 * Return: 0, -ENOENT or -EINVAL.
 */
int cep_job_query_port(struct cep_job *job, unsigned int index, struct cep_job_port *port);

/**
 * struct cep_job_peer_info - what a peer published, and how we stand with it
 * @size: sizeof(struct cep_job_peer_info)
 * @ports: its number of ports
 * @vendor_id: the vendor of its first adapter
 * @vendor_part_id: that adapter's model
 * @qps: QPs in our connection to it, or 0 unless that is up and uses an adapter
 * @error: the negative errno with which the connection failed, or 0
 */
struct cep_job_peer_info {
	uint32_t size;
	uint32_t ports;
	uint32_t vendor_id;
	uint32_t vendor_part_id;
	uint32_t qps;
	int32_t error;
};

/**
 * cep_job_query_peer() - describe a peer, without connecting to it
 * @job: a started job
 * @peer: the peer
 * @info: receives the description
 *
 * Return: 0, -ENOENT for no such peer, or the launcher's error.
 */
int cep_job_query_peer(struct cep_job *job, uint64_t peer, struct cep_job_peer_info *info);

/**
 * struct cep_job_qp - one QP of a connection
 * @size: sizeof(struct cep_job_qp)
 * @index: its index in the connection, the same at both ends
 * @peer: the peer
 * @qp: the QP. With XRC other peers share it.
 * @method: the name of the connection method, or "self"
 * @port: the index of its local port
 * @remote_srqn: with XRC, the SRQ number to put in each work request
 * @sends: messages that cep_job_send() has posted on it
 * @data_len: the length of @data
 * @reserved: zero
 * @data: what the peer's prepare hook wrote for this QP
 */
struct cep_job_qp {
	uint32_t size;
	uint32_t index;
	uint64_t peer;
	struct ibv_qp *qp;
	const char *method;
	uint32_t port;
	uint32_t remote_srqn;
	uint64_t sends;
	uint32_t data_len;
	uint32_t reserved;
	uint8_t data[CEP_JOB_DATA_MAX];
};

/**
 * cep_job_query_qp() - describe one QP of a connection that is up
 * @job: a started job
 * @peer: the peer
 * @index: from 0 to the connection's number of QPs less one
 * @qp: receives the description
 *
 * With %CEP_JOB_WIRING_ONLY the QP stays valid, if only in the error state, until
 * the event that ends the connection is put back or the closed hook returns.
 *
 * Return: 0, -ENOTCONN, or -ENOENT for no such peer or QP. A connection through
 * shared memory has none.
 */
int cep_job_query_qp(struct cep_job *job, uint64_t peer, unsigned int index,
		     struct cep_job_qp *qp);

/**
 * enum cep_job_event_type - what happened
 * @CEP_JOB_EVENT_RECEIVED: a message came; a peer's messages come in order
 * @CEP_JOB_EVENT_SENT: a send failed, or one with %CEP_JOB_SEND_SIGNAL arrived
 * @CEP_JOB_EVENT_WRITABLE: a send that got -EAGAIN is worth trying again
 * @CEP_JOB_EVENT_CONNECTED: all QPs of a connection are ready, whoever asked
 * @CEP_JOB_EVENT_DISCONNECTED: either end closed the connection on purpose
 * @CEP_JOB_EVENT_FAILED: the connection broke or could not be made
 */
enum cep_job_event_type {
	CEP_JOB_EVENT_RECEIVED,
	CEP_JOB_EVENT_SENT,
	CEP_JOB_EVENT_WRITABLE,
	CEP_JOB_EVENT_CONNECTED,
	CEP_JOB_EVENT_DISCONNECTED,
	CEP_JOB_EVENT_FAILED,
};

/**
 * struct cep_job_event - one event, allocated by the library
 * @size: sizeof(struct cep_job_event)
 * @type: an &enum cep_job_event_type
 * @peer: the peer concerned
 * @handle: the sender of a message in the bound vector, or %CEP_JOB_AV_NONE
 * @context: what was given to cep_job_send()
 * @data: the message received
 * @message: for a failed connection, the rank and the reason in words; else ""
 * @len: the length of the message received or sent
 * @status: 0 or a negative errno
 */
struct cep_job_event {
	uint32_t size;
	uint32_t type;
	uint64_t peer;
	uint64_t handle;
	void *context;
	const void *data;
	const char *message;
	uint32_t len;
	int32_t status;
};

/**
 * cep_job_get_event() - take the next event
 * @job: a started job
 * @event: receives the event, which must go back through cep_job_put_event()
 * @timeout_ms: how long to wait for one
 *
 * Return: 0, or -EAGAIN if none came in time.
 */
int cep_job_get_event(struct cep_job *job, const struct cep_job_event **event,
		      int timeout_ms);

/**
 * cep_job_put_event() - give an event back
 * @job: its job
 * @event: the event
 *
 * Senders are held up while too many messages have not been given back.
 */
void cep_job_put_event(struct cep_job *job, const struct cep_job_event *event);

/**
 * cep_job_event_fd() - get a descriptor that is readable while events wait
 * @job: the job, which owns the descriptor; only poll it
 *
 * Return: the descriptor or a negative errno.
 */
int cep_job_event_fd(struct cep_job *job);

/**
 * enum cep_job_send_flags - flags of cep_job_send()
 * @CEP_JOB_SEND_SIGNAL: report success with an event too
 */
enum cep_job_send_flags {
	CEP_JOB_SEND_SIGNAL = 1 << 0,
};

/**
 * cep_job_send() - send a message, connecting first if need be
 * @job: a started job
 * @peer: any peer, the caller's own rank included
 * @data: the message; copied before the call returns
 * @len: its length, below 4 GiB and within any message_size setting
 * @context: returned in the send's event
 * @flags: &enum cep_job_send_flags
 *
 * It does not wait for the peer. If the connection fails, each send that is not
 * known to have arrived gets an event with the error, and further sends fail
 * until cep_job_connect() or cep_job_disconnect() is called or, without XRC, the
 * peer connects to us.
 *
 * Return: 0; -EAGAIN if the peer's queue is full or its connection is closing;
 * -EMSGSIZE; -ENOENT for no such peer; or why the peer cannot be reached.
 */
int cep_job_send(struct cep_job *job, uint64_t peer, const void *data, size_t len,
		 void *context, unsigned int flags);

/**
 * cep_job_flush() - wait until every send has arrived or failed
 * @job: a started job
 * @timeout_ms: how long to wait
 *
 * Return: 0 or -ETIMEDOUT.
 */
int cep_job_flush(struct cep_job *job, int timeout_ms);

/**
 * cep_job_connect() - start connecting to a peer, without sending
 * @job: a started job
 * @peer: the peer; an earlier failure is forgotten
 *
 * An event or a hook tells the result, within the connect_timeout setting.
 *
 * Return: 0, also if it is under way already; -EISCONN if it is up; -EAGAIN if it
 * is closing; -ENOENT; or -EHOSTUNREACH if we share no network, partition or method.
 */
int cep_job_connect(struct cep_job *job, uint64_t peer);

/**
 * enum cep_job_disconnect_flags - flags of cep_job_disconnect()
 * @CEP_JOB_DISCONNECT_FORCE: close now, and fail sends with -ECANCELED
 * @CEP_JOB_DISCONNECT_ABORT: close now, as a failure at both ends; sends fail with
 *	-ECONNABORTED, later ones too
 */
enum cep_job_disconnect_flags {
	CEP_JOB_DISCONNECT_FORCE = 1 << 0,
	CEP_JOB_DISCONNECT_ABORT = 1 << 1,
};

/**
 * cep_job_disconnect() - start closing the connection to one peer
 * @job: a started job
 * @peer: the peer; an earlier failure is forgotten, except with %CEP_JOB_DISCONNECT_ABORT
 * @flags: &enum cep_job_disconnect_flags
 *
 * Unless forced, what either end has sent is delivered first. Both ends get
 * %CEP_JOB_EVENT_DISCONNECTED, and may connect again. With %CEP_JOB_WIRING_ONLY
 * the connection closes at once, so wait for your completions first. With XRC
 * each direction is a connection of its own, and only its sender gets events.
 *
 * Return: 0, -ENOTCONN or -ENOENT.
 */
int cep_job_disconnect(struct cep_job *job, uint64_t peer, unsigned int flags);

/**
 * cep_job_notify() - report that data has arrived from a peer
 * @job: a job with %CEP_JOB_WIRING_ONLY
 * @peer: the peer
 *
 * Data can overtake the handshake's last message. This completes the connection
 * at once, where otherwise a resend would.
 *
 * Return: 0, -ENOTCONN or -ENOENT.
 */
int cep_job_notify(struct cep_job *job, uint64_t peer);

/**
 * struct cep_job_hooks - a runtime's say in each connection; all are optional
 * @size: sizeof(struct cep_job_hooks)
 * @reserved: zero
 * @context: first argument of each hook
 * @service_level: return the SL towards a peer from a local port, or a negative
 *	number for that of the sl setting
 * @create_qp: adjust the attributes with which a QP is about to be made
 * @modify_qp: adjust those with which it is about to enter INIT, RTR or RTS
 * @prepare: post receives now, before the peer can send. Write up to
 *	%CEP_JOB_DATA_MAX bytes for the peer and return their number; a negative
 *	errno fails the connection.
 * @retire: a QP that was prepared is about to be let go
 * @connected: called in place of queueing %CEP_JOB_EVENT_CONNECTED
 * @closed: likewise for %CEP_JOB_EVENT_DISCONNECTED and %CEP_JOB_EVENT_FAILED
 *
 * Hooks run one at a time, on the library's thread or inside a call. They may
 * use verbs, cep_job_query(), cep_job_query_port() and cep_job_query_qp(). Other
 * calls on the job fail with -EDEADLK.
 */
struct cep_job_hooks {
	uint32_t size;
	uint32_t reserved;
	void *context;
	int (*service_level)(void *context, uint64_t peer, unsigned int port);
	void (*create_qp)(void *context, const struct cep_job_qp *qp,
			  struct ibv_qp_init_attr_ex *attr);
	void (*modify_qp)(void *context, const struct cep_job_qp *qp,
			  struct ibv_qp_attr *attr, int *mask);
	int (*prepare)(void *context, const struct cep_job_qp *qp, void *data);
	void (*retire)(void *context, const struct cep_job_qp *qp);
	void (*connected)(void *context, const struct cep_job_event *event);
	void (*closed)(void *context, const struct cep_job_event *event);
};

/**
 * cep_job_set_hooks() - install a runtime's hooks
 * @job: a job that has not been started
 * @hooks: the hooks; copied
 *
 * Return: 0, -EINVAL, or -EBUSY once started.
 */
int cep_job_set_hooks(struct cep_job *job, const struct cep_job_hooks *hooks);

/**
 * struct cep_job_channel - the caller's own way to reach other ranks
 * @size: sizeof(struct cep_job_channel)
 * @fd: readable while a message waits
 * @context: first argument of each callback
 * @send: send a message of at most 256 bytes to the rank with that address
 * @receive: copy one waiting message and return its length, or -1 if none waits
 * @address_len: the length of @address
 * @reserved: zero
 * @address: how others reach this rank; the library publishes it
 *
 * The callbacks run like hooks and must not block. Messages may be lost,
 * repeated or reordered.
 */
struct cep_job_channel {
	uint32_t size;
	int32_t fd;
	void *context;
	void (*send)(void *context, const void *address, size_t address_len,
		     const void *message, size_t len);
	ssize_t (*receive)(void *context, void *message, size_t room);
	uint32_t address_len;
	uint32_t reserved;
	uint8_t address[CEP_JOB_CHANNEL_ADDRESS_MAX];
};

/**
 * cep_job_set_channel() - supply the channel of the "oob" connection method
 * @job: a job that has not been started
 * @channel: the channel; copied
 *
 * Return: 0, -EINVAL, or -EBUSY once started.
 */
int cep_job_set_channel(struct cep_job *job, const struct cep_job_channel *channel);

/**
 * cep_job_peer() - name a rank of a process group
 * @group: 0 for the caller's own job, or what cep_job_add_group() gave
 * @rank: the rank within the group
 *
 * Return: the peer. Its top half is @group and its bottom half @rank.
 */
static inline uint64_t cep_job_peer(uint32_t group, uint32_t rank)
{
	return (uint64_t)group << 32 | rank;
}

/**
 * cep_job_export_group() - describe all ranks of this job for another job
 * @job: a started job
 * @description: receives the description, in a fixed byte order; free() it
 * @len: receives its length
 *
 * Return: 0, -ENOMEM or the launcher's error.
 */
int cep_job_export_group(struct cep_job *job, void **description, size_t *len);

/**
 * cep_job_add_group() - make another job's ranks our peers
 * @job: a started job
 * @description: what that job's cep_job_export_group() gave
 * @len: its length
 * @group: receives the group's number; numbers are not used twice
 *
 * Two ranks can connect once each has added the other's job. A request that
 * comes earlier is repeated until its deadline.
 *
 * Return: 0, -EBADMSG, -EEXIST or -ENOMEM.
 */
int cep_job_add_group(struct cep_job *job, const void *description, size_t len,
		      uint32_t *group);

/**
 * cep_job_query_group() - get the size of a process group
 * @job: a started job
 * @group: the group's number
 * @ranks: receives its number of ranks
 *
 * Return: 0 or -ENOENT.
 */
int cep_job_query_group(struct cep_job *job, uint32_t group, uint32_t *ranks);

/**
 * cep_job_remove_group() - forget another job, forcing its connections closed
 * @job: a started job
 * @group: the group's number
 *
 * Return: 0, -ENOENT, or -EINVAL for group 0.
 */
int cep_job_remove_group(struct cep_job *job, uint32_t group);

/**
 * cep_job_peer_addr() - get a peer's address, as for an address vector
 * @job: a started job
 * @peer: the peer
 * @addr: receives the address of its first port; the caller sets the size
 *
 * Return: 0, -ENOENT, -EINVAL or the launcher's error.
 */
int cep_job_peer_addr(struct cep_job *job, uint64_t peer, struct cep_job_addr *addr);

/**
 * cep_job_bind_av() - use an address vector with a job
 * @job: the job
 * @av: the vector, which cannot be closed while bound; NULL unbinds
 *
 * Each message received then carries its sender's handle.
 *
 * Return: 0.
 */
int cep_job_bind_av(struct cep_job *job, struct cep_job_av *av);

/**
 * cep_job_handle_peer() - find the peer behind a handle of the bound vector
 * @job: a started job
 * @handle: the handle
 * @peer: receives the peer
 *
 * Return: 0, or -ENOENT if the handle or the job of its address is unknown.
 */
int cep_job_handle_peer(struct cep_job *job, uint64_t handle, uint64_t *peer);

/**
 * cep_job_publish() - store a value with the launcher
 * @job: the job
 * @key: letters, digits, '-' and '_'; each rank may use a key once
 * @value: the value, visible after the next cep_job_start() or cep_job_barrier()
 * @len: its length, up to %CEP_JOB_VALUE_MAX
 *
 * Return: 0, -EINVAL, -EMSGSIZE or the launcher's error.
 */
int cep_job_publish(struct cep_job *job, const char *key, const void *value, size_t len);

/**
 * cep_job_barrier() - wait for all ranks, through the launcher
 * @job: a started job; connections and messages keep moving meanwhile
 *
 * Return: 0, -ETIMEDOUT after the barrier_timeout setting, or the launcher's
 * error. Once a barrier has failed, all later ones do.
 */
int cep_job_barrier(struct cep_job *job);

/**
 * cep_job_lookup() - fetch a value that a rank of this job has published
 * @job: a started job
 * @rank: the rank
 * @key: the key
 * @value: receives the value
 * @room: the room at @value
 *
 * Return: the value's length, -ENOENT, -EMSGSIZE or the launcher's error.
 */
ssize_t cep_job_lookup(struct cep_job *job, uint32_t rank, const char *key, void *value,
		       size_t room);

#ifdef __cplusplus
}
#endif

#endif
