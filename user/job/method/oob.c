// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The "oob" method: the handshake over a channel that the caller supplies. */
#include "base/error.h"
#include "method/builtin.h"
#include "method/handshake.h"

#define MESSAGES_PER_WAKE 64

struct oob {
	struct handshake handshake;
	const struct cep_job_channel *channel;
};

static void oob_transmit(struct handshake *handshake, const struct cep_job_port *from,
			 const struct endpoint *to, uint8_t sl, const void *message, size_t len)
{
	const struct cep_job_channel *channel = ((struct oob *)handshake)->channel;

	(void)from;
	(void)sl;
	channel->send(channel->context, to->address, to->address_len, message, len);
}

static void oob_readable(void *arg)
{
	uint8_t message[HANDSHAKE_MESSAGE_MAX];
	struct oob *oob = arg;

	for (int i = 0; i < MESSAGES_PER_WAKE; i++) {
		ssize_t len = oob->channel->receive(oob->channel->context, message, sizeof(message));

		if (len < 0)
			return;
		handshake_receive(&oob->handshake, message, MIN((size_t)len, sizeof(message)));
	}
}

static int oob_open(void *context, struct cep_job_host *host, void **state)
{
	const struct cep_job_channel *channel = context;
	struct oob *oob;
	int err;

	if (!channel->send)
		return fail(-EOPNOTSUPP, "the program has supplied no channel");
	oob = calloc(1, sizeof(*oob));
	if (!oob)
		return no_memory();
	handshake_init(&oob->handshake, host);
	oob->handshake.transmit = oob_transmit;
	oob->channel = channel;
	err = cep_job_host_watch(host, oob->channel->fd, oob_readable, oob);
	if (err)
		free(oob);
	else
		*state = oob;
	return err;
}

static int oob_query(void *state, const struct cep_job_port *port, void *address)
{
	struct oob *oob = state;

	return handshake_add_port(&oob->handshake, port, oob->channel->address,
				  oob->channel->address_len, address);
}

static void oob_close(void *state)
{
	handshake_free(state);
	free(state);
}

const struct cep_job_method oob_method = {
	.size = sizeof(oob_method), .index = METHOD_OOB, .priority = 20, .name = "oob",
	.open = oob_open, .query = oob_query, .close = oob_close,
	.connect = handshake_connect, .notify = handshake_notify, .release = handshake_release,
};
