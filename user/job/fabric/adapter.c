// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fabric/adapter.h"

#define WIRING_CQ_DEPTH 4096
#define READ_DEPTH 16

/* What one adapter is to be given. */
struct sizes {
	bool srq, xrc;
	int cq_depth, least_cq_depth;
};

int adapter_open(struct adapter *adapter, struct ibv_device *device,
		 const struct cep_job_adapter *given)
{
	const char *name = ibv_get_device_name(device);

	if (given)
		adapter->given = *given;
	adapter->context = given ? given->context : ibv_open_device(device);
	if (!adapter->context)
		return fail_errno("cannot open %s", name);
	errno = ibv_query_device(adapter->context, &adapter->limits);
	if (errno)
		return fail_errno("cannot query %s", name);
	if (device->transport_type != IBV_TRANSPORT_IB)
		return fail(-ENODEV, "%s is neither InfiniBand nor RoCE", name);
	return 0;
}

/* The ranks of a node share a domain by opening the same file. */
int adapter_open_xrcd(struct adapter *adapter, const struct env *env)
{
	const char *device = device_name(adapter->context);
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, .oflags = O_CREAT,
	};
	struct stat status;
	char *path;
	int err;

	if (!(adapter->limits.device_cap_flags & IBV_DEVICE_XRC))
		return fail(-EINVAL, "xrc: %s does not support it", device);
	if (asprintf(&path, "%s/cep-job-%u-%016" PRIx64 "-%s", env->settings.xrc_dir, getuid(),
		     env->key, device) < 0)
		return no_memory();
	adapter->xrcd_path = path;
	attr.fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (attr.fd < 0)
		return fail_errno("xrc_dir: cannot create %s", path);
	/* Whoever else can open the file can reach our queues. */
	if (fstat(attr.fd, &status) || status.st_uid != geteuid() || status.st_mode & 077) {
		err = fail(-EPERM, "xrc_dir: %s is open to another user", path);
	} else {
		adapter->xrcd = ibv_open_xrcd(adapter->context, &attr);
		err = adapter->xrcd ? 0 : fail_errno("xrc: cannot open a domain on %s", device);
	}
	close(attr.fd);
	return err;
}

static struct sizes work_out_sizes(const struct adapter *adapter, const struct env *env, bool xrc)
{
	const struct settings *settings = &env->settings;
	struct sizes sizes = {
		.srq = settings->srq == SWITCH_AUTO ? adapter->limits.max_srq : settings->srq,
		.xrc = xrc, .least_cq_depth = 1,
		.cq_depth = MIN(WIRING_CQ_DEPTH, adapter->limits.max_cqe),
	};

	if (!env->wiring_only) {
		sizes.least_cq_depth =
			settings->srq_depth * (sizes.srq + xrc) + settings->send_buffers;
		sizes.cq_depth = sizes.least_cq_depth;
	}
	if (settings->cq_depth != UNSET)
		sizes.cq_depth = settings->cq_depth;
	return sizes;
}

static int check_limits(struct adapter *adapter, const struct env *env, const struct sizes *sizes)
{
	const struct ibv_device_attr *limits = &adapter->limits;
	const struct settings *settings = &env->settings;
	int read_limit = MIN(limits->max_qp_rd_atom, limits->max_qp_init_rd_atom);
	bool shared_sends = sizes->xrc && !env->wiring_only;
	const struct {
		const char *name;
		int value, limit;
	} checks[] = {
		{ "send_depth", settings->send_depth, limits->max_qp_wr },
		{ "send_buffers", shared_sends ? settings->send_buffers : 0, limits->max_qp_wr },
		{ "recv_depth", sizes->srq ? 0 : settings->recv_depth, limits->max_qp_wr },
		{ "srq_depth", sizes->srq ? settings->srq_depth : 0, limits->max_srq_wr },
		{ "send_sge", settings->send_sge, limits->max_sge },
		{ "recv_sge", settings->recv_sge,
		  sizes->srq ? limits->max_srq_sge : limits->max_sge },
		{ "read_depth", settings->read_depth, read_limit },
		{ settings->cq_depth == UNSET ? "srq_depth+send_buffers" : "cq_depth",
		  sizes->cq_depth, limits->max_cqe },
	};

	if (sizes->srq && !limits->max_srq)
		return fail(-EINVAL, "srq=on: %s has no SRQs", device_name(adapter->context));
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (checks[i].value > checks[i].limit)
			return fail(-EINVAL, "%s=%d: %s allows at most %d", checks[i].name,
				    checks[i].value, device_name(adapter->context),
				    checks[i].limit);
	if (sizes->cq_depth < sizes->least_cq_depth)
		return fail(-EINVAL, "cq_depth=%d: srq_depth and send_buffers need %d",
			    sizes->cq_depth, sizes->least_cq_depth);
	adapter->read_depth = settings->read_depth == UNSET ? MIN(READ_DEPTH, read_limit) :
							      settings->read_depth;
	return 0;
}

static int check_given(const struct cep_job_adapter *given, const struct env *env)
{
	if (!env->wiring_only && (given->send_cq || given->recv_cq || given->srq))
		return fail(-EINVAL, "the caller's CQs and SRQ need CEP_JOB_WIRING_ONLY");
	if ((given->pd && given->pd->context != given->context) ||
	    (given->send_cq && given->send_cq->context != given->context) ||
	    (given->recv_cq && given->recv_cq->context != given->context) ||
	    (given->srq && given->srq->pd != given->pd))
		return fail(-EINVAL, "the caller's objects for %s do not belong together",
			    device_name(given->context));
	return 0;
}

static int create_cqs(struct adapter *adapter, const struct env *env, int depth)
{
	const struct cep_job_adapter *given = &adapter->given;
	struct ibv_context *context = adapter->context;

	if (!env->wiring_only || (env->settings.blocking && !(given->send_cq && given->recv_cq))) {
		adapter->channel = ibv_create_comp_channel(context);
		if (!adapter->channel)
			return fail_errno("%s: cannot make a completion channel",
					  device_name(context));
		if (!env->wiring_only)
			fcntl(adapter->channel->fd, F_SETFL, O_NONBLOCK);
	}
	adapter->send_cq = given->send_cq ?:
			   ibv_create_cq(context, depth, NULL, adapter->channel, 0);
	adapter->recv_cq = env->wiring_only ? given->recv_cq : adapter->send_cq;
	if (adapter->send_cq && !adapter->recv_cq)
		adapter->recv_cq = ibv_create_cq(context, depth, NULL, adapter->channel, 0);
	if (!adapter->send_cq || !adapter->recv_cq)
		return fail_pinning("%s: cannot make a CQ of cq_depth", device_name(context));
	return 0;
}

static int create_srqs(struct adapter *adapter, const struct settings *settings,
		       const struct sizes *sizes)
{
	const char *name = device_name(adapter->context);
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = settings->srq_depth, .max_sge = settings->recv_sge },
	};
	struct ibv_srq_init_attr basic = { .attr = attr.attr };

	adapter->srq = adapter->given.srq;
	if (sizes->srq && !adapter->srq) {
		adapter->srq = ibv_create_srq(adapter->pd, &basic);
		if (!adapter->srq)
			return fail_pinning("%s: cannot make an SRQ of srq_depth", name);
	}
	if (!sizes->xrc)
		return 0;
	attr.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			 IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
	attr.srq_type = IBV_SRQT_XRC;
	attr.pd = adapter->pd;
	attr.xrcd = adapter->xrcd;
	attr.cq = adapter->recv_cq;
	adapter->xrc_srq = ibv_create_srq_ex(adapter->context, &attr);
	if (adapter->xrc_srq)
		errno = ibv_get_srq_num(adapter->xrc_srq, &adapter->xrc_srqn);
	return adapter->xrc_srq && !errno ? 0 : fail_pinning("%s: cannot make an XRC SRQ", name);
}

int adapter_setup(struct adapter *adapter, const struct env *env, bool xrc)
{
	struct sizes sizes = work_out_sizes(adapter, env, xrc);
	int err = check_given(&adapter->given, env) ?: check_limits(adapter, env, &sizes);

	if (err)
		return err;
	adapter->pd = adapter->given.pd ?: ibv_alloc_pd(adapter->context);
	if (!adapter->pd)
		return fail_errno("%s: cannot make a PD", device_name(adapter->context));
	return create_cqs(adapter, env, sizes.cq_depth) ?:
	       create_srqs(adapter, &env->settings, &sizes);
}

void adapter_describe(const struct adapter *adapter, struct cep_job_port *port)
{
	port->pd = adapter->pd;
	port->send_cq = adapter->send_cq;
	port->recv_cq = adapter->recv_cq;
	port->channel = adapter->channel;
	port->srq = adapter->srq;
	port->xrc_srq = adapter->xrc_srq;
}

void adapter_destroy_srqs(struct adapter *adapter)
{
	if (adapter->xrc_srq)
		ibv_destroy_srq(adapter->xrc_srq);
	if (adapter->srq && !adapter->given.srq)
		ibv_destroy_srq(adapter->srq);
	adapter->xrc_srq = NULL;
	adapter->srq = NULL;
}

void adapter_close(struct adapter *adapter)
{
	const struct cep_job_adapter *given = &adapter->given;

	adapter_destroy_srqs(adapter);
	if (adapter->recv_cq && !given->recv_cq && adapter->recv_cq != adapter->send_cq)
		ibv_destroy_cq(adapter->recv_cq);
	if (adapter->send_cq && !given->send_cq)
		ibv_destroy_cq(adapter->send_cq);
	if (adapter->channel)
		ibv_destroy_comp_channel(adapter->channel);
	if (adapter->xrcd)
		ibv_close_xrcd(adapter->xrcd);
	if (adapter->xrcd_path)
		unlink(adapter->xrcd_path);
	free(adapter->xrcd_path);
	if (adapter->pd && !given->pd)
		ibv_dealloc_pd(adapter->pd);
	if (adapter->context && !given->context)
		ibv_close_device(adapter->context);
}
