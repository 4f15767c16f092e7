/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_cep

#if !defined(CEP_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CEP_TRACE_H

#include <linux/tracepoint.h>

#include "port/rx.h"

/* The numbers are the uapi's, spelled out so that perf and trace-cmd can print the names. */
#define show_message(kind) __print_symbolic(kind,					\
	{ 0, "none" }, { 1, "REQ" }, { 2, "MRA" }, { 3, "REJ" }, { 4, "REP" },		\
	{ 5, "RTU" }, { 6, "DREQ" }, { 7, "DREP" }, { 8, "SIDR_REQ" },			\
	{ 9, "SIDR_REP" }, { 10, "LAP" }, { 11, "APR" }, { 12, "ClassPortInfo" })

#define show_state(state) __print_symbolic(state,					\
	{ 0, "IDLE" }, { 1, "RESOLVING" }, { 2, "RESOLVED" }, { 3, "LISTEN" },		\
	{ 4, "REQ_SENT" }, { 5, "REQ_RCVD" }, { 6, "REP_SENT" }, { 7, "REP_RCVD" },	\
	{ 8, "ESTABLISHED" }, { 9, "LAP_SENT" }, { 10, "LAP_RCVD" },			\
	{ 11, "DREQ_SENT" }, { 12, "DREQ_RCVD" }, { 13, "PEER_GONE" },			\
	{ 14, "TIMEWAIT" }, { 15, "SIDR_REQ_SENT" }, { 16, "SIDR_REQ_RCVD" })

#define show_drop(cause) __print_symbolic(cause,					\
	{ 0, "malformed" }, { 1, "unexpected" }, { 2, "wrong_sender" },			\
	{ 3, "backlog" }, { 4, "no_room" }, { 5, "no_route" }, { 6, "send_failed" })

#define assign_message(port, msg, gid, lid) do {					\
	__entry->device = (port)->device_id;						\
	__entry->port_num = (port)->num;						\
	__entry->kind = (msg)->kind;							\
	__entry->sender_id = (msg)->sender_id;						\
	__entry->receiver_id = (msg)->receiver_id;					\
	__entry->service_id = (msg)->service_id;					\
	__entry->reason = (msg)->reason;						\
	__entry->peer_lid = lid;							\
	memcpy(__entry->peer_gid, gid, sizeof(__entry->peer_gid));			\
} while (0)

/* @dest is NULL until there is a path. A listener's peer and path are those of an earlier use. */
#define assign_ends(conn, dest, listens) do {						\
	__entry->device = 0;								\
	__entry->port_num = 0;								\
	__entry->peer_lid = 0;								\
	memset(__entry->peer_gid, 0, sizeof(__entry->peer_gid));			\
	if (listens)									\
		break;									\
	__entry->peer_lid = (conn)->path.dlid;						\
	memcpy(__entry->peer_gid, (conn)->path.dgid, sizeof(__entry->peer_gid));	\
	if (dest) {									\
		__entry->device = (dest)->port->device_id;				\
		__entry->port_num = (dest)->port->num;					\
	}										\
} while (0)

#define MESSAGE_ENTRY									\
	__field(u64, service_id)							\
	__field(u32, device)								\
	__field(u32, sender_id)								\
	__field(u32, receiver_id)							\
	__field(u32, peer_lid)								\
	__array(u8, peer_gid, 16)							\
	__field(u16, reason)								\
	__field(u8, port_num)								\
	__field(u8, kind)

#define MESSAGE_FORMAT \
	"%s device=%u port=%u peer=%pI6c peer_lid=%u sender_id=%#x receiver_id=%#x service_id=%#llx reason=%u"
#define MESSAGE_VALUES									\
	show_message(__entry->kind), __entry->device, __entry->port_num,		\
	__entry->peer_gid, __entry->peer_lid, __entry->sender_id, __entry->receiver_id,	\
	__entry->service_id, __entry->reason

TRACE_EVENT(cep_send,
	    TP_PROTO(const struct cep_dest *dest, const struct cep_msg *msg, bool resend),
	    TP_ARGS(dest, msg, resend),
	    TP_STRUCT__entry(MESSAGE_ENTRY __field(bool, resend)),
	    TP_fast_assign(assign_message(dest->port, msg, dest->key.dgid, dest->key.dlid);
			   __entry->resend = resend;),
	    TP_printk(MESSAGE_FORMAT " resend=%d", MESSAGE_VALUES, __entry->resend)
);

TRACE_EVENT(cep_receive,
	    TP_PROTO(const struct cep_packet *packet),
	    TP_ARGS(packet),
	    TP_STRUCT__entry(MESSAGE_ENTRY),
	    TP_fast_assign(assign_message(packet->port, &packet->msg, packet->sender_gid.raw,
					  packet->sender_lid);),
	    TP_printk(MESSAGE_FORMAT, MESSAGE_VALUES)
);

TRACE_EVENT(cep_drop,
	    TP_PROTO(const struct cep_packet *packet, enum cep_drop cause),
	    TP_ARGS(packet, cause),
	    TP_STRUCT__entry(MESSAGE_ENTRY __field(u8, cause)),
	    TP_fast_assign(assign_message(packet->port, &packet->msg, packet->sender_gid.raw,
					  packet->sender_lid);
			   __entry->cause = cause;),
	    TP_printk(MESSAGE_FORMAT " cause=%s", MESSAGE_VALUES, show_drop(__entry->cause))
);

TRACE_EVENT(cep_state,
	    TP_PROTO(const struct cep_conn *conn, const struct cep_dest *dest, u8 old_state,
		     int status),
	    TP_ARGS(conn, dest, old_state, status),
	    TP_STRUCT__entry(__field(u64, service_id)
			     __field(u32, device)
			     __field(u32, local_id)
			     __field(u32, peer_id)
			     __field(u32, local_qpn)
			     __field(u32, peer_qpn)
			     __field(u32, peer_lid)
			     __array(u8, peer_gid, 16)
			     __field(int, status)
			     __field(u8, port_num)
			     __field(u8, old_state)
			     __field(u8, new_state)),
	    TP_fast_assign(assign_ends(conn, dest,
				       old_state == CEP_STATE_LISTEN || conn->state == CEP_STATE_LISTEN);
			   __entry->service_id = conn->service_id;
			   __entry->local_id = conn->local_id;
			   __entry->peer_id = conn->terms.remote_id;
			   __entry->local_qpn = conn->terms.local_qpn;
			   __entry->peer_qpn = conn->terms.remote_qpn;
			   __entry->status = status;
			   __entry->old_state = old_state;
			   __entry->new_state = conn->state;),
	    TP_printk("%s -> %s device=%u port=%u peer=%pI6c peer_lid=%u local_id=%#x peer_id=%#x service_id=%#llx local_qpn=%u peer_qpn=%u status=%d",
		      show_state(__entry->old_state), show_state(__entry->new_state),
		      __entry->device, __entry->port_num, __entry->peer_gid, __entry->peer_lid,
		      __entry->local_id, __entry->peer_id, __entry->service_id,
		      __entry->local_qpn, __entry->peer_qpn, __entry->status)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
