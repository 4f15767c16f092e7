// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The members that commands can set and replies show. */
#include "driver.h"

#define N(member)		MEMBER(TYPE, member, NUMBER, NULL)
#define AS(kind, member)	MEMBER(TYPE, member, kind, NULL)
#define IN(member, fields)	MEMBER(TYPE, member, NESTED, fields)

#define TYPE cep_addr
const struct field addr_fields[] = {
	AS(GID, gid), N(service_id), N(lid), N(device), N(scope_id), N(ip_port), N(family),
	N(port), {}
};

#undef TYPE
#define TYPE cep_path
const struct field path_fields[] = {
	AS(GID, sgid), AS(GID, dgid), N(packet_life_us), N(out_ack_timeout_us), N(slid), N(dlid),
	N(flow_label), N(device), N(pkey), N(mtu), N(out_pkey_index), N(out_sgid_index), N(port),
	N(link), N(sl), N(traffic_class), N(hop_limit), N(rate), N(out_path_bits),
	AS(BYTES, out_dmac), {}
};

#undef TYPE
#define TYPE cep_ece
const struct field ece_fields[] = {
	N(vendor_id), N(options), {}
};

#undef TYPE
#define TYPE cep_qp_attr
const struct field qp_fields[] = {
	N(local_qpn), N(remote_qpn), N(send_psn), N(recv_psn), N(local_eecn), N(remote_eecn),
	N(remote_qkey), N(flags), N(transport), N(responder_resources), N(initiator_depth),
	N(retry_count), N(rnr_retry_count), N(failover), {}
};

#undef TYPE
#define TYPE cep_event
const struct field event_fields[] = {
	N(cep), N(context), N(listener), AS(SIGNED, status), N(flags), N(reason), N(tries),
	N(private_data_len), N(info_len), N(packet_pkey), N(local_id), N(remote_id),
	N(remote_guid), N(local_response_us), N(remote_response_us), N(remote_ack_delay_us),
	N(delay_us), IN(ece, ece_fields), IN(local, addr_fields), IN(remote, addr_fields),
	IN(path, path_fields), IN(alternate, path_fields), IN(qp, qp_fields), {}
};

#undef TYPE
#define TYPE cep_options
const struct field options_fields[] = {
	N(flags), N(turnaround_us), N(keepalive_us), {}
};

#undef TYPE
#define TYPE cep_resolve_param
const struct field resolve_fields[] = {
	N(flags), IN(remote, addr_fields), IN(local, addr_fields), N(timeout_us), N(zero),
	N(pkey), N(sl), N(traffic_class), {}
};

#undef TYPE
#define TYPE cep_path_param
const struct field path_param_fields[] = {
	N(flags), IN(path, path_fields), N(service_id), N(remote_cm_qpn), N(inbound_lid),
	N(outbound_lid), {}
};

#undef TYPE
#define TYPE cep_conn_param
const struct field conn_fields[] = {
	N(flags), N(zero), N(qpn), N(psn), N(qkey), N(eecn), N(remote_eecn), IN(ece, ece_fields),
	N(timeout_us), N(remote_response_us), N(local_response_us), N(ack_timeout_us), N(mtu),
	N(transport), N(responder_resources), N(initiator_depth), N(retry_count),
	N(rnr_retry_count), N(cm_retries), N(failover), {}
};

#undef TYPE
#define TYPE cep_listen_param
const struct field listen_fields[] = {
	N(flags), IN(local, addr_fields), IN(remote, addr_fields), N(backlog), N(sidr_qpn),
	N(sidr_qkey), N(out_ip_port), N(out_service_id), {}
};

#undef TYPE
#define TYPE cep_answer_param
const struct field answer_fields[] = {
	N(reason), N(info_len), N(qpn), N(qkey), IN(ece, ece_fields), AS(BYTES, info), {}
};

#undef TYPE
#define TYPE cep_query_param
const struct field query_fields[] = {
	N(zero), N(timeout_us), N(cm_retries), {}
};

#undef TYPE
#define TYPE cep_port_info
const struct field port_fields[] = {
	N(device), N(node_guid), AS(SIGNED, status), N(lid), N(destinations), N(address_handles),
	N(sends_in_flight), N(mtu), N(port), N(link), N(active), N(lmc), AS(TEXT, name), {}
};

#undef TYPE
#define TYPE cep_entry
const struct field entry_fields[] = {
	N(flags), IN(local, addr_fields), IN(remote, addr_fields), N(service_id), N(waited_us),
	N(remaining_us), N(local_id), N(remote_id), N(local_qpn), N(remote_qpn), N(uid), N(pid),
	N(backlog), N(pending), N(transport), N(tries), N(max_tries), AS(TEXT, owner), {}
};

#undef TYPE
#define TYPE cep_counters
const struct field counters_fields[] = {
	AS(NUMBERS, sent), AS(NUMBERS, resent), AS(NUMBERS, received), AS(NUMBERS, repeats),
	AS(NUMBERS, timeouts), AS(NUMBERS, rejects_sent), AS(NUMBERS, rejects_received),
	AS(NUMBERS, dropped), AS(NUMBERS, connects), N(connect_time_us), {}
};

#undef TYPE
#define TYPE ibv_global_route
static const struct field route_fields[] = {
	AS(GID, dgid), N(flow_label), N(sgid_index), N(hop_limit), N(traffic_class), {}
};

#undef TYPE
#define TYPE ibv_ah_attr
static const struct field vector_fields[] = {
	IN(grh, route_fields), N(dlid), N(sl), N(src_path_bits), N(static_rate), N(is_global),
	N(port_num), {}
};

#undef TYPE
#define TYPE ibv_qp_attr
const struct field verbs_qp_fields[] = {
	N(qp_state), N(path_mtu), N(path_mig_state), N(rq_psn), N(sq_psn), N(dest_qp_num),
	N(qp_access_flags), N(pkey_index), N(alt_pkey_index), N(max_rd_atomic),
	N(max_dest_rd_atomic), N(min_rnr_timer), N(port_num), N(timeout), N(retry_cnt),
	N(rnr_retry), N(alt_port_num), N(alt_timeout), IN(ah_attr, vector_fields),
	IN(alt_ah_attr, vector_fields), {}
};

#undef TYPE
