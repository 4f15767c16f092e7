// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "match.h"
#include "messages.h"
#include "transmit.h"

static ssize_t send_any(struct fid_ep *fid, enum header_kind kind, const struct iovec *iov,
			size_t count, fi_addr_t to, uint64_t tag, uint64_t data, void *context,
			uint64_t flags)
{
	return transmit(endpoint_of(fid), &(struct transmission){
		{ .kind = kind, .tag = htobe64(tag), .data = htobe64(data) },
		iov, count, to, context, flags
	});
}

static uint64_t tx_flags(struct fid_ep *fid)
{
	return endpoint_of(fid)->tx_flags;
}

static ssize_t msg_recvmsg(struct fid_ep *fid, const struct fi_msg *msg, uint64_t flags)
{
	return match_receive(endpoint_of(fid), KIND_MESSAGE, &(struct fi_msg_tagged){
		.msg_iov = msg->msg_iov, .iov_count = msg->iov_count, .addr = msg->addr,
		.context = msg->context,
	}, flags);
}

static ssize_t msg_recvv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t from, void *context)
{
	return msg_recvmsg(fid, &(struct fi_msg){ iov, desc, count, from, context },
			   endpoint_of(fid)->rx_flags);
}

static ssize_t msg_recv(struct fid_ep *fid, void *buffer, size_t len, void *desc, fi_addr_t from,
			void *context)
{
	return msg_recvv(fid, ONE(buffer, len), &desc, 1, from, context);
}

static ssize_t msg_sendmsg(struct fid_ep *fid, const struct fi_msg *msg, uint64_t flags)
{
	return send_any(fid, KIND_MESSAGE, msg->msg_iov, msg->iov_count, msg->addr, 0,
			flags & FI_REMOTE_CQ_DATA ? msg->data : 0, msg->context, flags);
}

static ssize_t msg_sendv(struct fid_ep *fid, const struct iovec *iov, void **desc __unused,
			 size_t count, fi_addr_t to, void *context)
{
	return send_any(fid, KIND_MESSAGE, iov, count, to, 0, 0, context, tx_flags(fid));
}

static ssize_t msg_send(struct fid_ep *fid, const void *buffer, size_t len, void *desc,
			fi_addr_t to, void *context)
{
	return msg_sendv(fid, ONE(buffer, len), &desc, 1, to, context);
}

static ssize_t msg_senddata(struct fid_ep *fid, const void *buffer, size_t len, void *desc __unused,
			    uint64_t data, fi_addr_t to, void *context)
{
	return send_any(fid, KIND_MESSAGE, ONE(buffer, len), 1, to, 0, data, context,
			tx_flags(fid) | FI_REMOTE_CQ_DATA);
}

static ssize_t msg_inject(struct fid_ep *fid, const void *buffer, size_t len, fi_addr_t to)
{
	return send_any(fid, KIND_MESSAGE, ONE(buffer, len), 1, to, 0, 0, NULL, INJECT_FLAGS);
}

static ssize_t msg_injectdata(struct fid_ep *fid, const void *buffer, size_t len, uint64_t data,
			      fi_addr_t to)
{
	return send_any(fid, KIND_MESSAGE, ONE(buffer, len), 1, to, 0, data, NULL,
			INJECT_FLAGS | FI_REMOTE_CQ_DATA);
}

struct fi_ops_msg msg_ops = {
	.size = sizeof(struct fi_ops_msg),
	.recv = msg_recv, .recvv = msg_recvv, .recvmsg = msg_recvmsg,
	.send = msg_send, .sendv = msg_sendv, .sendmsg = msg_sendmsg, .senddata = msg_senddata,
	.inject = msg_inject, .injectdata = msg_injectdata,
};

static ssize_t tagged_recvmsg(struct fid_ep *fid, const struct fi_msg_tagged *msg, uint64_t flags)
{
	return match_receive(endpoint_of(fid), KIND_TAGGED, msg, flags);
}

static ssize_t tagged_recvv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t from, uint64_t tag, uint64_t ignore, void *context)
{
	struct fi_msg_tagged msg = { iov, desc, count, from, tag, ignore, context };

	return tagged_recvmsg(fid, &msg, endpoint_of(fid)->rx_flags & ~FI_MULTI_RECV);
}

static ssize_t tagged_recv(struct fid_ep *fid, void *buffer, size_t len, void *desc, fi_addr_t from,
			   uint64_t tag, uint64_t ignore, void *context)
{
	return tagged_recvv(fid, ONE(buffer, len), &desc, 1, from, tag, ignore, context);
}

static ssize_t tagged_sendmsg(struct fid_ep *fid, const struct fi_msg_tagged *msg, uint64_t flags)
{
	return send_any(fid, KIND_TAGGED, msg->msg_iov, msg->iov_count, msg->addr, msg->tag,
			flags & FI_REMOTE_CQ_DATA ? msg->data : 0, msg->context, flags);
}

static ssize_t tagged_sendv(struct fid_ep *fid, const struct iovec *iov, void **desc __unused,
			    size_t count, fi_addr_t to, uint64_t tag, void *context)
{
	return send_any(fid, KIND_TAGGED, iov, count, to, tag, 0, context, tx_flags(fid));
}

static ssize_t tagged_send(struct fid_ep *fid, const void *buffer, size_t len, void *desc,
			   fi_addr_t to, uint64_t tag, void *context)
{
	return tagged_sendv(fid, ONE(buffer, len), &desc, 1, to, tag, context);
}

static ssize_t tagged_senddata(struct fid_ep *fid, const void *buffer, size_t len,
			       void *desc __unused, uint64_t data, fi_addr_t to, uint64_t tag,
			       void *context)
{
	return send_any(fid, KIND_TAGGED, ONE(buffer, len), 1, to, tag, data, context,
			tx_flags(fid) | FI_REMOTE_CQ_DATA);
}

static ssize_t tagged_inject(struct fid_ep *fid, const void *buffer, size_t len, fi_addr_t to,
			     uint64_t tag)
{
	return send_any(fid, KIND_TAGGED, ONE(buffer, len), 1, to, tag, 0, NULL, INJECT_FLAGS);
}

static ssize_t tagged_injectdata(struct fid_ep *fid, const void *buffer, size_t len, uint64_t data,
				 fi_addr_t to, uint64_t tag)
{
	return send_any(fid, KIND_TAGGED, ONE(buffer, len), 1, to, tag, data, NULL,
			INJECT_FLAGS | FI_REMOTE_CQ_DATA);
}

struct fi_ops_tagged tagged_ops = {
	.size = sizeof(struct fi_ops_tagged),
	.recv = tagged_recv, .recvv = tagged_recvv, .recvmsg = tagged_recvmsg,
	.send = tagged_send, .sendv = tagged_sendv, .sendmsg = tagged_sendmsg,
	.senddata = tagged_senddata, .inject = tagged_inject, .injectdata = tagged_injectdata,
};
