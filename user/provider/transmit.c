// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "peer.h"
#include "transmit.h"

int transmit_check(const struct endpoint *ep, uint64_t flags)
{
	if (!ep->enabled)
		return -FI_EOPBADSTATE;
	if (flags & ~(TX_OP_FLAGS | FI_REMOTE_CQ_DATA | FI_MORE | NO_COMPLETION))
		return -FI_EBADFLAGS;
	return ep->tx.cq || flags & NO_COMPLETION ? 0 : -FI_ENOCQ;
}

static int post(struct endpoint *ep, struct operation *operation,
		const struct transmission *transmission)
{
	const struct header *header = &transmission->header;
	struct cep_job_message message = {
		.size = sizeof(message), .header = header, .header_len = header_size(header->kind),
		.data = operation->iov->iov_base, .len = operation->len, .operation = operation,
	};
	int err = peer_resolve(ep, transmission->to, &message.peer);

	if (err)
		return err;
	if (transmission->flags & FI_INJECT && message.len > INJECT_SIZE)
		return -FI_EMSGSIZE;
	if (operation->iov_count > 1) {
		message.data = operation_gather(operation);
		if (!message.data)
			return -FI_ENOMEM;
	} else if (transmission->flags & FI_INJECT) {
		message.flags |= CEP_JOB_MESSAGE_COPY;
	}
	/* The target has the last word on a write, since it checks the key. */
	if (transmission->flags & FI_DELIVERY_COMPLETE || header->kind == KIND_WRITE)
		message.flags |= CEP_JOB_MESSAGE_OFFER;
	err = cep_job_post(ep->job, &message);
	if (!err || err == -EAGAIN || err == -ENOMEM || err == -EINVAL)
		return err;
	FI_WARN(&provider, FI_LOG_EP_DATA, "%s\n", cep_job_last_error());
	if (transmission->flags & NO_COMPLETION || !transmission->context)
		return err;
	operation_complete(ep, operation, err);
	return 0;
}

ssize_t transmit(struct endpoint *ep, struct transmission *transmission)
{
	static const uint64_t kinds[] = {
		[KIND_MESSAGE] = FI_SEND | FI_MSG, [KIND_TAGGED] = FI_SEND | FI_TAGGED,
		[KIND_WRITE] = FI_WRITE | FI_RMA,
	};
	uint64_t flags = transmission->flags;
	struct operation *operation;
	int err = transmit_check(ep, flags) ?:
		  operation_create(&ep->tx, transmission->iov, transmission->count,
				   transmission->context, flags, kinds[transmission->header.kind],
				   &operation);

	if (err)
		return err;
	transmission->header.has_data = !!(flags & FI_REMOTE_CQ_DATA);
	err = post(ep, operation, transmission);
	if (err)
		operation_free(operation);
	return err;
}
