/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Gives inputs to the state machine, and carries out all that it decides. */
#ifndef CEP_ENGINE_H
#define CEP_ENGINE_H

#include "event.h"

/* One input on its way through a CEP, with what the state machine does not see. */
struct cep_transition {
	struct cep_step step;
	struct cep_event_payload *payload;		/* taken if an event results */
	struct cep_bytes *keep;			/* taken if the step succeeds */
	const struct cep_answer_param *answer;	/* for a message that is sent just once */
	const void *data;
	u32 qp_identity;			/* CONNECT, ACCEPT */
	u8 len;
	bool has_ip_header;			/* keep has room for one */
};

void cep_engine_init(void);
void cep_engine_attach(struct cep *cep);

/* With the CEP locked. */
int cep_run(struct cep *cep, struct cep_transition *trans);
int cep_input(struct cep *cep, enum cep_input input);
int cep_check_start(const struct cep *cep, enum cep_input input);
void cep_release_state(struct cep *cep);

/* These lock it. */
void cep_feed(struct cep *cep, enum cep_input input);
void cep_hold_entry(struct cep_window_entry *entry);
void cep_send_entry(struct cep_window_entry *entry);

#endif
