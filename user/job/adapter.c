// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each adapter's PD, CQs and SRQs, made here or taken from the caller. */
#include <fcntl.h>

#include "job.h"

#define WIRING_CQ_DEPTH 4096
#define READ_DEPTH 16

static int cq_depth(const struct adapter *adapter, bool needed)
{
	const struct cep_job *job = adapter->job;
	const struct settings *settings = &job->settings;

	if (!needed && settings->cq_depth != UNSET)
		return settings->cq_depth;
	if (job->wiring_only)
		return needed ? 1 : MIN(WIRING_CQ_DEPTH, adapter->limits.max_cqe);
	return settings->srq_depth * (1 + job->xrc) + settings->send_buffers;
}

static int check_limits(struct adapter *adapter)
{
	const struct settings *settings = &adapter->job->settings;
	const struct ibv_device_attr *limits = &adapter->limits;
	int read_limit = MIN(limits->max_qp_rd_atom, limits->max_qp_init_rd_atom);
	bool shared_sends = adapter->job->xrc && !adapter->job->wiring_only;
	const struct {
		const char *name;
		int value, limit;
	} checks[] = {
		{ "send_depth", settings->send_depth, limits->max_qp_wr },
		{ "send_buffers", shared_sends ? settings->send_buffers : 0, limits->max_qp_wr },
		{ "recv_depth", settings->srq ? 0 : settings->recv_depth, limits->max_qp_wr },
		{ "srq_depth", settings->srq ? settings->srq_depth : 0, limits->max_srq_wr },
		{ "send_sge", settings->send_sge, limits->max_sge },
		{ "recv_sge", settings->recv_sge,
		  settings->srq ? limits->max_srq_sge : limits->max_sge },
		{ "read_depth", settings->read_depth, read_limit },
		{ settings->cq_depth == UNSET ? "srq_depth+send_buffers" : "cq_depth",
		  cq_depth(adapter, false), limits->max_cqe },
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (checks[i].value > checks[i].limit)
			return fail(-EINVAL, "%s=%d: %s allows at most %d", checks[i].name,
				    checks[i].value, device_name(adapter->context), checks[i].limit);
	if (cq_depth(adapter, false) < cq_depth(adapter, true))
		return fail(-EINVAL, "cq_depth=%d: srq_depth and send_buffers need %d",
			    settings->cq_depth, cq_depth(adapter, true));
	adapter->read_depth = settings->read_depth == UNSET ? MIN(READ_DEPTH, read_limit) :
							      settings->read_depth;
	return 0;
}

static int check_given(const struct adapter *adapter)
{
	const struct cep_job_adapter *given = &adapter->given;

	if (!adapter->job->wiring_only && (given->send_cq || given->recv_cq || given->srq))
		return fail(-EINVAL, "the caller's CQs and SRQ need CEP_JOB_WIRING_ONLY");
	if ((given->pd && given->pd->context != given->context) ||
	    (given->send_cq && given->send_cq->context != given->context) ||
	    (given->recv_cq && given->recv_cq->context != given->context) ||
	    (given->srq && given->srq->pd != given->pd))
		return fail(-EINVAL, "the caller's objects for %s do not belong together",
			    device_name(given->context));
	return 0;
}

static struct ibv_cq *create_cq(struct adapter *adapter)
{
	return ibv_create_cq(adapter->context, cq_depth(adapter, false), NULL, adapter->channel, 0);
}

static int create_cqs(struct adapter *adapter)
{
	const struct cep_job *job = adapter->job;
	const char *name = device_name(adapter->context);

	if (!job->wiring_only ||
	    (job->settings.blocking && !(adapter->given.send_cq && adapter->given.recv_cq))) {
		adapter->channel = ibv_create_comp_channel(adapter->context);
		if (!adapter->channel)
			return fail_errno("%s: cannot make a completion channel", name);
		if (!job->wiring_only)
			fcntl(adapter->channel->fd, F_SETFL, O_NONBLOCK);
	}
	adapter->send_cq = adapter->given.send_cq ?: create_cq(adapter);
	if (adapter->send_cq)
		adapter->recv_cq = !job->wiring_only ? adapter->send_cq :
				   adapter->given.recv_cq ?: create_cq(adapter);
	return adapter->recv_cq ? 0 : fail_errno("%s: cannot make a CQ of cq_depth", name);
}

static int create_srqs(struct adapter *adapter)
{
	const struct settings *settings = &adapter->job->settings;
	const char *name = device_name(adapter->context);
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = settings->srq_depth, .max_sge = settings->recv_sge },
	};
	struct ibv_srq_init_attr basic = { .attr = attr.attr };

	adapter->srq = adapter->given.srq;
	if (settings->srq && !adapter->srq) {
		adapter->srq = ibv_create_srq(adapter->pd, &basic);
		if (!adapter->srq)
			return fail_errno("%s: cannot make an SRQ of srq_depth", name);
	}
	if (!adapter->job->xrc)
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
	return adapter->xrc_srq && !errno ? 0 : fail_errno("%s: cannot make an XRC SRQ", name);
}

static int adapter_setup(struct adapter *adapter)
{
	int err = check_given(adapter) ?: check_limits(adapter);

	if (err)
		return err;
	adapter->pd = adapter->given.pd ?: ibv_alloc_pd(adapter->context);
	if (!adapter->pd)
		return fail_errno("%s: cannot make a PD", device_name(adapter->context));
	return create_cqs(adapter) ?: create_srqs(adapter);
}

/* XRC is for all rails or none. */
static int decide_xrc(struct cep_job *job)
{
	int err = 0;

	if (job->settings.xrc == XRC_OFF)
		return 0;
	for (unsigned int i = 0; i < job->adapter_count && !err; i++)
		err = xrc_open_domain(&job->adapters[i]);
	job->xrc = !err;
	if (!err || job->settings.xrc == XRC_ON)
		return err;
	job_log(job, LOG_INFO, "using RC with an SRQ: %s", cep_job_last_error());
	return 0;
}

int adapters_setup(struct cep_job *job)
{
	int err;

	if (!job->settings.srq && !job->wiring_only)
		return fail(-EINVAL, "srq=off needs CEP_JOB_WIRING_ONLY");
	err = decide_xrc(job);
	for (unsigned int i = 0; i < job->adapter_count && !err; i++)
		err = adapter_setup(&job->adapters[i]);
	if (err)
		return err;

	for (struct port *port = job->ports; port < job->ports + job->port_count; port++) {
		port->pub.pd = port->adapter->pd;
		port->pub.send_cq = port->adapter->send_cq;
		port->pub.recv_cq = port->adapter->recv_cq;
		port->pub.channel = port->adapter->channel;
		port->pub.srq = port->adapter->srq;
		port->pub.xrc_srq = port->adapter->xrc_srq;
	}
	return job->wiring_only ? 0 : send_init(job) ?: receive_init(job);
}

static void adapter_free_queues(struct adapter *adapter)
{
	const struct cep_job_adapter *given = &adapter->given;

	if (adapter->xrc_srq)
		ibv_destroy_srq(adapter->xrc_srq);
	if (adapter->srq && !given->srq)
		ibv_destroy_srq(adapter->srq);
	if (adapter->recv_cq && !given->recv_cq && adapter->recv_cq != adapter->send_cq)
		ibv_destroy_cq(adapter->recv_cq);
	if (adapter->send_cq && !given->send_cq)
		ibv_destroy_cq(adapter->send_cq);
	if (adapter->channel)
		ibv_destroy_comp_channel(adapter->channel);
	xrc_close_domain(adapter);
}

void adapters_free(struct cep_job *job)
{
	struct adapter *adapter, *end = job->adapters + job->adapter_count;

	for (adapter = job->adapters; adapter < end; adapter++)
		adapter_free_queues(adapter);
	send_free(job);
	receive_free(job);
	for (adapter = job->adapters; adapter < end; adapter++) {
		if (adapter->pd && !adapter->given.pd)
			ibv_dealloc_pd(adapter->pd);
		if (!adapter->given.context)
			ibv_close_device(adapter->context);
	}
}
