/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A message is copied out of its buffer at once. While the inbox is full, buffers are not
 * posted again, so that senders wait in RNR retries.
 */
#ifndef JOB_MESSAGE_RECEIVE_H
#define JOB_MESSAGE_RECEIVE_H

#include "message/stream.h"

void receive_completed(struct messenger *messenger, const struct ibv_wc *wc);
/* Posts the buffers that were held back, if the inbox now has room. */
void receive_resume(struct messenger *messenger);

#endif
