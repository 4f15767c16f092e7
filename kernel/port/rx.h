/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A received MAD: what it says, and who sent it. */
#ifndef CEP_PORT_RX_H
#define CEP_PORT_RX_H

#include "dest_table.h"

/* A received message, and where it came from. */
struct cep_packet {
	struct cep_port *port;
	struct ib_mad_recv_wc *recv;	/* NULL once parked */
	union ib_gid sender_gid;	/* both zero without a global route header */
	union ib_gid local_gid;
	u32 sender_lid;
	u16 vlan;
	u8 gid_type;
	u8 traffic_class;
	bool global;
	bool anonymous;			/* its global route header is missing or unusable */
	bool replayed;			/* it has been parked before */
	struct cep_msg msg;
};

void cep_packet_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
			struct ib_mad_recv_wc *recv);
void cep_packet_replay(struct cep_port *port, struct ib_mad_recv_wc *recv);
void cep_packet_drop(const struct cep_packet *packet, enum cep_drop why);
struct cep_dest *cep_packet_sender(const struct cep_packet *packet);
bool cep_packet_is_from(const struct cep_packet *packet, const struct cep_dest *dest,
			const struct cep_route *route);

#endif
