/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An adapter's PD, CQs, SRQs and XRC domain, made here or taken from the caller. */
#ifndef JOB_FABRIC_ADAPTER_H
#define JOB_FABRIC_ADAPTER_H

#include "base/env.h"
#include "fabric/port.h"

struct adapter {
	struct cep_job_adapter given;	/* what is the caller's to free */
	struct ibv_device_attr limits;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_srq *srq;		/* NULL if each QP has a receive queue of its own */
	uint8_t read_depth;

	struct ibv_xrcd *xrcd;
	char *xrcd_path;
	struct ibv_srq *xrc_srq;
	uint32_t xrc_srqn;
};

/* Opens @device, unless @given has its context. Call adapter_close() whether or not it fails. */
int adapter_open(struct adapter *adapter, struct ibv_device *device,
		 const struct cep_job_adapter *given);
int adapter_open_xrcd(struct adapter *adapter, const struct env *env);
int adapter_setup(struct adapter *adapter, const struct env *env, bool xrc);
void adapter_describe(const struct adapter *adapter, struct cep_job_port *port);
/* Ends the adapter's use of receive buffers, ahead of adapter_close(). */
void adapter_destroy_srqs(struct adapter *adapter);
void adapter_close(struct adapter *adapter);

#endif
