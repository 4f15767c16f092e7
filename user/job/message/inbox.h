/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Peers' messages on their way to the program: to its receiver, or else as events. For an
 * event the library fetches an offer itself, when inbox_limit leaves room, and later
 * messages wait behind it.
 */
#ifndef JOB_MESSAGE_INBOX_H
#define JOB_MESSAGE_INBOX_H

#include "message/fetch.h"

/* For DATA, FIRST, MORE and OFFER. */
void inbox_take(struct stream *stream, const struct frame *frame);
/* After fetches_fail(). */
void inbox_stop(struct stream *stream);

/* Whether an offer has waited for room that there now is. */
bool inboxes_can_fetch(const struct messenger *messenger);
/* Fetches such offers, from each peer in turn; or declines them, once events are shut. */
void inboxes_fetch(struct messenger *messenger);

#endif
