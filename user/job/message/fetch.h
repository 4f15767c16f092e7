/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Peers' offers, from their arrival until their data is in place. */
#ifndef JOB_MESSAGE_FETCH_H
#define JOB_MESSAGE_FETCH_H

#include "message/frame.h"
#include "message/stream.h"

typedef void fetch_done(struct messenger *messenger, void *context, int status);

/* Returns NULL if it has failed the connection. */
struct cep_job_offer *offer_create(struct stream *stream, const struct frame *frame);
uint64_t offer_len(const struct cep_job_offer *offer);
/* Both end the offer. @done may be called before the function returns. */
void offer_fetch(struct cep_job_offer *offer, void *buffer, size_t room, fetch_done *done,
		 void *context);
void offer_decline(struct cep_job_offer *offer, int status);
/* Declines all that the program holds. */
void offers_decline(struct messenger *messenger, int status);

/* For WRITTEN and FILL. */
void fetches_filled(struct stream *stream, const struct frame *frame);
void fetches_fail(struct stream *stream, int error);

#endif
