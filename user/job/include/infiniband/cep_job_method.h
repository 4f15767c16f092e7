/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef INFINIBAND_CEP_JOB_METHOD_H
#define INFINIBAND_CEP_JOB_METHOD_H

#include <infiniband/cep_job.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * DOC: Connection methods
 *
 * A method carries the handshake of one link, which is one QP of a connection.
 * The library makes the QPs, settles crossed requests and keeps the deadline.
 *
 * The active end gets connect(), and sends the link's hello and QP number. The
 * passive end passes the hello to cep_job_link_request(), calls
 * cep_job_link_ready() and answers with its own hello and QP number. The active
 * end then calls cep_job_link_reply() and cep_job_link_ready(), and confirms. Each
 * calls cep_job_link_established() once it knows that the other is ready.
 *
 * All of a method's functions run one at a time, and only they may make the calls
 * below. A cep_job_link_*() call that fails or returns nothing may have called
 * release() for any link, its own included.
 */

struct cep_job_host;
struct cep_job_timer;

/* The length of the library's opaque part of a request or reply. */
#define CEP_JOB_HELLO_SIZE 92
/* In place of a service level: the method may choose, and else it is 0. */
#define CEP_JOB_SL_AUTO 0xff
/* Wire indexes below this one belong to the library's own methods. */
#define CEP_JOB_METHOD_USER 128
/* A port's index is below this. */
#define CEP_JOB_PORTS_MAX 16
/* The one refusal that a method may report by itself, of a request or of a reply. */
#define CEP_JOB_REFUSED_QP_IN_USE 9

/**
 * enum cep_job_link_kind - what a link joins
 * @CEP_JOB_LINK_RC: two RC QPs
 * @CEP_JOB_LINK_XRC: the active end's XRC send QP and the passive end's receive QP
 * @CEP_JOB_LINK_XRC_JOIN: nothing new: only the hellos are exchanged, and
 *	cep_job_link_ready() does nothing
 */
enum cep_job_link_kind {
	CEP_JOB_LINK_RC,
	CEP_JOB_LINK_XRC,
	CEP_JOB_LINK_XRC_JOIN,
};

/**
 * struct cep_job_link - a method's view of one link, allocated by the library
 * @size: sizeof(struct cep_job_link)
 * @kind: an &enum cep_job_link_kind
 * @context: the method's own; NULL at first, and the only field it may write
 * @port: the local port, with the address that this link uses
 * @qp: the local QP, in INIT
 * @psn: a random first packet sequence number
 * @timeout_ms: how long the handshake may take, from connect() on
 * @resend_ms: how soon an unanswered message should be repeated
 * @sl: the service level, or %CEP_JOB_SL_AUTO
 * @read_depth: RDMA reads that may be outstanding in each direction
 * @retry_count: the QP's retry count
 * @rnr_retry: its RNR retry count
 * @remote_gid: at the active end, the GID of the other end's port
 * @remote_lid: likewise its LID
 * @mtu: the largest enum ibv_mtu of both ends
 * @address_len: the length of @address
 * @address: at the active end, what query() wrote for the other end's port
 * @hello: what to carry to the other end
 * @remote_address_id: at the active end, the other's number for @remote_gid
 */
struct cep_job_link {
	uint32_t size;
	uint32_t kind;
	void *context;
	const struct cep_job_port *port;
	struct ibv_qp *qp;
	uint32_t psn;
	uint32_t timeout_ms;
	uint32_t resend_ms;
	uint8_t sl;
	uint8_t read_depth;
	uint8_t retry_count;
	uint8_t rnr_retry;
	union ibv_gid remote_gid;
	uint16_t remote_lid;
	uint8_t mtu;
	uint8_t address_len;
	uint8_t address[CEP_JOB_ADDRESS_MAX];
	uint8_t hello[CEP_JOB_HELLO_SIZE];
	uint16_t remote_address_id;
};

/**
 * struct cep_job_route - what a handshake has settled
 * @size: sizeof(struct cep_job_route)
 * @remote_qpn: the other end's QP number
 * @send_psn: the first sequence number to send
 * @recv_psn: the first one to expect
 * @ah: the path to the other end
 * @mtu: an enum ibv_mtu
 * @initiator_depth: RDMA reads that we may have outstanding
 * @responder_resources: RDMA reads that the other end may have outstanding
 * @reserved: zero
 */
struct cep_job_route {
	uint32_t size;
	uint32_t remote_qpn;
	uint32_t send_psn;
	uint32_t recv_psn;
	struct ibv_ah_attr ah;
	uint32_t mtu;
	uint8_t initiator_depth;
	uint8_t responder_resources;
	uint16_t reserved;
};

/**
 * enum cep_job_method_flags - flags of &struct cep_job_method
 * @CEP_JOB_METHOD_IN_BAND: the handshake takes the link's own path, and so proves
 *	it. Otherwise the library tests the path first, if there is a choice.
 * @CEP_JOB_METHOD_ASKS_SA: given %CEP_JOB_SL_AUTO, the method asks the subnet
 *	administrator, so the library need not.
 */
enum cep_job_method_flags {
	CEP_JOB_METHOD_IN_BAND = 1 << 0,
	CEP_JOB_METHOD_ASKS_SA = 1 << 1,
};

/**
 * struct cep_job_method - a way of making connections
 * @size: sizeof(struct cep_job_method)
 * @index: its number on the wire, from %CEP_JOB_METHOD_USER to 255
 * @priority: from 0 to 100; "cm" has 60, "ud" 40 and "oob" 20
 * @name: its name in the methods and exclude_methods settings; not copied
 * @context: passed to @open
 * @open: set up for one job and store the state that the others are given.
 *	-EOPNOTSUPP drops the method quietly; other errors fail cep_job_start().
 * @query: set up for one port, write up to %CEP_JOB_ADDRESS_MAX bytes for peers
 *	and return their number. Errors are as for @open, for this port.
 * @connect: start a link's handshake; after an error @release is called
 * @notify: optional; data has arrived on a link that awaits its confirmation
 * @release: forget a link. Tell the other end, and whether it is on purpose.
 * @close: free the state; all links have been released
 * @flags: &enum cep_job_method_flags
 * @reserved: zero
 */
struct cep_job_method {
	uint32_t size;
	uint16_t index;
	uint16_t priority;
	const char *name;
	void *context;
	int (*open)(void *context, struct cep_job_host *host, void **state);
	int (*query)(void *state, const struct cep_job_port *port, void *address);
	int (*connect)(void *state, struct cep_job_link *link);
	void (*notify)(void *state, struct cep_job_link *link);
	void (*release)(void *state, struct cep_job_link *link, int on_purpose);
	void (*close)(void *state);
	uint32_t flags;
	uint32_t reserved;
};

/**
 * cep_job_register_method() - add a connection method
 * @job: a job that has not been started
 * @method: the method; copied
 *
 * Of the methods that two ports share, they use the one to which either gives
 * the highest priority, and among equals the one with the lowest index.
 *
 * Return: 0; -EINVAL; -EEXIST if the name or index is taken; -ENOSPC beyond
 * eight methods in all; or -EBUSY once started.
 */
int cep_job_register_method(struct cep_job *job, const struct cep_job_method *method);

/**
 * cep_job_link_request() - hand over a request that has arrived
 * @host: what open() was given
 * @port: the index of the local port that it is for
 * @hello: its hello
 * @link: receives the link to answer with. If its context is set the request is
 *	a repeat: answer as before.
 *
 * Return: 0, or a refusal from 1 to 255 for the other end's cep_job_link_refused().
 */
int cep_job_link_request(struct cep_job_host *host, unsigned int port, const void *hello,
			 struct cep_job_link **link);

/**
 * cep_job_link_reply() - hand over the reply to our request
 * @link: the link
 * @hello: the reply's hello
 *
 * Return: 0, or a negative errno after failing the connection.
 */
int cep_job_link_reply(struct cep_job_link *link, const void *hello);

/**
 * cep_job_link_refused() - report that our request was refused
 * @link: the link; it is released, and may be given to connect() again
 * @refusal: what the other end's cep_job_link_request() returned, or
 *	%CEP_JOB_REFUSED_QP_IN_USE if its CM still has a connection to our QP number
 */
void cep_job_link_refused(struct cep_job_link *link, int refusal);

/**
 * cep_job_link_ready() - move a link's QP to RTR and RTS
 * @link: the link
 * @route: where it leads
 *
 * Return: 0, or a negative errno after failing the connection.
 */
int cep_job_link_ready(struct cep_job_link *link, const struct cep_job_route *route);

/**
 * cep_job_link_established() - report that both ends of a link are ready
 * @link: the link; a repeated report is harmless
 */
void cep_job_link_established(struct cep_job_link *link);

/**
 * cep_job_link_closed() - report the end of a link, and so of its connection
 * @link: the link; it is released
 * @error: a negative errno, or 0 if the other end closed it on purpose
 * @reason: the error in words
 *
 * If a request fails for its path, as with -ENETUNREACH or -EHOSTUNREACH, the
 * library goes on with another.
 */
void cep_job_link_closed(struct cep_job_link *link, int error, const char *reason);

/**
 * cep_job_port_path() - build the path from a local port to a remote one
 * @port: the local port
 * @gid: the remote GID
 * @lid: the remote LID
 * @sl: the service level, or %CEP_JOB_SL_AUTO
 * @ah: receives the path
 */
void cep_job_port_path(const struct cep_job_port *port, const union ibv_gid *gid,
		       uint16_t lid, uint8_t sl, struct ibv_ah_attr *ah);

/**
 * cep_job_host_source() - describe a local port with one of its addresses
 * @host: what open() was given
 * @address_id: the address
 * @port: receives the description; the caller sets the size
 *
 * An address that is removed and added again gets another GID index, so ask before
 * each use.
 *
 * Return: 0, -EADDRNOTAVAIL while the address is gone, or -EINVAL.
 */
int cep_job_host_source(struct cep_job_host *host, unsigned int address_id,
			struct cep_job_port *port);

/**
 * cep_job_host_watch() - have a function called while a descriptor is readable
 * @host: what open() was given
 * @fd: the descriptor; keep it open until close()
 * @readable: the function
 * @arg: its argument
 *
 * Return: 0 or a negative errno.
 */
int cep_job_host_watch(struct cep_job_host *host, int fd, void (*readable)(void *arg),
		       void *arg);

/**
 * cep_job_timer_create() - make a timer
 * @host: what open() was given
 * @expired: called once each time that it expires
 * @arg: its argument
 *
 * Return: the timer, not yet running, or NULL.
 */
struct cep_job_timer *cep_job_timer_create(struct cep_job_host *host,
					   void (*expired)(void *arg), void *arg);

/**
 * cep_job_timer_set() - start, move or stop a timer
 * @timer: the timer
 * @delay_ms: the time from now, or a negative number to stop it
 */
void cep_job_timer_set(struct cep_job_timer *timer, int delay_ms);

/**
 * cep_job_timer_destroy() - stop and free a timer
 * @timer: the timer, which may be the one that is expiring
 */
void cep_job_timer_destroy(struct cep_job_timer *timer);

#ifdef __cplusplus
}
#endif

#endif
