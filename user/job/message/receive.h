/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Frames are put in order and handled at once. If the inbox overflows in spite of THROTTLE,
 * which XRC does not carry, buffers are not posted again and pipes are not read.
 */
#ifndef JOB_MESSAGE_RECEIVE_H
#define JOB_MESSAGE_RECEIVE_H

#include "message/stream.h"

void receive_completed(struct messenger *messenger, const struct ibv_wc *wc);
/* Returns whether there was anything. */
bool receive_from_pipe(struct stream *stream);
/* Goes on with what was held back, if the inbox now has room. */
void receive_resume(struct messenger *messenger);
void receive_stop(struct stream *stream);

#endif
