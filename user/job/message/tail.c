// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/messenger.h"

#define TICKS_PER_RESEND 4

/* Ticks since the probe before. If none is answered, the cause is not a loss. */
static const uint32_t intervals[] = { 1, 4, 16 };

static void probe(struct stream *stream, int link)
{
	struct send_queue *queue = &stream->send;
	uint32_t now = stream->messenger->tails.tick;

	if (queue->next || now - queue->probed < intervals[queue->probes])
		return;
	queue->probed = now;
	queue->probes++;
	send_frame(stream, &(struct frame){ .type = FRAME_KEEPALIVE }, link);
}

static void tick(void *arg)
{
	struct messenger *messenger = arg;
	uint32_t ended = messenger->tails.tick++;

	poll_completions(messenger);
	for (int i = 0; i < messenger->manager.env->settings.send_buffers; i++) {
		const struct send_buffer *buffer = &messenger->sends.buffers[i];

		/* On a slow path, probes for probes would never end. */
		if (!buffer->stream || buffer->send->type == FRAME_KEEPALIVE ||
		    buffer->stream->send.probes == ARRAY_SIZE(intervals))
			continue;
		tail_watch_start(&messenger->tails);
		if ((int32_t)(ended - buffer->posted) > 0)
			probe(buffer->stream, buffer->link);
	}
}

void tail_watch_init(struct messenger *messenger)
{
	struct env *env = messenger->manager.env;

	messenger->tails.interval = env->settings.resend / TICKS_PER_RESEND;
	timer_init(&messenger->tails.timer, &env->loop, tick, messenger);
}
