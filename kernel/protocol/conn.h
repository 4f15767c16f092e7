/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The state machine. cep_step() takes one input in one state and says what to
 * do. It takes no lock, reads no clock, allocates nothing and sends nothing.
 */
#ifndef CEP_CONN_H
#define CEP_CONN_H

#include "rtt.h"
#include "wire.h"

#define CEP_RESOLVE_TIMEOUT_US	3000000
#define CEP_RESOLVE_MAX_US	60000000
/* A neighbour table turns over once in about 25 s, so this serves twelve times its size. */
#define CEP_ROOM_TIMEOUT_US	300000000
#define CEP_STATES	(CEP_STATE_SIDR_REQ_RCVD + 1)

enum cep_input {
	/* Messages have their enum cep_message values. */
	CEP_IN_REQ = CEP_MSG_REQ,	/* new in IDLE, a repeat elsewhere */
	CEP_IN_MRA,
	CEP_IN_REJ,
	CEP_IN_REP,
	CEP_IN_RTU,
	CEP_IN_DREQ,
	CEP_IN_DREP,
	CEP_IN_SIDR_REQ,
	CEP_IN_SIDR_REP,
	CEP_IN_LAP,
	CEP_IN_APR,
	CEP_IN_CROSSED_REQ,		/* a new REQ that matches a peer-to-peer connect */

	CEP_IN_TIMER,
	CEP_IN_SEND_GRANT,			/* the window lets a queued message go */
	CEP_IN_STALE,			/* the peer has reused its QP for a new connection */
	CEP_IN_PEER_LOST,		/* keepalive has given up; value is its errno */
	CEP_IN_PATH,			/* a look-up has ended, or waits for something new */
	CEP_IN_DEVICE_GONE,
	CEP_IN_DESTROY,

	/* Calls, which fail where the table has no cell for them. */
	CEP_IN_RESOLVE,
	CEP_IN_LISTEN,
	CEP_IN_CONNECT,
	CEP_IN_ACCEPT,
	CEP_IN_CONFIRM,
	CEP_IN_REJECT,
	CEP_IN_DISCARD,
	CEP_IN_DELAY,
	CEP_IN_ESTABLISH,
	CEP_IN_DISCONNECT,
	CEP_IN_DISCONNECT_ANSWER,
	CEP_IN_CANCEL,
	CEP_IN_SIDR_QUERY,
	CEP_IN_SIDR_RESPOND,
	CEP_IN_ALTERNATE,
	CEP_IN_ALTERNATE_RESPOND,
	CEP_IN_MIGRATED,
	CEP_IN_KILL,
	CEP_INPUTS
};

/* Where users of <rdma/ib_cm.h> expect other behaviour than native ones. */
enum cep_rule {
	/* Parameters, paths and private data are the caller's business, and pass unchanged. */
	CEP_RULE_UNCHECKED	= 1 << 0,
	/* Only a call sends an MRA, and nothing expires while the consumer has it. */
	CEP_RULE_EXPLICIT_MRA	= 1 << 1,
	/* No wait is shorter than Linux's, and the window withholds nothing. */
	CEP_RULE_LINUX_TIMEOUTS	= 1 << 2,
	/* A call causes no event, and only requests and replies describe the connection. */
	CEP_RULE_FEW_EVENTS	= 1 << 3,
	/* A QP may outlive its CEP: no number is claimed, and its peer is not always told. */
	CEP_RULE_SHARED_QPS	= 1 << 4,
	/* An answer is known by its IDs alone, wherever it comes from. */
	CEP_RULE_ANY_SENDER	= 1 << 5,
	/* A listener has its service on a whole device, and the consumer keeps the backlog. */
	CEP_RULE_WHOLE_DEVICE	= 1 << 6,
	CEP_RULES_IB_CM		= (1 << 7) - 1,
};

/* The local adapter and port. */
struct cep_adapter {
	u64 guid;
	u32 tid_high;
	u8 max_responder_resources;
	u8 max_initiator_depth;
	u8 ack_delay;
	bool alternates;
	bool maps_ids;		/* it rewrites communication IDs, and forgets one after a REJ */
};

/* What the two sides have said to each other. Each attempt starts from zero. */
struct cep_terms {
	u64 remote_guid;
	u64 remote_tid;
	u64 timeout_us;	/* how long the peer has for an answer, over all tries */
	u32 remote_id;
	u32 local_qpn;
	u32 remote_qpn;
	u32 local_eecn;
	u32 remote_eecn;
	u32 local_qkey;
	u32 remote_qkey;
	u32 recv_psn;
	u32 send_psn;
	struct cep_ece ece;	/* this side's */
	u16 sent, received;	/* bits by enum cep_message */
	u8 transport;
	u8 responder_resources;
	u8 initiator_depth;
	u8 retry_count;
	u8 rnr_retry_count;	/* for this side's QP */
	u8 remote_rnr_retry_count;
	u8 cm_retries;
	u8 local_time;		/* time codes: what each side has for one answer */
	u8 remote_time;
	u8 delay;		/* time code of this side's MRA */
	u8 remote_ack_delay;
	u8 mtu;
	u8 failover;
	u8 refusals;		/* peer to peer: REQs refused so far, if all have been */
	bool passive : 1;
	bool peer_to_peer : 1;
	bool srq : 1;
	bool flow_control : 1;
	bool remote_srq : 1;
	bool remote_flow_control : 1;
	bool fixed_mtu : 1;
	bool fixed_ack_timeout : 1;
	bool hard_timeout : 1;
	bool no_alternates : 1;
	bool migrated : 1;
	bool withdrawn : 1;	/* in timewait after a REP that was never confirmed */
	bool killed : 1;
	bool owes_answer : 1;	/* to the disconnect request that a kill has reported */
};

struct cep_conn {
	struct cep_wait wait;
	struct cep_terms terms;
	u64 service_id;
	u32 local_id;		/* the caller's to choose, never zero outside IDLE */
	u32 turnaround_us;	/* as stated, or zero */
	u32 inbound_lid;
	struct cep_route path;
	struct cep_route *alternate;	/* the caller's, before it gives a step an alternate */
	u16 pkey;
	u8 path_mtu;
	u8 state;
	u8 options;		/* enum cep_option_flags */
	u8 rules;		/* enum cep_rule */
	bool has_alternate;	/* offered, in a LAP, or loaded */
};

#define cep_obeys(conn, rule)	((conn)->rules & CEP_RULE_##rule)

/* What the caller of cep_step() must now do. It also obeys conn->wait.timer and .queued. */
struct cep_effects {
	u64 sent_at;		/* with answered or lost: when the message last left */
	u64 took_us;		/* the consumer's turnaround, or with a REP the connect's time */
	int status;		/* of the event */
	u16 reason;		/* of the message to send */
	u8 about;
	u8 send;		/* enum cep_message, for cep_compose() */
	u8 event;		/* enum cep_event_type; final if the state is now IDLE */
	u8 event_flags;		/* what is known of the peer's consumer */
	u8 unanswered;
	u8 absence;		/* of the REJ to send */
	bool resend;		/* the message to send has left before */
	bool repeat;		/* the message received had come before */
	bool dropped;		/* the message received meant nothing here */
	bool answered;
	bool unambiguous;	/* answered after a single send */
	bool lost;		/* the first send's timeout has passed */
	bool not_lost;		/* an MRA for the first resend shows that both had arrived */
	bool new_id;		/* after sending, choose a fresh local_id */
	bool again;		/* carry these effects out, then give the same input once more */
};

struct cep_step {
	enum cep_input input;
	u32 random;				/* REQ, CONNECT: for a default PSN */
	u32 turnaround_us;			/* the consumer's, as measured */
	u32 queueing_us;			/* REQ: its likely wait in a slow backlog */
	bool orphan;				/* the consumer has destroyed the CEP */
	bool on_alternate;			/* LAP: it came by the alternate path */
	u64 now;
	const struct cep_policy *policy;
	const struct cep_adapter *adapter;
	const struct cep_rtt *rtt;
	const struct cep_msg *msg;
	/* Paths in this side's view: REQ's two, LAP's and ALTERNATE's one. NULL if unusable. */
	const struct cep_route *path;
	const struct cep_route *alternate;
	union {
		const struct cep_conn_param *conn;
		const struct cep_answer_param *answer;
		const struct cep_query_param *query;
		struct {
			u8 error;
			bool pending;
		} path;
		u64 value;
	} arg;

	struct cep_effects out;			/* the caller zeroes it */
};

/* An action returns one of these, or for a call a negative errno, having changed nothing. */
enum cep_outcome {
	CEP_NEXT,
	CEP_OTHERWISE,
	CEP_STAY,
};

struct cep_cell {
	int (*action)(struct cep_conn *conn, struct cep_step *step);
	const char *name;
	u8 next;
	u8 otherwise;
};

extern const struct cep_cell cep_table[CEP_STATES][CEP_INPUTS];

static inline bool cep_allows(const struct cep_conn *conn, enum cep_input input)
{
	return cep_table[conn->state][input].action;
}

int cep_step(struct cep_conn *conn, struct cep_step *step);

/* The message whose resends fill the wait in @state, if any. */
static inline enum cep_message cep_outstanding(enum cep_state state)
{
	static const u8 messages[CEP_STATES] = {
		[CEP_STATE_REQ_SENT]		= CEP_MSG_REQ,
		[CEP_STATE_REP_SENT]		= CEP_MSG_REP,
		[CEP_STATE_LAP_SENT]		= CEP_MSG_LAP,
		[CEP_STATE_DREQ_SENT]		= CEP_MSG_DREQ,
		[CEP_STATE_SIDR_REQ_SENT]	= CEP_MSG_SIDR_REQ,
	};

	return messages[state];
}

#define CEP_SET(name)		(1U << CEP_STATE_##name)
#define CEP_CONNECTED		(CEP_SET(ESTABLISHED) | CEP_SET(LAP_SENT) | CEP_SET(LAP_RCVD))
#define CEP_DISCONNECTING	(CEP_SET(DREQ_SENT) | CEP_SET(DREQ_RCVD) | CEP_SET(PEER_GONE))
#define CEP_AWAITING_CONSUMER	(CEP_SET(REQ_RCVD) | CEP_SET(REP_RCVD) | CEP_SET(LAP_RCVD))
#define CEP_KNOWS_PEER		(CEP_AWAITING_CONSUMER | CEP_SET(REP_SENT) | CEP_CONNECTED | \
				 CEP_DISCONNECTING)

static inline bool cep_is_in(const struct cep_conn *conn, u32 states)
{
	return states & 1U << conn->state;
}

/* Whether a message of this kind may have to be sent again, with the same private data. */
bool cep_may_resend(const struct cep_conn *conn, enum cep_message kind);

#endif
