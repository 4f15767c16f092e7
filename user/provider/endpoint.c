// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>

#include "endpoint.h"
#include "match.h"
#include "messages.h"
#include "peer.h"
#include "rma.h"

#define MIN_MULTI_RECV 64

static int on_received(void *context, const struct cep_job_arrival *arrival)
{
	struct endpoint *ep = context;
	struct header header;
	int err;

	if (!header_read(&header, arrival))
		return -EPROTO;
	err = header.kind <= KIND_TAGGED ? match_arrival(ep, &header, arrival) :
					   rma_arrival(ep, &header, arrival);
	return err ?: ep->unexpected_bytes >= UNEXPECTED_LIMIT ? CEP_JOB_RECEIVER_FULL : 0;
}

/* The request of a read has no operation. If it fails, so does its connection. */
static void on_completed(void *context, void *operation, int status)
{
	if (operation)
		operation_complete(context, operation, status);
}

static void on_connected(void *context, const struct cep_job_event *event)
{
	struct endpoint *ep = context;

	domain_lock(ep->domain);
	peer_set_error(ep, event->peer, 0);
	domain_unlock(ep->domain);
}

/* A peer that has closed its endpoint is not dead, so a receive may still be cancelled. */
static void on_closed(void *context, const struct cep_job_event *event)
{
	struct endpoint *ep = context;

	domain_lock(ep->domain);
	rma_fail_peer(ep, event->peer, event->status ?: -FI_ECONNRESET);
	if (event->status) {
		peer_set_error(ep, event->peer, event->status);
		match_fail_peer(ep, event->peer, event->status);
	}
	domain_unlock(ep->domain);
}

static int start_job(struct endpoint *ep)
{
	struct cep_job_options options = {
		.size = sizeof(options), .flags = CEP_JOB_STANDALONE,
		.settings = "xrc=off message_size=any",
	};
	struct cep_job_receiver receiver = {
		.size = sizeof(receiver), .context = ep,
		.received = on_received, .completed = on_completed,
	};
	struct cep_job_hooks hooks = {
		.size = sizeof(hooks), .context = ep, .connected = on_connected, .closed = on_closed,
	};
	uint8_t name[CEP_JOB_NAME_SIZE];
	int err = cep_job_open(&options, &ep->job) ?: cep_job_set_receiver(ep->job, &receiver) ?:
		  cep_job_set_hooks(ep->job, &hooks) ?: cep_job_start(ep->job) ?:
		  cep_job_get_name(ep->job, name);

	if (err)
		FI_WARN(&provider, FI_LOG_EP_CTRL, "%s\n", cep_job_last_error());
	if (err && ep->job)
		cep_job_finalize(ep->job);
	return err;
}

/* What was sent is delivered first, though its completions are dropped. */
static int endpoint_close(struct fid *fid)
{
	struct endpoint *ep = container_of(fid, struct endpoint, fid.fid);

	cq_unbind(&ep->tx);
	cq_unbind(&ep->rx);
	pthread_rwlock_rdlock(&ep->domain->close_lock);
	if (cep_job_finalize(ep->job))
		FI_WARN(&provider, FI_LOG_EP_CTRL, "%s\n", cep_job_last_error());
	pthread_rwlock_unlock(&ep->domain->close_lock);
	match_free(ep);
	peers_free(ep);
	if (ep->av)
		ep->av->users--;
	ep->domain->users--;
	free(ep);
	return 0;
}

static int bind_cq(struct endpoint *ep, struct fid *cq, uint64_t flags)
{
	struct cq_binding *bindings[] = {
		flags & FI_TRANSMIT ? &ep->tx : NULL, flags & FI_RECV ? &ep->rx : NULL
	};
	int err = 0;

	if (flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION))
		return -FI_EBADFLAGS;
	if ((bindings[0] && ep->tx.cq) || (bindings[1] && ep->rx.cq))
		return -FI_EINVAL;
	for (int i = 0; i < 2 && !err; i++) {
		if (!bindings[i])
			continue;
		bindings[i]->selective = flags & FI_SELECTIVE_COMPLETION;
		err = cq_bind(bindings[i], ep->domain, cq, ep->job);
	}
	return err;
}

static int bind_av(struct endpoint *ep, struct av *av)
{
	if (ep->av || av->domain != ep->domain)
		return -FI_EINVAL;
	domain_lock(ep->domain);
	ep->av = av;
	domain_unlock(ep->domain);
	av->users++;
	return 0;
}

static int endpoint_bind(struct fid *fid, struct fid *bound, uint64_t flags)
{
	struct endpoint *ep = container_of(fid, struct endpoint, fid.fid);

	if (ep->enabled)
		return -FI_EOPBADSTATE;
	switch (bound->fclass) {
	case FI_CLASS_CQ:
		return bind_cq(ep, bound, flags);
	case FI_CLASS_AV:
		return bind_av(ep, container_of(bound, struct av, fid.fid));
	case FI_CLASS_EQ:
		return 0;
	default:
		return -FI_ENOSYS;
	}
}

static int enable(struct endpoint *ep)
{
	if (!ep->av)
		return -FI_ENOAV;
	if (!ep->tx.cq && !ep->rx.cq && ep->caps & (FI_SEND | FI_RECV | FI_READ | FI_WRITE))
		return -FI_ENOCQ;
	ep->enabled = true;
	return 0;
}

static int control_flags(struct endpoint *ep, int command, uint64_t *flags)
{
	uint64_t side = *flags & (FI_TRANSMIT | FI_RECV);
	uint64_t *ours = side == FI_TRANSMIT ? &ep->tx_flags : &ep->rx_flags;

	if (side != FI_TRANSMIT && side != FI_RECV)
		return -FI_EINVAL;
	if (command == FI_GETOPSFLAG) {
		*flags = *ours;
		return 0;
	}
	if (*flags & ~(side | (side == FI_TRANSMIT ? TX_OP_FLAGS : RX_OP_FLAGS)))
		return -FI_EBADFLAGS;
	*ours = *flags & ~side;
	return 0;
}

static int endpoint_control(struct fid *fid, int command, void *arg)
{
	struct endpoint *ep = container_of(fid, struct endpoint, fid.fid);

	if (command == FI_ENABLE)
		return enable(ep);
	if (command == FI_GETOPSFLAG || command == FI_SETOPSFLAG)
		return control_flags(ep, command, arg);
	return -FI_ENOSYS;
}

static ssize_t endpoint_cancel(struct fid *fid, void *context)
{
	match_cancel(container_of(fid, struct endpoint, fid.fid), context);
	return 0;
}

static int endpoint_getopt(struct fid *fid, int level, int name, void *value, size_t *len)
{
	struct endpoint *ep = container_of(fid, struct endpoint, fid.fid);
	size_t room = *len;

	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	*len = sizeof(ep->min_multi_recv);
	if (room < *len)
		return -FI_ETOOSMALL;
	memcpy(value, &ep->min_multi_recv, *len);
	return 0;
}

static int endpoint_setopt(struct fid *fid, int level, int name, const void *value, size_t len)
{
	struct endpoint *ep = container_of(fid, struct endpoint, fid.fid);

	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	if (len != sizeof(ep->min_multi_recv))
		return -FI_EINVAL;
	domain_lock(ep->domain);
	memcpy(&ep->min_multi_recv, value, len);
	domain_unlock(ep->domain);
	return 0;
}

static int endpoint_getname(struct fid *fid, void *name, size_t *len)
{
	size_t room = *len;

	*len = CEP_JOB_NAME_SIZE;
	if (room < CEP_JOB_NAME_SIZE)
		return -FI_ETOOSMALL;
	return cep_job_get_name(container_of(fid, struct endpoint, fid.fid)->job, name);
}

static struct fi_ops endpoint_fid_ops = {
	sizeof(struct fi_ops), endpoint_close, endpoint_bind, endpoint_control, UNSUPPORTED,
};

static struct fi_ops_ep endpoint_ops = {
	.size = sizeof(struct fi_ops_ep), .cancel = endpoint_cancel,
	.getopt = endpoint_getopt, .setopt = endpoint_setopt,
	.tx_ctx = UNSUPPORTED, .rx_ctx = UNSUPPORTED,
	.rx_size_left = UNSUPPORTED, .tx_size_left = UNSUPPORTED,
};

static struct fi_ops_cm cm_ops = {
	.size = sizeof(struct fi_ops_cm), .getname = endpoint_getname,
	.setname = UNSUPPORTED, .getpeer = UNSUPPORTED, .connect = UNSUPPORTED,
	.listen = UNSUPPORTED, .accept = UNSUPPORTED, .reject = UNSUPPORTED,
	.shutdown = UNSUPPORTED, .join = UNSUPPORTED,
};

/* Programs ask which atomics there are without having asked for any. */
static struct fi_ops_atomic atomic_ops = {
	.size = sizeof(struct fi_ops_atomic), .writevalid = UNSUPPORTED,
	.readwritevalid = UNSUPPORTED, .compwritevalid = UNSUPPORTED,
};

int endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **opened,
		  void *context)
{
	struct endpoint *ep;
	int err;

	if (!info || !info_is_supported(info))
		return -FI_EINVAL;
	ep = malloc(sizeof(*ep));
	if (!ep)
		return -FI_ENOMEM;
	*ep = (struct endpoint){
		.fid = {
			{ FI_CLASS_EP, context, &endpoint_fid_ops }, &endpoint_ops, &cm_ops,
			&msg_ops, &rma_ops, &tagged_ops, &atomic_ops
		},
		.domain = container_of(domain, struct domain, fid), .caps = grant_caps(info->caps),
		.tx_flags = info->tx_attr ? info->tx_attr->op_flags : 0,
		.rx_flags = info->rx_attr ? info->rx_attr->op_flags : 0,
		.min_multi_recv = MIN_MULTI_RECV,
	};
	match_init(ep);
	TAILQ_INIT(&ep->reads);
	err = start_job(ep);
	if (err) {
		free(ep);
		return err;
	}
	ep->domain->users++;
	*opened = &ep->fid;
	return 0;
}
