/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A graceful disconnect. Its frame leaves after all our messages have completed. The end
 * that receives it completes its own and then closes, so nothing is lost.
 */
#ifndef JOB_MESSAGE_DISCONNECT_H
#define JOB_MESSAGE_DISCONNECT_H

#include "message/stream.h"

void disconnect_start(struct stream *stream);
/* Called as messages complete, and as the peer's frames come. */
void disconnect_progress(struct stream *stream);
void disconnect_timed_out(struct stream *stream);

#endif
