// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "peer.h"
#include "rma.h"
#include "transmit.h"

static ssize_t write_any(struct fid_ep *fid, const struct iovec *iov, size_t count, fi_addr_t to,
			 uint64_t address, uint64_t key, uint64_t data, void *context,
			 uint64_t flags)
{
	return transmit(endpoint_of(fid), &(struct transmission){
		{
			.kind = KIND_WRITE, .tag = htobe64(key), .data = htobe64(data),
			.address = htobe64(address),
		},
		iov, count, to, context, flags
	});
}

/* Returns NULL unless the read still waits, which it then does no more. */
static struct operation *take_read(struct endpoint *ep, uint64_t peer, uint64_t token)
{
	struct operation *read;

	domain_lock(ep->domain);
	TAILQ_FOREACH(read, &ep->reads, entry)
		if (read->peer == peer && read->tag == token)
			break;
	if (read)
		TAILQ_REMOVE(&ep->reads, read, entry);
	domain_unlock(ep->domain);
	return read;
}

static int request_read(struct endpoint *ep, struct operation *read, uint64_t address, uint64_t key)
{
	struct header header = {
		.kind = KIND_READ, .tag = htobe64(key), .address = htobe64(address),
		.len = htobe64(read->len),
	};
	struct cep_job_message request = {
		.size = sizeof(request), .peer = read->peer,
		.header = &header, .header_len = header_size(KIND_READ),
	};
	uint64_t token;
	int err;

	domain_lock(ep->domain);
	token = ++ep->last_read;
	read->tag = token;
	TAILQ_INSERT_TAIL(&ep->reads, read, entry);
	domain_unlock(ep->domain);

	header.data = htobe64(token);
	err = cep_job_post(ep->job, &request);
	read = err ? take_read(ep, request.peer, token) : NULL;
	if (read && err == -EAGAIN) {
		operation_free(read);
		return err;
	}
	if (read)
		operation_complete(ep, read, err);
	return 0;
}

static ssize_t read_any(struct fid_ep *fid, const struct iovec *iov, size_t count, fi_addr_t from,
			uint64_t address, uint64_t key, void *context, uint64_t flags)
{
	struct endpoint *ep = endpoint_of(fid);
	struct operation *read;
	uint64_t peer;
	int err = transmit_check(ep, flags) ?: peer_resolve(ep, from, &peer) ?:
		  operation_create(&ep->tx, iov, count, context, flags, FI_RMA | FI_READ, &read);

	if (err)
		return err;
	read->peer = peer;
	return request_read(ep, read, address, key);
}

void rma_fail_peer(struct endpoint *ep, uint64_t peer, int error)
{
	struct operation *read, *next;

	TAILQ_FOREACH_SAFE(read, &ep->reads, entry, next) {
		if (read->peer != peer)
			continue;
		TAILQ_REMOVE(&ep->reads, read, entry);
		operation_complete_locked(read, error);
	}
}

/* The target's side of an access. It has a region only if the key allows it. */
static struct operation *admit(struct endpoint *ep, uint64_t peer, const struct header *header,
			       uint64_t access, uint64_t len)
{
	struct operation *operation;
	void *start = NULL;

	if (operation_create(NULL, NULL, 0, NULL, 0, FI_RMA | access, &operation))
		return NULL;
	operation->hold = (struct region_hold){ .job = ep->job, .peer = peer };
	domain_lock(ep->domain);
	if (ep->caps & access && region_hold(&operation->hold, ep->domain, be64toh(header->tag),
					     access, be64toh(header->address), len, &start))
		operation->len = len;
	domain_unlock(ep->domain);
	*operation->iov = (struct iovec){ start, operation->len };
	return operation;
}

static int on_write(struct endpoint *ep, const struct header *header,
		    const struct cep_job_arrival *arrival)
{
	struct operation *write;

	if (!arrival->offer)
		return -EPROTO;
	write = admit(ep, arrival->peer, header, FI_REMOTE_WRITE, arrival->len);
	if (!write)
		return -ENOMEM;
	if (!write->hold.region) {
		operation_free(write);
		cep_job_decline(ep->job, arrival->offer, -EACCES);
		return 0;
	}
	if (header->has_data) {
		write->binding = &ep->rx;
		write->report_success = true;
		write->completion.result.flags |= FI_REMOTE_CQ_DATA;
		write->completion.result.data = be64toh(header->data);
	}
	operation_fill(ep, write, NULL, arrival->offer, write->len);
	return 0;
}

static int on_read(struct endpoint *ep, const struct header *request,
		   const struct cep_job_arrival *arrival)
{
	struct header header = { .kind = KIND_READ_REPLY, .data = request->data };
	struct operation *reply;
	int err;

	if (arrival->len)
		return -EPROTO;
	reply = admit(ep, arrival->peer, request, FI_REMOTE_READ, be64toh(request->len));
	if (!reply)
		return -ENOMEM;
	header.refused = !reply->hold.region;
	err = cep_job_post(ep->job, &(struct cep_job_message){
		.size = sizeof(struct cep_job_message), .peer = arrival->peer,
		.header = &header, .header_len = header_size(KIND_READ_REPLY),
		.data = reply->iov->iov_base, .len = reply->len, .operation = reply,
	});
	if (err)
		operation_complete(ep, reply, err);
	/* With -EAGAIN the connection is closing, and that will fail the read. */
	if (err && err != -EAGAIN)
		return err;
	decline_if_offer(ep, arrival->offer);
	return 0;
}

static int on_reply(struct endpoint *ep, const struct header *header,
		    const struct cep_job_arrival *arrival)
{
	struct operation *read = take_read(ep, arrival->peer, be64toh(header->data));

	if (!read)
		return -EPROTO;
	if (arrival->len != (header->refused ? 0 : read->len)) {
		operation_complete(ep, read, -EPROTO);
		return -EPROTO;
	}
	if (header->refused) {
		operation_complete(ep, read, -FI_EACCES);
		decline_if_offer(ep, arrival->offer);
	} else {
		operation_fill(ep, read, arrival->data, arrival->offer, read->len);
	}
	return 0;
}

int rma_arrival(struct endpoint *ep, const struct header *header,
		const struct cep_job_arrival *arrival)
{
	if (header->kind == KIND_WRITE)
		return on_write(ep, header, arrival);
	if (header->kind == KIND_READ)
		return on_read(ep, header, arrival);
	return on_reply(ep, header, arrival);
}

static bool is_one_range(const struct fi_msg_rma *msg)
{
	size_t len = 0;

	for (size_t i = 0; i < msg->iov_count; i++)
		len += msg->msg_iov[i].iov_len;
	return msg->rma_iov_count == 1 && len <= msg->rma_iov->len;
}

static ssize_t rma_readmsg(struct fid_ep *fid, const struct fi_msg_rma *msg, uint64_t flags)
{
	if (!is_one_range(msg))
		return -FI_EINVAL;
	return read_any(fid, msg->msg_iov, msg->iov_count, msg->addr, msg->rma_iov->addr,
			msg->rma_iov->key, msg->context, flags);
}

static ssize_t rma_readv(struct fid_ep *fid, const struct iovec *iov, void **desc __unused,
			 size_t count, fi_addr_t from, uint64_t address, uint64_t key, void *context)
{
	return read_any(fid, iov, count, from, address, key, context, endpoint_of(fid)->tx_flags);
}

static ssize_t rma_read(struct fid_ep *fid, void *buffer, size_t len, void *desc, fi_addr_t from,
			uint64_t address, uint64_t key, void *context)
{
	return rma_readv(fid, ONE(buffer, len), &desc, 1, from, address, key, context);
}

static ssize_t rma_writemsg(struct fid_ep *fid, const struct fi_msg_rma *msg, uint64_t flags)
{
	if (!is_one_range(msg))
		return -FI_EINVAL;
	return write_any(fid, msg->msg_iov, msg->iov_count, msg->addr, msg->rma_iov->addr,
			 msg->rma_iov->key, flags & FI_REMOTE_CQ_DATA ? msg->data : 0, msg->context,
			 flags);
}

static ssize_t rma_writev(struct fid_ep *fid, const struct iovec *iov, void **desc __unused,
			  size_t count, fi_addr_t to, uint64_t address, uint64_t key, void *context)
{
	return write_any(fid, iov, count, to, address, key, 0, context, endpoint_of(fid)->tx_flags);
}

static ssize_t rma_write(struct fid_ep *fid, const void *buffer, size_t len, void *desc,
			 fi_addr_t to, uint64_t address, uint64_t key, void *context)
{
	return rma_writev(fid, ONE(buffer, len), &desc, 1, to, address, key, context);
}

static ssize_t rma_writedata(struct fid_ep *fid, const void *buffer, size_t len, void *desc __unused,
			     uint64_t data, fi_addr_t to, uint64_t address, uint64_t key,
			     void *context)
{
	return write_any(fid, ONE(buffer, len), 1, to, address, key, data, context,
			 endpoint_of(fid)->tx_flags | FI_REMOTE_CQ_DATA);
}

static ssize_t rma_inject(struct fid_ep *fid, const void *buffer, size_t len, fi_addr_t to,
			  uint64_t address, uint64_t key)
{
	return write_any(fid, ONE(buffer, len), 1, to, address, key, 0, NULL, INJECT_FLAGS);
}

static ssize_t rma_injectdata(struct fid_ep *fid, const void *buffer, size_t len, uint64_t data,
			      fi_addr_t to, uint64_t address, uint64_t key)
{
	return write_any(fid, ONE(buffer, len), 1, to, address, key, data, NULL,
			 INJECT_FLAGS | FI_REMOTE_CQ_DATA);
}

struct fi_ops_rma rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.read = rma_read, .readv = rma_readv, .readmsg = rma_readmsg,
	.write = rma_write, .writev = rma_writev, .writemsg = rma_writemsg,
	.writedata = rma_writedata, .inject = rma_inject, .injectdata = rma_injectdata,
};
