/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The program's messages, from the call to their completion. */
#ifndef JOB_MESSAGE_OUTBOX_H
#define JOB_MESSAGE_OUTBOX_H

#include "message/send.h"

struct message;

/* Needs no lock. With @signal, success is reported too. */
struct message *message_create(const struct cep_job_message *wanted, bool signal);
void message_destroy(struct message *message);

/* Takes the message over, unless it fails. An @answer is not held to queue_limit. */
int outbox_send(struct stream *stream, struct message *message,
		const struct cep_job_message *wanted, bool answer);
void outbox_granted(struct stream *stream, const struct frame *grant);
void outbox_finished(struct stream *stream, const struct frame *finished);
/* While throttled, it turns into offers all messages that have not begun to leave. */
void outbox_throttle(struct stream *stream, bool throttled);
/* After send_fail_all(). */
void outbox_stop(struct stream *stream, int error);

#endif
