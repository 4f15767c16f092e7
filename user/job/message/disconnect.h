/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A graceful disconnect. Its message leaves after all else has been acknowledged. The end
 * that receives it finishes its own sends and then closes, so nothing is lost.
 */
#ifndef JOB_MESSAGE_DISCONNECT_H
#define JOB_MESSAGE_DISCONNECT_H

#include "message/stream.h"

void disconnect_start(struct stream *stream);
/* Called as sends complete, and when the peer's disconnect comes. */
void disconnect_progress(struct stream *stream);
void disconnect_timed_out(struct stream *stream);

#endif
