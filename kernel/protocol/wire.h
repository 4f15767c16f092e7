/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* CM messages, to and from the 256 bytes of a MAD. */
#ifndef CEP_WIRE_H
#define CEP_WIRE_H

#include <rdma/ib_user_cep.h>

#include "route.h"

#define CEP_MAD_SIZE		256
#define CEP_MAD_HEADER_SIZE	24
#define CEP_CLASS_VERSION	2
#define CEP_QPN_MAX		0xffffff	/* also PSNs, EE contexts and vendor IDs */
#define CEP_CM_RETRIES_MAX	15
#define CEP_QP_RETRIES_MAX	7
#define CEP_MTU_MIN		1		/* as enum ib_mtu: 256 bytes */
#define CEP_MTU_MAX		5
#define CEP_MTU_OPA_MAX		7		/* 10,240 bytes; only ib_cm's users ask for it */

/* Which message a REJ or an MRA refers to. */
enum cep_subject {
	CEP_ABOUT_REQ,
	CEP_ABOUT_REP,
	CEP_ABOUT_OTHER,
};

/* Why a CM rejects in its consumer's place. The specification has no reasons for these. */
enum cep_absence {
	CEP_CONSUMER_PRESENT,
	CEP_CONSUMER_STALLED,
	CEP_CONSUMER_CLOSED,
};

/* The fields of every kind of message; those that a kind lacks are zero. */
struct cep_msg {
	u64 tid;
	u64 service_id;
	u64 guid;		/* the sender's adapter; a timeout REJ has it in its ARI */
	const u8 *data;
	const u8 *info;
	u32 sender_id;		/* SIDR_REQ: the request ID */
	u32 receiver_id;	/* SIDR_REP: the request ID */
	u32 qpn;		/* DREQ, LAP: the receiver's */
	u32 eecn;
	u32 receiver_eecn;
	u32 psn;
	u32 qkey;
	struct cep_ece ece;
	u16 pkey;
	u16 reason;		/* also the status of APR, SIDR_REP and ClassPortInfo */
	u8 kind;
	u8 data_len;
	u8 info_len;
	u8 about;
	u8 absence;		/* REJ */
	u8 transport;
	u8 responder_resources;
	u8 initiator_depth;
	u8 receiver_time;	/* time codes: what each side has for an answer */
	u8 sender_time;		/* MRA: the service timeout */
	u8 ack_delay;
	u8 retry_count;
	u8 rnr_retry_count;
	u8 cm_retries;
	u8 mtu;
	u8 failover;
	bool srq;
	bool flow_control;
	struct cep_route primary;
	struct cep_route alternate;
};

size_t cep_data_max(enum cep_message kind);

/* Returns false for anything but a CM message. @msg points into @mad afterwards. */
bool cep_decode(struct cep_msg *msg, const void *mad);

/* @mad must be zeroed. */
void cep_encode(void *mad, const struct cep_msg *msg);

static inline unsigned int cep_mtu_bytes(u8 mtu)
{
	if (mtu == CEP_MTU_OPA_MAX)
		return 10240;
	return mtu >= CEP_MTU_MIN && mtu < CEP_MTU_OPA_MAX ? 128 << mtu : 0;
}

/* Zero if @bytes is not an MTU. */
static inline u8 cep_mtu_code(unsigned int bytes)
{
	u8 mtu = CEP_MTU_OPA_MAX;

	while (mtu && cep_mtu_bytes(mtu) != bytes)
		mtu--;
	return mtu;
}

#endif
