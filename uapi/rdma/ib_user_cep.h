/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
#ifndef _UAPI_RDMA_IB_USER_CEP_H
#define _UAPI_RDMA_IB_USER_CEP_H

#include <linux/ioctl.h>
#include <linux/types.h>

/**
 * DOC: Conventions
 *
 * A connection endpoint (CEP) is one end of a connection, a listener, or one
 * service ID resolution (SIDR) exchange. Programs and kernel consumers describe
 * them with the same structures.
 *
 * Numbers are in CPU byte order and times in microseconds. A parameter left at
 * zero takes its default; where zero is also a useful value, a ``CEP_ZERO_*``
 * bit asks for it. Fields named out_* are written by the kernel.
 *
 * Every argument starts with its size and may grow. A longer structure than the
 * kernel knows is accepted if the excess is zero. Reserved fields must be zero.
 *
 * A device is named by its ID: one more than the index that ``rdma dev`` prints,
 * so that zero can mean "any".
 */

/**
 * DOC: Errors
 *
 * A command that fails changes nothing. Each errno has one meaning:
 *
 * - EACCES: the port, service ID or operation needs privilege.
 * - EADDRINUSE: the address overlaps another listener's.
 * - EADDRNOTAVAIL: the local address, GID, LID or P_Key is not on a usable port.
 * - EAFNOSUPPORT: that kind of address or service cannot be used on that link.
 * - EBADFD: the CEP's state does not allow the command.
 * - EBUSY: the QP belongs to another CEP.
 * - EDESTADDRREQ: the CEP has no path yet; resolve or set one.
 * - EDQUOT: the user has reached the limit on CEPs.
 * - EFAULT: a pointer is bad.
 * - EINTR: a signal came during a wait, or a fatal one before a command.
 * - EINVAL: a value is out of range, or values contradict each other.
 * - EISCONN: the connection is established already.
 * - EMSGSIZE: more private data than the message holds.
 * - ENOBUFS: too many look-ups, or peer-to-peer connects to one service, are under way.
 * - ENODATA: a structure or buffer is shorter than its first released size.
 * - ENODEV: the device or port is gone, or is not served by this CM.
 * - ENOENT: no such handle in this file, or no such connection to kill.
 * - ENOMEM: out of memory.
 * - ENOTTY: unknown ioctl.
 * - EOPNOTSUPP: unknown operation or flag, a reserved field that is not zero,
 *   or a feature that the connection lacks.
 * - EPERM: the QP does not exist or is another user's.
 * - ERANGE: an accept asks for what the request does not offer.
 * - ETIME: a wait ended with no event.
 * - E2BIG: a count is past its limit, or a longer structure's excess is not zero.
 *
 * Events add these, negated, in &cep_event.status:
 *
 * - ECANCELED: this side cancelled, rejected or discarded.
 * - ECONNABORTED: this side left a request unanswered until it expired.
 * - ECONNREFUSED: the peer said no; &cep_event.reason says why.
 * - ECOMM: the subnet administrator did not answer.
 * - ECONNRESET: keepalive found that the peer has restarted, or has lost the connection.
 * - EHOSTDOWN: the peer answered no keepalive probe.
 * - EHOSTUNREACH: no answer to ARP or neighbour discovery, or the subnet
 *   administrator knows no path.
 * - EMEDIUMTYPE: the IP route leaves by an interface that has no RDMA device.
 * - ENETDOWN: the local port is not active.
 * - ENETUNREACH: no IP route, or none through the chosen device.
 * - ETIMEDOUT: &cep_event.unanswered went unanswered.
 * - EXFULL: the neighbour table had no room for the next hop; raise gc_thresh3.
 */

#define CEP_DEVICE_PATH		"/dev/infiniband/cep"

/* Private data that each message holds. Receivers always get the whole field. */
#define CEP_REQ_DATA_MAX	92
#define CEP_MRA_DATA_MAX	222
#define CEP_REJ_DATA_MAX	148
#define CEP_REP_DATA_MAX	196
#define CEP_RTU_DATA_MAX	224
#define CEP_DREQ_DATA_MAX	220
#define CEP_DREP_DATA_MAX	224
#define CEP_SIDR_REQ_DATA_MAX	216
#define CEP_SIDR_REP_DATA_MAX	136
#define CEP_LAP_DATA_MAX	168
#define CEP_APR_DATA_MAX	148
#define CEP_DATA_MAX		224
#define CEP_INFO_MAX		72
/* Requests to an IP service lose this much to a header that the kernel adds and strips. */
#define CEP_IP_HEADER_SIZE	36

#define CEP_BATCH_MAX		4096	/* commands in a batch, CEPs or events in a wait */
#define CEP_READ_EVENT_SIZE	688	/* what read() gives of each event, in every release */
#define CEP_FOREVER		(~0ULL)
#define CEP_LABEL_SIZE		32
#define CEP_KEEPALIVE_MIN_US	1000000ULL
#define CEP_KEEPALIVE_MAX_US	3600000000ULL

/* Listening on this, or on zero, assigns an unused ID with the same top byte. */
#define CEP_ASSIGN_SERVICE_ID	0x0200000000000000ULL

enum cep_message {
	CEP_MSG_NONE,
	CEP_MSG_REQ,
	CEP_MSG_MRA,
	CEP_MSG_REJ,
	CEP_MSG_REP,
	CEP_MSG_RTU,
	CEP_MSG_DREQ,
	CEP_MSG_DREP,
	CEP_MSG_SIDR_REQ,
	CEP_MSG_SIDR_REP,
	CEP_MSG_LAP,
	CEP_MSG_APR,
	CEP_MSG_CLASS_PORT_INFO,
};

enum cep_state {
	CEP_STATE_IDLE,
	CEP_STATE_RESOLVING,
	CEP_STATE_RESOLVED,
	CEP_STATE_LISTEN,
	CEP_STATE_REQ_SENT,
	CEP_STATE_REQ_RCVD,
	CEP_STATE_REP_SENT,
	CEP_STATE_REP_RCVD,
	CEP_STATE_ESTABLISHED,
	CEP_STATE_LAP_SENT,
	CEP_STATE_LAP_RCVD,
	CEP_STATE_DREQ_SENT,
	CEP_STATE_DREQ_RCVD,
	CEP_STATE_PEER_GONE,
	CEP_STATE_TIMEWAIT,
	CEP_STATE_SIDR_REQ_SENT,
	CEP_STATE_SIDR_REQ_RCVD,
};

/* X(name, code on the wire, meaning): yields the enum here and the text in the library. */
#define CEP_REJECT_REASONS(X)								\
	X(NO_QP,		1,  "the peer has no QP available")			\
	X(NO_EEC,		2,  "the peer has no end-to-end context available")	\
	X(NO_RESOURCES,		3,  "the peer is out of resources")			\
	X(TIMEOUT,		4,  "the peer gave up waiting")				\
	X(UNSUPPORTED,		5,  "the peer does not support the request")		\
	X(BAD_COMM_ID,		6,  "the peer does not know this connection")		\
	X(BAD_COMM_INSTANCE,	7,  "the peer does not know this connection instance")	\
	X(NO_LISTENER,		8,  "nobody listens on that service")			\
	X(BAD_TRANSPORT,	9,  "the peer does not accept that transport")		\
	X(STALE,		10, "the peer still has a connection to that QP")	\
	X(NO_RDC,		11, "the reliable datagram channel does not exist")	\
	X(BAD_GID,		12, "the path's GID is not usable")			\
	X(BAD_LID,		13, "the path's LID is not usable")			\
	X(BAD_SL,		14, "the path's service level is not usable")		\
	X(BAD_TRAFFIC_CLASS,	15, "the path's traffic class is not usable")		\
	X(BAD_HOP_LIMIT,	16, "the path's hop limit is not usable")		\
	X(BAD_RATE,		17, "the path's rate is not usable")			\
	X(BAD_ALT_GID,		18, "the alternate path's GID is not usable")		\
	X(BAD_ALT_LID,		19, "the alternate path's LID is not usable")		\
	X(BAD_ALT_SL,		20, "the alternate path's service level is not usable")	\
	X(BAD_ALT_TRAFFIC_CLASS, 21, "the alternate path's traffic class is not usable") \
	X(BAD_ALT_HOP_LIMIT,	22, "the alternate path's hop limit is not usable")	\
	X(BAD_ALT_RATE,		23, "the alternate path's rate is not usable")		\
	X(CM_REDIRECT,		24, "redirected to another port and CM")		\
	X(PORT_REDIRECT,	25, "redirected to another port")			\
	X(BAD_MTU,		26, "the path's MTU is too large for the peer")		\
	X(TOO_FEW_READS,	27, "too few responder resources")			\
	X(CONSUMER,		28, "the peer's program refused, or exited")		\
	X(BAD_RNR_RETRY,	29, "the RNR retry count is not acceptable")		\
	X(DUPLICATE_COMM_ID,	30, "the communication ID is in use")			\
	X(BAD_CLASS_VERSION,	31, "the peer speaks another version of the protocol")	\
	X(BAD_FLOW_LABEL,	32, "the path's flow label is not usable")		\
	X(BAD_ALT_FLOW_LABEL,	33, "the alternate path's flow label is not usable")	\
	X(BAD_VENDOR_OPTION,	35, "a vendor option is not supported")

#define CEP_ALTERNATE_STATUSES(X)							\
	X(LOADED,		0,  "the alternate path is loaded")			\
	X(BAD_COMM_ID,		1,  "the peer does not know this connection")		\
	X(UNSUPPORTED,		2,  "the peer does not support alternate paths")	\
	X(REJECTED,		3,  "the peer refused the alternate path")		\
	X(REDIRECT,		4,  "redirected to another path")			\
	X(IS_CURRENT,		5,  "the path is the primary one")			\
	X(BAD_QPN,		6,  "the QP number does not match")			\
	X(BAD_LID,		7,  "the LID is not usable")				\
	X(BAD_GID,		8,  "the GID is not usable")				\
	X(BAD_FLOW_LABEL,	9,  "the flow label is not usable")			\
	X(BAD_TRAFFIC_CLASS,	10, "the traffic class is not usable")			\
	X(BAD_HOP_LIMIT,	11, "the hop limit is not usable")			\
	X(BAD_RATE,		12, "the rate is not usable")				\
	X(BAD_SL,		13, "the service level is not usable")

#define CEP_SIDR_STATUSES(X)								\
	X(VALID,		0,  "the service is available")				\
	X(NO_SERVICE,		1,  "nobody has registered that service")		\
	X(REJECTED,		2,  "refused by the peer's program")			\
	X(NO_QP,		3,  "the peer has no QP available")			\
	X(REDIRECT,		4,  "redirected to another port")			\
	X(BAD_VERSION,		5,  "the peer speaks another version of the protocol")

#define CEP_REJ_ENUM(name, code, text)	CEP_REJ_##name = (code),
#define CEP_APR_ENUM(name, code, text)	CEP_APR_##name = (code),
#define CEP_SIDR_ENUM(name, code, text)	CEP_SIDR_##name = (code),

enum cep_reject_reason { CEP_REJECT_REASONS(CEP_REJ_ENUM) };
enum cep_alternate_status { CEP_ALTERNATE_STATUSES(CEP_APR_ENUM) };
enum cep_sidr_status { CEP_SIDR_STATUSES(CEP_SIDR_ENUM) };

enum cep_transport {
	CEP_TRANSPORT_RC,
	CEP_TRANSPORT_UC,
	CEP_TRANSPORT_RD,	/* on the wire only: Linux has no RD QPs */
	CEP_TRANSPORT_XRC,	/* the active side is the initiator, the passive side the target */
	CEP_TRANSPORT_UNKNOWN,	/* shown to ib_cm IDs only */
};

/* The passive side's answer to an alternate path offered in a request. */
enum cep_failover {
	CEP_FAILOVER_ACCEPTED,
	CEP_FAILOVER_UNSUPPORTED,
	CEP_FAILOVER_REFUSED,
};

enum cep_family {
	CEP_FAMILY_IB,		/* GID or LID, and service ID; on any link */
	CEP_FAMILY_IP,		/* IP address and port, as rdma_cm has them; on RoCE and IPoIB */
};

/**
 * struct cep_addr - one end of a connection
 * @gid: GID, or IPv6 address, or IPv4 address mapped into one; zero for any
 * @service_id: for %CEP_FAMILY_IB
 * @lid: on InfiniBand and OPA; zero for any
 * @device: local ends only; zero for any
 * @scope_id: interface index, for link-local IPv6 addresses
 * @ip_port: for %CEP_FAMILY_IP
 * @family: &enum cep_family
 * @port: the device's port, counted from 1; local ends only; zero for any
 */
struct cep_addr {
	__u8 gid[16];
	__aligned_u64 service_id;
	__u32 lid;
	__u32 device;
	__u32 scope_id;
	__u16 ip_port;
	__u8 family;
	__u8 port;
};

enum cep_link {
	CEP_LINK_UNKNOWN,
	CEP_LINK_INFINIBAND,
	CEP_LINK_OPA,
	CEP_LINK_ROCE_V1,
	CEP_LINK_ROCE_V2,
};

/**
 * struct cep_path - a path record, as seen from this side
 * @sgid: local GID
 * @dgid: remote GID
 * @packet_life_us: one-way packet lifetime; default 268 ms
 * @out_ack_timeout_us: for the QP
 * @slid: local LID, path bits included; default: the port's
 * @dlid: remote LID
 * @flow_label: 20 bits
 * @device: default: the one that has @sgid
 * @pkey: default: the port's first
 * @mtu: in bytes; default: the port's
 * @out_pkey_index: for the QP
 * @out_sgid_index: for the QP
 * @port: default: the one that has @sgid
 * @link: &enum cep_link; default: the port's, and version 2 on RoCE
 * @sl: service level
 * @traffic_class: on RoCE version 2, the IP type of service
 * @hop_limit: on InfiniBand, zero means no global route header
 * @rate: static rate, as enum ibv_rate
 * @out_path_bits: for the QP
 * @reserved: zero
 * @out_dmac: the next hop, on RoCE
 * @reserved2: zero
 *
 * A path from an event can be passed back in; its out_* fields are ignored.
 */
struct cep_path {
	__u8 sgid[16];
	__u8 dgid[16];
	__aligned_u64 packet_life_us;
	__aligned_u64 out_ack_timeout_us;
	__u32 slid;
	__u32 dlid;
	__u32 flow_label;
	__u32 device;
	__u16 pkey;
	__u16 mtu;
	__u16 out_pkey_index;
	__u16 out_sgid_index;
	__u8 port;
	__u8 link;
	__u8 sl;
	__u8 traffic_class;
	__u8 hop_limit;
	__u8 rate;
	__u8 out_path_bits;
	__u8 reserved;
	__u8 out_dmac[6];
	__u16 reserved2;
};

/**
 * struct cep_ece - enhanced connection establishment, passed through unread
 * @vendor_id: 24 bits
 * @options: the vendor's
 */
struct cep_ece {
	__u32 vendor_id;
	__u32 options;
};

enum cep_option_flags {
	/* Take alternate paths that the peer offers. */
	CEP_OPT_ALTERNATES		= 1 << 0,
	/* Report the peer's MRAs as CEP_EVENT_DELAYED. */
	CEP_OPT_REPORT_DELAY		= 1 << 1,
	/* Report a REJ after establishment as CEP_EVENT_DISCONNECT_REQUEST. */
	CEP_OPT_REJECT_AS_DISCONNECT	= 1 << 2,
};

/**
 * struct cep_options - settings that last across a CEP's connections
 * @size: sizeof(struct cep_options)
 * @flags: &enum cep_option_flags
 * @turnaround_us: how long this side takes to answer a request or a reply; the
 *	peer is asked to wait that long. Default: as measured. At most an hour.
 * @keepalive_us: end a connection at most this long after its peer has died, with
 *	%CEP_EVENT_DISCONNECT_REQUEST. A second to an hour; default: never.
 *
 * A listener's requests inherit its options and its context.
 */
struct cep_options {
	__u32 size;
	__u32 flags;
	__aligned_u64 turnaround_us;
	__aligned_u64 keepalive_us;
};

/* Bits that make a field's zero a value instead of "default". */
enum cep_zero_flags {
	CEP_ZERO_PSN			= 1 << 0,
	CEP_ZERO_RESPONDER_RESOURCES	= 1 << 1,
	CEP_ZERO_INITIATOR_DEPTH	= 1 << 2,
	CEP_ZERO_RETRY_COUNT		= 1 << 3,
	CEP_ZERO_RNR_RETRY_COUNT	= 1 << 4,
	CEP_ZERO_CM_RETRIES		= 1 << 5,
	CEP_ZERO_SL			= 1 << 6,
	CEP_ZERO_TRAFFIC_CLASS		= 1 << 7,
};

enum cep_resolve_flags {
	/* Use a global route header even inside the subnet. */
	CEP_RESOLVE_GRH			= 1 << 0,
};

/**
 * struct cep_resolve_param - where to connect to
 * @size: sizeof(struct cep_resolve_param)
 * @flags: &enum cep_resolve_flags
 * @remote: the peer: an IP address and port, or a GID or LID and a service ID
 * @local: whatever the caller wants to fix of this end
 * @timeout_us: at most 60 s. Default: 3 s for a neighbour to answer, the default time
 *	of a connect for the subnet administrator, and 300 s for room in the neighbour table.
 * @zero: %CEP_ZERO_SL, %CEP_ZERO_TRAFFIC_CLASS
 * @pkey: default: the port's first, or if it is only a limited member there, the
 *	subnet administrator's choice
 * @sl: default: the subnet administrator's, or the VLAN's for @traffic_class
 * @traffic_class: for the QP and the CM's own packets. Default: the subnet
 *	administrator's, or on RoCE the port's; see &struct cep_port_defaults.
 */
struct cep_resolve_param {
	__u32 size;
	__u32 flags;
	struct cep_addr remote;
	struct cep_addr local;
	__aligned_u64 timeout_us;
	__u32 zero;
	__u16 pkey;
	__u8 sl;
	__u8 traffic_class;
};

/**
 * struct cep_path_param - a path that the caller has worked out
 * @size: sizeof(struct cep_path_param)
 * @flags: zero
 * @path: the path
 * @service_id: the peer's service; primary path only, like the rest
 * @remote_cm_qpn: where the peer's CM listens after a redirect; default 1
 * @inbound_lid: on a routed path, the LID that the peer's QP sends to
 * @outbound_lid: on a routed path, the LID that this side's QP sends to
 * @reserved: zero
 */
struct cep_path_param {
	__u32 size;
	__u32 flags;
	struct cep_path path;
	__aligned_u64 service_id;
	__u32 remote_cm_qpn;
	__u32 inbound_lid;
	__u32 outbound_lid;
	__u32 reserved;
};

enum cep_conn_flags {
	/* The QP takes its receives from a shared receive queue. */
	CEP_CONN_SRQ			= 1 << 0,
	CEP_CONN_NO_FLOW_CONTROL	= 1 << 1,
	/* Connect: the peer connects too, and exactly one connection results. */
	CEP_CONN_PEER_TO_PEER		= 1 << 2,
	/* No MRA of the peer's extends timeout_us. */
	CEP_CONN_HARD_TIMEOUT		= 1 << 3,
};

/**
 * struct cep_conn_param - this side's half of a connection, for connect and accept
 * @size: sizeof(struct cep_conn_param)
 * @flags: &enum cep_conn_flags
 * @zero: &enum cep_zero_flags
 * @qpn: the local QP's number; the only field that must be set
 * @psn: the first sequence number to receive; default: random, and for an accept
 *	the one in the request event
 * @qkey: RD only
 * @eecn: RD only: the local end-to-end context
 * @remote_eecn: RD connect only
 * @ece: passed to the peer
 * @timeout_us: give up this long after the call, unless the peer asks for more
 *	time; also bounds a disconnect. Default 20 s, or what @remote_response_us
 *	adds up to over all tries; for an accept, what the request asks for.
 * @remote_response_us: time the peer's CM has for each try; default: a share of
 *	@timeout_us
 * @local_response_us: connect: time this side asks for each of the peer's tries
 * @ack_timeout_us: for this side's QP, and a connect offers it for the peer's.
 *	Default: from the path's packet lifetime and the adapters' ack delays; for
 *	an accept, the request's.
 * @mtu: in bytes. Default: the path's, lowered if the peer objects. An accept
 *	cannot change the request's, and fails if that is larger.
 * @transport: &enum cep_transport. An accept that names one must name the request's.
 * @responder_resources: RDMA reads to serve at once; default: all that the
 *	adapter and, for an accept, the request allow
 * @initiator_depth: RDMA reads to issue at once; default as above
 * @retry_count: transport retries of this side's QP, 0 to 7, and a connect offers
 *	them for the peer's. Default 6, since soft-RoCE takes 7 as for ever; for an
 *	accept, the request's up to 6.
 * @rnr_retry_count: receiver-not-ready retries of the peer's QP, 0 to 7;
 *	default 7, which means for ever
 * @cm_retries: resends of each CM message, 0 to 15; for an accept, at most the request's
 * @failover: accept: &enum cep_failover
 * @reserved: zero
 */
struct cep_conn_param {
	__u32 size;
	__u32 flags;
	__u32 zero;
	__u32 qpn;
	__u32 psn;
	__u32 qkey;
	__u32 eecn;
	__u32 remote_eecn;
	struct cep_ece ece;
	__aligned_u64 timeout_us;
	__aligned_u64 remote_response_us;
	__aligned_u64 local_response_us;
	__aligned_u64 ack_timeout_us;
	__u16 mtu;
	__u8 transport;
	__u8 responder_resources;
	__u8 initiator_depth;
	__u8 retry_count;
	__u8 rnr_retry_count;
	__u8 cm_retries;
	__u8 failover;
	__u8 reserved[7];
};

enum cep_listen_flags {
	/* Take SIDR queries instead of connection requests. */
	CEP_LISTEN_SIDR			= 1 << 0,
	/* With CEP_LISTEN_SIDR: the kernel answers, with sidr_qpn and sidr_qkey. */
	CEP_LISTEN_SIDR_ANSWER		= 1 << 1,
	/* Share the address, and its requests, with the same user's listeners that say so too. */
	CEP_LISTEN_REUSEPORT		= 1 << 2,
};

/**
 * struct cep_listen_param - which requests to take
 * @size: sizeof(struct cep_listen_param)
 * @flags: &enum cep_listen_flags
 * @local: the service, and any of device, port, GID and LID. Each half of a
 *	GID that is zero matches anything.
 * @remote: the GID and LID that requests must come from; default: anywhere
 * @backlog: requests that may wait for an answer; the senders of later ones are
 *	told when to try again
 * @sidr_qpn: see %CEP_LISTEN_SIDR_ANSWER
 * @sidr_qkey: see %CEP_LISTEN_SIDR_ANSWER
 * @out_ip_port: the IP port listened on, assigned if @local gave none
 * @reserved: zero
 * @out_service_id: the service ID listened on, assigned if @local gave none
 */
struct cep_listen_param {
	__u32 size;
	__u32 flags;
	struct cep_addr local;
	struct cep_addr remote;
	__u32 backlog;
	__u32 sidr_qpn;
	__u32 sidr_qkey;
	__u16 out_ip_port;
	__u16 reserved;
	__aligned_u64 out_service_id;
};

/**
 * struct cep_answer_param - a reject, a SIDR response or an alternate path response
 * @size: sizeof(struct cep_answer_param)
 * @reason: &enum cep_reject_reason (default %CEP_REJ_CONSUMER),
 *	&enum cep_sidr_status or &enum cep_alternate_status
 * @info_len: bytes used of @info
 * @reserved: zero
 * @qpn: SIDR: the service's QP
 * @qkey: SIDR: its Q_Key
 * @ece: SIDR: passed to the peer
 * @info: additional information, whose meaning depends on @reason
 */
struct cep_answer_param {
	__u32 size;
	__u16 reason;
	__u8 info_len;
	__u8 reserved;
	__u32 qpn;
	__u32 qkey;
	struct cep_ece ece;
	__u8 info[CEP_INFO_MAX];
};

/**
 * struct cep_query_param - a SIDR query
 * @size: sizeof(struct cep_query_param)
 * @zero: %CEP_ZERO_CM_RETRIES
 * @timeout_us: for all tries together, which are evenly spaced
 * @cm_retries: 0 to 15
 * @reserved: zero
 */
struct cep_query_param {
	__u32 size;
	__u32 zero;
	__aligned_u64 timeout_us;
	__u8 cm_retries;
	__u8 reserved[7];
};

/**
 * enum cep_event_type - what happened
 * @CEP_EVENT_NONE: not an event: the result of %CEP_OP_DESCRIBE
 * @CEP_EVENT_RESOLVED: the path is known. Make a QP on its device, then connect.
 * @CEP_EVENT_REQUEST: a peer wants to connect. The CEP is new, unless it connected
 *	peer to peer and has turned passive. Accept, reject or discard.
 * @CEP_EVENT_REPLY: the peer accepted. Ready the QP and confirm, or reject.
 * @CEP_EVENT_ESTABLISHED: both sides can send.
 * @CEP_EVENT_DELAYED: the peer asked for more time.
 * @CEP_EVENT_REJECTED: the peer said no, or took back its yes.
 * @CEP_EVENT_FAILED: no path was found, or a message went unanswered.
 * @CEP_EVENT_DISCONNECT_REQUEST: the peer is leaving, an operator has ended the connection,
 *	or keepalive has (-EHOSTDOWN, -ECONNRESET). Disconnect or destroy.
 * @CEP_EVENT_DISCONNECTED: the connection is over; timewait begins.
 * @CEP_EVENT_CLOSED: always final: timewait has ended (status 0), this side
 *	gave up (-ECANCELED, -ECONNABORTED), a SIDR response has left (0), or the
 *	device is gone (-ENODEV).
 * @CEP_EVENT_ALTERNATE_REQUEST: the peer offers an alternate path, in a LAP. Respond.
 * @CEP_EVENT_ALTERNATE_REPLY: the outcome of this side's LAP.
 * @CEP_EVENT_SIDR_REQUEST: a query, on a new CEP. Respond or discard.
 * @CEP_EVENT_SIDR_REPLY: the answer to a query: a QP, or a refusal.
 *
 * Only the final event of an attempt is certain. A reject, the peer's disconnect
 * or device removal can take the place of any other that a call should lead to.
 */
enum cep_event_type {
	CEP_EVENT_NONE,
	CEP_EVENT_RESOLVED,
	CEP_EVENT_REQUEST,
	CEP_EVENT_REPLY,
	CEP_EVENT_ESTABLISHED,
	CEP_EVENT_DELAYED,
	CEP_EVENT_REJECTED,
	CEP_EVENT_FAILED,
	CEP_EVENT_DISCONNECT_REQUEST,
	CEP_EVENT_DISCONNECTED,
	CEP_EVENT_CLOSED,
	CEP_EVENT_ALTERNATE_REQUEST,
	CEP_EVENT_ALTERNATE_REPLY,
	CEP_EVENT_SIDR_REQUEST,
	CEP_EVENT_SIDR_REPLY,
};

enum cep_event_flags {
	/* The attempt is over: the CEP can be used again, and so can its QP after a reset. */
	CEP_EVENT_FINAL			= 1 << 0,
	/* The CEP was made for this request, and now belongs to the receiver of the event. */
	CEP_EVENT_NEW_CEP		= 1 << 1,
	/* With a timeout or a reject: the peer's CM answered, but its program did not. */
	CEP_EVENT_PEER_STALLED		= 1 << 2,
	/* With a reject: the peer's program exited, or destroyed its CEP, without answering. */
	CEP_EVENT_PEER_CLOSED		= 1 << 3,
};

enum cep_qp_flags {
	CEP_QP_PASSIVE			= 1 << 0,
	CEP_QP_REMOTE_SRQ		= 1 << 1,
	CEP_QP_REMOTE_FLOW_CONTROL	= 1 << 2,
	CEP_QP_ALTERNATE		= 1 << 3,	/* cep_event.alternate is valid */
	CEP_QP_MIGRATED			= 1 << 4,	/* the primary path has been replaced */
};

/**
 * struct cep_qp_attr - what the two sides have agreed so far, for the local QP
 * @local_qpn: zero until the caller has named it
 * @remote_qpn: also the answer to a SIDR query
 * @send_psn: first sequence number to send
 * @recv_psn: first sequence number to receive
 * @local_eecn: RD only
 * @remote_eecn: RD only
 * @remote_qkey: RD, and the answer to a SIDR query
 * @flags: &enum cep_qp_flags
 * @transport: &enum cep_transport
 * @responder_resources: RDMA reads to serve at once
 * @initiator_depth: RDMA reads to issue at once
 * @retry_count: transport retries
 * @rnr_retry_count: receiver-not-ready retries
 * @failover: &enum cep_failover
 * @reserved: zero
 */
struct cep_qp_attr {
	__u32 local_qpn;
	__u32 remote_qpn;
	__u32 send_psn;
	__u32 recv_psn;
	__u32 local_eecn;
	__u32 remote_eecn;
	__u32 remote_qkey;
	__u32 flags;
	__u8 transport;
	__u8 responder_resources;
	__u8 initiator_depth;
	__u8 retry_count;
	__u8 rnr_retry_count;
	__u8 failover;
	__u16 reserved;
};

/**
 * struct cep_event - something happened, and all that the next step needs
 * @size: sizeof(struct cep_event)
 * @cep: the CEP's handle
 * @context: the CEP's context
 * @listener: with %CEP_EVENT_NEW_CEP, the listener's handle
 * @status: zero or a negative errno
 * @flags: &enum cep_event_flags
 * @reason: with -ECONNREFUSED: &enum cep_reject_reason, &enum cep_sidr_status or
 *	&enum cep_alternate_status, according to @message
 * @type: &enum cep_event_type
 * @state: &enum cep_state when the event was read, which may be ahead of it
 * @message: the &enum cep_message that caused the event, if one did
 * @unanswered: with -ETIMEDOUT, the &enum cep_message that got no answer
 * @tries: how often that was sent
 * @private_data_len: the size of @message's private data field
 * @info_len: bytes used of @info
 * @reserved: zero
 * @packet_pkey: for requests, the P_Key that the packet arrived on
 * @local_id: this side's communication ID, as packet captures show it
 * @remote_id: the peer's
 * @remote_guid: the peer's adapter
 * @local_response_us: time this side has for each of the peer's tries
 * @remote_response_us: time the peer has for each of this side's tries
 * @remote_ack_delay_us: the peer adapter's, from its reply
 * @delay_us: for %CEP_EVENT_DELAYED, the time asked for
 * @ece: the peer's
 * @local: this end, with the device and port to make the QP on
 * @remote: the peer
 * @path: the primary path
 * @alternate: the alternate path, loaded or offered
 * @qp: for the QP
 * @info: additional information that came with @reason; untrusted
 * @private_data: the peer's bytes; untrusted
 */
struct cep_event {
	__u32 size;
	__u32 cep;
	__aligned_u64 context;
	__u32 listener;
	__s32 status;
	__u32 flags;
	__u16 reason;
	__u8 type;
	__u8 state;
	__u8 message;
	__u8 unanswered;
	__u8 tries;
	__u8 private_data_len;
	__u8 info_len;
	__u8 reserved;
	__u16 packet_pkey;
	__u32 local_id;
	__u32 remote_id;
	__aligned_u64 remote_guid;
	__aligned_u64 local_response_us;
	__aligned_u64 remote_response_us;
	__aligned_u64 remote_ack_delay_us;
	__aligned_u64 delay_us;
	struct cep_ece ece;
	struct cep_addr local;
	struct cep_addr remote;
	struct cep_path path;
	struct cep_path alternate;
	struct cep_qp_attr qp;
	__u8 info[CEP_INFO_MAX];
	__u8 private_data[CEP_DATA_MAX];
};

/**
 * struct cep_wait_param - take events, of some CEPs or of all
 * @size: sizeof(struct cep_wait_param)
 * @event_size: sizeof(struct cep_event)
 * @ceps: pointer to __u32 handles. A listener stands for its new requests too.
 * @events: pointer to room for @max_events
 * @timeout_us: zero to poll, or %CEP_FOREVER
 * @num_ceps: zero for every CEP of the file
 * @max_events: at least 1
 * @out_num_events: at least 1
 * @reserved: zero
 *
 * read() on the file gives the events of every CEP too, as many as fit, each of
 * %CEP_READ_EVENT_SIZE bytes. Whoever takes several at once must skip those of a
 * CEP that it has destroyed since.
 */
struct cep_wait_param {
	__u32 size;
	__u32 event_size;
	__aligned_u64 ceps;
	__aligned_u64 events;
	__aligned_u64 timeout_us;
	__u32 num_ceps;
	__u32 max_events;
	__u32 out_num_events;
	__u32 reserved;
};

/* For CEP_OP_DISCONNECT. */
enum cep_disconnect_mode {
	CEP_DISCONNECT_EITHER,		/* ask, or answer if the peer has asked */
	CEP_DISCONNECT_ASK,
	CEP_DISCONNECT_ANSWER,
};

/* For CEP_OP_DELAY, or'ed into the time: send nothing until the peer repeats itself. */
#define CEP_DELAY_ON_REPEAT	(1ULL << 63)

/**
 * enum cep_op - commands, and which of &cep_command's param, value and data each takes
 * @CEP_OP_CREATE: [&struct cep_options]. Writes the new handle to &cep_command.cep.
 * @CEP_OP_DESTROY: nothing
 * @CEP_OP_SET_OPTIONS: [&struct cep_options]; without, only the context can change
 * @CEP_OP_SET_DISCRIMINATOR: value is an offset into a request's private data,
 *	data the bytes that must stand there; for listen and peer-to-peer connect
 * @CEP_OP_RESOLVE: &struct cep_resolve_param
 * @CEP_OP_SET_PATH: &struct cep_path_param
 * @CEP_OP_CONNECT: &struct cep_conn_param, data
 * @CEP_OP_LISTEN: &struct cep_listen_param
 * @CEP_OP_ACCEPT: &struct cep_conn_param, data
 * @CEP_OP_CONFIRM: data
 * @CEP_OP_REJECT: [&struct cep_answer_param], data
 * @CEP_OP_DISCARD: nothing
 * @CEP_OP_DELAY: value is the time wanted; data
 * @CEP_OP_ESTABLISH: nothing
 * @CEP_OP_DISCONNECT: value is &enum cep_disconnect_mode; data
 * @CEP_OP_CANCEL: nothing
 * @CEP_OP_SIDR_QUERY: [&struct cep_query_param], data
 * @CEP_OP_SIDR_RESPOND: &struct cep_answer_param, data
 * @CEP_OP_SET_ALTERNATE: &struct cep_path_param, data
 * @CEP_OP_ALTERNATE_RESPOND: [&struct cep_answer_param], data
 * @CEP_OP_MIGRATED: [&struct cep_path_param], which receives the path left behind
 * @CEP_OP_DESCRIBE: &struct cep_event, which receives the CEP as it is now
 * @CEP_OP_WAIT: &struct cep_wait_param; &cep_command.cep is zero
 */
enum cep_op {
	CEP_OP_CREATE = 1,
	CEP_OP_DESTROY,
	CEP_OP_SET_OPTIONS,
	CEP_OP_SET_DISCRIMINATOR,
	CEP_OP_RESOLVE,
	CEP_OP_SET_PATH,
	CEP_OP_CONNECT,
	CEP_OP_LISTEN,
	CEP_OP_ACCEPT,
	CEP_OP_CONFIRM,
	CEP_OP_REJECT,
	CEP_OP_DISCARD,
	CEP_OP_DELAY,
	CEP_OP_ESTABLISH,
	CEP_OP_DISCONNECT,
	CEP_OP_CANCEL,
	CEP_OP_SIDR_QUERY,
	CEP_OP_SIDR_RESPOND,
	CEP_OP_SET_ALTERNATE,
	CEP_OP_ALTERNATE_RESPOND,
	CEP_OP_MIGRATED,
	CEP_OP_DESCRIBE,
	CEP_OP_WAIT,
};

enum cep_command_flags {
	/* If the command succeeds, cep_command.context becomes the CEP's. */
	CEP_COMMAND_SET_CONTEXT		= 1 << 0,
	/* In a batch: fail with ECANCELED if the command before this one failed. */
	CEP_COMMAND_LINKED		= 1 << 1,
};

/**
 * struct cep_command - one command, the argument of %CEP_IOC_COMMAND
 * @size: sizeof(struct cep_command)
 * @op: &enum cep_op
 * @flags: &enum cep_command_flags
 * @cep: handle. In a linked command, zero stands for the previous command's.
 * @out_status: in a batch, zero or a negative errno
 * @context: see %CEP_COMMAND_SET_CONTEXT
 * @param: pointer to the operation's structure
 * @value: the operation's number
 * @data: pointer to private data
 * @data_len: its length
 * @reserved: zero
 */
struct cep_command {
	__u32 size;
	__u16 op;
	__u16 flags;
	__u32 cep;
	__s32 out_status;
	__aligned_u64 context;
	__aligned_u64 param;
	__aligned_u64 value;
	__aligned_u64 data;
	__u32 data_len;
	__u32 reserved;
};

/**
 * struct cep_batch - many commands, the argument of %CEP_IOC_BATCH
 * @size: sizeof(struct cep_batch)
 * @command_size: sizeof(struct cep_command)
 * @commands: pointer to the commands, which run in order
 * @count: at most %CEP_BATCH_MAX
 * @out_failed: how many have a non-zero &cep_command.out_status
 */
struct cep_batch {
	__u32 size;
	__u32 command_size;
	__aligned_u64 commands;
	__u32 count;
	__u32 out_failed;
};

/**
 * struct cep_dump - a page of records, for %CEP_IOC_PORTS, %CEP_IOC_LIST,
 *	%CEP_IOC_HISTORY and %CEP_IOC_PEERS
 * @size: sizeof(struct cep_dump)
 * @record_size: that of &struct cep_port_info or &struct cep_port_details, &struct cep_entry
 *	or &struct cep_entry_details, &struct cep_failure, or &struct cep_peer_info
 * @records: pointer to room for @max_records
 * @cursor: zero at first; the kernel advances it
 * @max_records: 1 to %CEP_BATCH_MAX
 * @out_num_records: zero at the end
 */
struct cep_dump {
	__u32 size;
	__u32 record_size;
	__aligned_u64 records;
	__aligned_u64 cursor;
	__u32 max_records;
	__u32 out_num_records;
};

/**
 * struct cep_port_info - a port that needs a CM
 * @size: sizeof(struct cep_port_info)
 * @device: the device's ID
 * @node_guid: the adapter's GUID
 * @status: zero if this CM serves the port, -EBUSY if another does, or another errno
 * @lid: base LID
 * @destinations: remote addresses that the CM knows
 * @address_handles: address handles that it holds
 * @sends_in_flight: messages that the adapter has not completed
 * @mtu: active MTU in bytes
 * @port: counted from 1
 * @link: &enum cep_link
 * @active: 1 if the port is up
 * @lmc: number of path bits
 * @reserved: zero
 * @name: the device's name
 */
struct cep_port_info {
	__u32 size;
	__u32 device;
	__aligned_u64 node_guid;
	__s32 status;
	__u32 lid;
	__u32 destinations;
	__u32 address_handles;
	__u32 sends_in_flight;
	__u16 mtu;
	__u8 port;
	__u8 link;
	__u8 active;
	__u8 lmc;
	__u8 reserved[6];
	char name[64];
};

/**
 * struct cep_port_details - a port, and its dealings with the subnet administrator (SA)
 * @info: the port
 * @address_handles_made: since the port appeared, like the next three
 * @path_queries: sent to the SA
 * @path_query_timeouts: those of them that it did not answer
 * @path_cache_hits: look-ups that needed none
 * @sa_response_us: how long the last answer took
 * @sa_silent_us: how long the SA has owed an answer without giving any
 * @paths: cached
 * @paths_awaited: asked for, or waiting their turn
 */
struct cep_port_details {
	struct cep_port_info info;
	__aligned_u64 address_handles_made;
	__aligned_u64 path_queries;
	__aligned_u64 path_query_timeouts;
	__aligned_u64 path_cache_hits;
	__aligned_u64 sa_response_us;
	__aligned_u64 sa_silent_us;
	__u32 paths;
	__u32 paths_awaited;
};

enum cep_entry_flags {
	CEP_ENTRY_KERNEL		= 1 << 0,	/* owned by a module, not by a process */
	CEP_ENTRY_IB_CM			= 1 << 1,
	CEP_ENTRY_ORPHAN		= 1 << 2,	/* destroyed, and still disconnecting */
	CEP_ENTRY_PASSIVE		= 1 << 3,
	CEP_ENTRY_PACED			= 1 << 4,	/* its message waits in the window */
	CEP_ENTRY_DELAYED		= 1 << 5,	/* an MRA was sent or received */
	CEP_ENTRY_UNSEEN		= 1 << 6,	/* a request that no event has shown yet */
	CEP_ENTRY_SIDR			= 1 << 7,	/* a listener that takes queries */
	CEP_ENTRY_NO_NEIGHBOUR		= 1 << 8,	/* the next hop's address is unknown */
	CEP_ENTRY_NEIGHBOURS_FULL	= 1 << 9,	/* because the neighbour table is full */
	CEP_ENTRY_PEER_REPEATS		= 1 << 10,	/* the peer shows that it lacks our answer */
	CEP_ENTRY_PROBING		= 1 << 11,	/* a keepalive probe is unanswered */
};

/**
 * struct cep_entry - a CEP that is not idle, as an operator sees it
 * @size: sizeof(struct cep_entry)
 * @flags: &enum cep_entry_flags
 * @local: this end
 * @remote: the peer
 * @service_id: the service, whichever end offers it
 * @waited_us: how long the current wait has lasted
 * @remaining_us: how long it may still last; zero if no timer ends it
 * @local_id: this side's communication ID
 * @remote_id: the peer's
 * @local_qpn: this side's QP
 * @remote_qpn: the peer's
 * @uid: the owner, unless %CEP_ENTRY_KERNEL
 * @pid: the process that opened the file, or that called rdma_cm
 * @backlog: a listener's limit; zero if its consumer keeps one of its own
 * @pending: a listener's unanswered requests
 * @state: &enum cep_state
 * @transport: &enum cep_transport
 * @awaited: the &enum cep_message that the peer owes, if any
 * @tries: sends so far of the message that asks for it
 * @max_tries: sends allowed
 * @reserved: zero
 * @owner: name of the process or module; untrusted
 *
 * Without CAP_NET_ADMIN a user sees only their own.
 */
struct cep_entry {
	__u32 size;
	__u32 flags;
	struct cep_addr local;
	struct cep_addr remote;
	__aligned_u64 service_id;
	__aligned_u64 waited_us;
	__aligned_u64 remaining_us;
	__u32 local_id;
	__u32 remote_id;
	__u32 local_qpn;
	__u32 remote_qpn;
	__u32 uid;
	__u32 pid;
	__u32 backlog;
	__u32 pending;
	__u8 state;
	__u8 transport;
	__u8 awaited;
	__u8 tries;
	__u8 max_tries;
	__u8 reserved[3];
	char owner[32];
};

/**
 * struct cep_entry_details - a CEP, with more about it
 * @entry: the CEP
 * @age_us: since it last left the idle state
 * @keepalive_us: see &struct cep_options
 * @mtu: in bytes
 * @reserved: zero
 * @label: what its owner says that it is doing; untrusted
 */
struct cep_entry_details {
	struct cep_entry entry;
	__aligned_u64 age_us;
	__aligned_u64 keepalive_us;
	__u16 mtu;
	__u8 reserved[6];
	char label[CEP_LABEL_SIZE];
};

/* Why a connect failed or a connection broke, from this side's view. */
#define CEP_CAUSES(X)									\
	X(NO_ROUTE,		1,  "there is no IP route to the peer")			\
	X(NOT_RDMA,		2,  "the IP route leaves by an interface without RDMA")	\
	X(NO_NEIGHBOUR,		3,  "no answer to ARP or neighbour discovery")		\
	X(NEIGHBOURS_FULL,	4,  "the neighbour table is full: raise gc_thresh3")	\
	X(PORT_DOWN,		5,  "the local port is not active")			\
	X(NO_SA,		6,  "the subnet administrator did not answer")		\
	X(NO_PATH,		7,  "the subnet administrator knows no path")		\
	X(NO_SOURCE,		8,  "no port has the local address or P_Key")		\
	X(NO_MEMORY,		9,  "this host was out of memory")			\
	X(UNANSWERED,		10, "the peer did not answer")				\
	X(PEER_STALLED,		11, "the peer's CM answered, but its program did not")	\
	X(PEER_CLOSED,		12, "the peer's program exited without answering")	\
	X(REJECTED,		13, "the peer rejected it")				\
	X(GAVE_UP,		14, "the program stopped waiting for the peer")		\
	X(NO_LISTENER,		15, "nobody here listens on that service")		\
	X(BACKLOG,		16, "the listener's backlog was full")			\
	X(REFUSED,		17, "this side rejected it")				\
	X(STALLED,		18, "the program here did not answer")			\
	X(MTU,			19, "the peer's MTU is larger than this port's")	\
	X(SERVICE_TAKEN,	20, "a native listener holds the port or service")	\
	X(STALE,		21, "the peer used its QP for a new connection")	\
	X(PEER_DEAD,		22, "the peer answered no keepalive probe")		\
	X(PEER_RESTARTED,	23, "the peer has restarted, or lost the connection")	\
	X(KILLED,		24, "an operator ended it")				\
	X(PROGRAM_DIED,		25, "the program died while connected")			\
	X(DEVICE_GONE,		26, "the device was removed")

#define CEP_CAUSE_ENUM(name, code, text)	CEP_CAUSE_##name = (code),

enum cep_cause { CEP_CAUSES(CEP_CAUSE_ENUM) };

/**
 * struct cep_failure - connects that failed, or connections that ended abnormally
 * @size: sizeof(struct cep_failure)
 * @flags: &enum cep_entry_flags
 * @id: stays the same while repeats are folded into this record
 * @count: how many had this owner's name, user, peer, service and cause
 * @first_us: when the first happened, since the epoch
 * @last_us: and the last, which the rest describes
 * @duration_us: how long the attempt or the connection had lasted
 * @local: this end
 * @remote: the peer
 * @service_id: the service, whichever end offers it
 * @uid: the owner, unless %CEP_ENTRY_KERNEL
 * @pid: its process
 * @reason: &enum cep_reject_reason, or with %CEP_ENTRY_SIDR &enum cep_sidr_status
 * @cause: &enum cep_cause
 * @state: the &enum cep_state that it was in; idle if it had no CEP
 * @unanswered: the &enum cep_message that it wanted an answer to, if any
 * @tries: how often that was sent
 * @reserved: zero
 * @owner: name of the process or module, if there was one; untrusted
 * @label: as in &struct cep_entry_details; untrusted
 *
 * Records come in the order of their last change, so a cursor that has reached the
 * end later finds what is new. Without CAP_NET_ADMIN a user sees only their own.
 */
struct cep_failure {
	__u32 size;
	__u32 flags;
	__aligned_u64 id;
	__aligned_u64 count;
	__aligned_u64 first_us;
	__aligned_u64 last_us;
	__aligned_u64 duration_us;
	struct cep_addr local;
	struct cep_addr remote;
	__aligned_u64 service_id;
	__u32 uid;
	__u32 pid;
	__u16 reason;
	__u8 cause;
	__u8 state;
	__u8 unanswered;
	__u8 tries;
	__u16 reserved;
	char owner[32];
	char label[CEP_LABEL_SIZE];
};

/**
 * struct cep_peer_info - a destination: one peer, from one source, in one class of traffic
 * @size: sizeof(struct cep_peer_info)
 * @flags: %CEP_ENTRY_NO_NEIGHBOUR, %CEP_ENTRY_NEIGHBOURS_FULL, %CEP_ENTRY_PROBING
 * @local: the device, port and source address
 * @remote: its address; on InfiniBand its LID, and its GID if known
 * @silent_us: since it was last heard from, or %CEP_FOREVER
 * @rtt_us: smoothed round trip, which includes its programs' time; zero if unknown
 * @sent: messages, resends included
 * @resent: of them
 * @timeouts: waits for its answer that ran out, keepalive's included
 * @window: requests that may be unanswered at once
 * @in_flight: and that are
 * @ceps: that use it, apart from orphans
 * @sl: service level
 * @traffic_class: of its messages
 * @reserved: zero
 *
 * One that has lost messages is kept for a day after its last use. Needs CAP_NET_ADMIN.
 */
struct cep_peer_info {
	__u32 size;
	__u32 flags;
	struct cep_addr local;
	struct cep_addr remote;
	__aligned_u64 silent_us;
	__u32 rtt_us;
	__u32 sent;
	__u32 resent;
	__u32 timeouts;
	__u32 window;
	__u32 in_flight;
	__u32 ceps;
	__u8 sl;
	__u8 traffic_class;
	__u16 reserved;
};

/**
 * struct cep_kill - the argument of %CEP_IOC_KILL, which ends an established connection
 * @size: sizeof(struct cep_kill)
 * @flags: zero
 * @local_id: from its &struct cep_entry
 * @remote_id: likewise
 *
 * Both ends get %CEP_EVENT_DISCONNECT_REQUEST. A caller can end what it can list.
 */
struct cep_kill {
	__u32 size;
	__u32 flags;
	__u32 local_id;
	__u32 remote_id;
};

/**
 * struct cep_label - the argument of %CEP_IOC_LABEL
 * @size: sizeof(struct cep_label)
 * @flags: zero
 * @text: shown to operators beside the file's CEPs, such as a job and rank; ends with NUL
 */
struct cep_label {
	__u32 size;
	__u32 flags;
	char text[CEP_LABEL_SIZE];
};

/* Why a message was thrown away. */
enum cep_drop {
	CEP_DROP_MALFORMED,
	CEP_DROP_UNEXPECTED,		/* no CEP, or not in its state */
	CEP_DROP_WRONG_SENDER,
	CEP_DROP_BACKLOG,
	CEP_DROP_NO_ROOM,		/* memory, or a limit */
	CEP_DROP_NO_ROUTE,
	CEP_DROP_SEND_FAILED,
};

#define CEP_COUNTED_MESSAGES	16
#define CEP_COUNTED_REASONS	40
#define CEP_COUNTED_DROPS	16
#define CEP_CONNECT_BUCKETS	32

/**
 * struct cep_counters - a port's counters
 * @sent: handed to the adapter, by &enum cep_message, resends included
 * @resent: those that their CEP had sent before
 * @received: by &enum cep_message, repeats included
 * @repeats: those that their CEP had received before
 * @timeouts: by the &enum cep_message that went unanswered
 * @rejects_sent: by &enum cep_reject_reason; slot 0 takes reasons past the end
 * @rejects_received: likewise
 * @dropped: by &enum cep_drop
 * @connects: slot n counts connect calls that were accepted in under 2^n us, but
 *	not in under 2^(n-1)
 * @connect_time_us: their sum
 */
struct cep_counters {
	__aligned_u64 sent[CEP_COUNTED_MESSAGES];
	__aligned_u64 resent[CEP_COUNTED_MESSAGES];
	__aligned_u64 received[CEP_COUNTED_MESSAGES];
	__aligned_u64 repeats[CEP_COUNTED_MESSAGES];
	__aligned_u64 timeouts[CEP_COUNTED_MESSAGES];
	__aligned_u64 rejects_sent[CEP_COUNTED_REASONS];
	__aligned_u64 rejects_received[CEP_COUNTED_REASONS];
	__aligned_u64 dropped[CEP_COUNTED_DROPS];
	__aligned_u64 connects[CEP_CONNECT_BUCKETS];
	__aligned_u64 connect_time_us;
};

enum cep_stats_flags {
	/* Start again from zero after reading; needs CAP_NET_ADMIN. */
	CEP_STATS_CLEAR			= 1 << 0,
	/* Count from when the port appeared, whoever has cleared since. */
	CEP_STATS_TOTAL			= 1 << 1,
};

/**
 * struct cep_stats - the argument of %CEP_IOC_STATS
 * @size: sizeof(struct cep_stats)
 * @flags: &enum cep_stats_flags
 * @device: the device's ID
 * @port: counted from 1
 * @out_counters: the counters
 */
struct cep_stats {
	__u32 size;
	__u32 flags;
	__u32 device;
	__u32 port;
	struct cep_counters out_counters;
};

/**
 * struct cep_port_defaults - the argument of %CEP_IOC_PORT_DEFAULTS
 * @size: sizeof(struct cep_port_defaults)
 * @device: the device's ID
 * @port: a RoCE port, counted from 1
 * @traffic_class: for the paths that this file resolves through the port
 * @reserved: zero
 *
 * A site sets the class in rdma_cm's default_roce_tos. That module stands on this
 * one and cannot be called from it, so libucm reads the setting and passes it on.
 */
struct cep_port_defaults {
	__u32 size;
	__u32 device;
	__u8 port;
	__u8 traffic_class;
	__u8 reserved[6];
};

/* The RDMA subsystem's ioctl type, in a range that it leaves unused. */
#define CEP_IOC_TYPE		0x1b
#define CEP_IOC_COMMAND		_IO(CEP_IOC_TYPE, 0xc0)
#define CEP_IOC_BATCH		_IO(CEP_IOC_TYPE, 0xc1)
#define CEP_IOC_PORTS		_IO(CEP_IOC_TYPE, 0xc2)
#define CEP_IOC_LIST		_IO(CEP_IOC_TYPE, 0xc3)
#define CEP_IOC_STATS		_IO(CEP_IOC_TYPE, 0xc4)
#define CEP_IOC_PORT_DEFAULTS	_IO(CEP_IOC_TYPE, 0xc5)
#define CEP_IOC_HISTORY		_IO(CEP_IOC_TYPE, 0xc6)
#define CEP_IOC_PEERS		_IO(CEP_IOC_TYPE, 0xc7)
#define CEP_IOC_KILL		_IO(CEP_IOC_TYPE, 0xc8)
#define CEP_IOC_LABEL		_IO(CEP_IOC_TYPE, 0xc9)

#endif
