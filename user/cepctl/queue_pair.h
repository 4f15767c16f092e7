/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_QUEUE_PAIR_H
#define CEPCTL_QUEUE_PAIR_H

#include "output.h"

#define MESSAGE_DEFAULT	1024
#define MESSAGE_MAX	65536

/* An RC QP with one buffer to send from and one to receive into. */
struct queue_pair {
	struct adapter *adapter;
	struct ibv_comp_channel *completions;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t *outgoing;
	uint8_t *incoming;
	uint32_t room;		/* in each */
};

int queue_pair_open(struct queue_pair *pair, const struct cep_event *event, uint32_t size);
struct text queue_pair_error(int error);
void queue_pair_close(struct queue_pair *pair);
int queue_pair_send(struct queue_pair *pair, uint32_t len);
int queue_pair_receive(struct queue_pair *pair);
int queue_pair_poll(struct queue_pair *pair, struct ibv_wc *completion);
void close_idle_adapters(void);

#endif
