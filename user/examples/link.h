/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the examples need of libibverbs: one QP that carries one line of text each way. */
#ifndef LINK_H
#define LINK_H

#include <stdbool.h>
#include <infiniband/cep.h>

#define LINK_QKEY	0x1234

struct link {
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct ibv_ah *ah;
	struct ibv_comp_channel *completions;
	int posted;
	struct {
		char sent[128];
		char received[sizeof(struct ibv_grh) + 128];
	} buffer;
};

/* Each of these ends the program if it fails. */
void check(int status, const char *what);
void check_event(int status, const struct cep_event *event);
void next_event(struct cep_channel *channel, uint32_t cep, struct cep_event *event);
void link_open(struct link *link, uint32_t device, enum ibv_qp_type type);
void link_close(struct link *link);
void link_ready_datagrams(struct link *link, const struct cep_path *path);
void link_post_receive(struct link *link);
void link_send(struct link *link, const char *text, const struct cep_event *sidr_reply);
void link_nap(struct link *link);

/* These fail by the peer's doing, so they only say why. */
bool succeeded(int status, const struct cep_event *event);
int link_poll(struct link *link);
bool link_wait(struct link *link, struct cep_channel *channel, uint32_t cep);

#endif
