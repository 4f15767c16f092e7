/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A local port, in one partition. */
#ifndef JOB_FABRIC_PORT_H
#define JOB_FABRIC_PORT_H

#include <infiniband/cep_job.h>

#include "base/settings.h"
#include "base/util.h"

#define PKEY_FULL_MEMBER 0x8000
#define PKEY_BASE_MASK 0x7fff

struct adapter;

struct port {
	struct cep_job_port pub;	/* with the port's best address */
	struct adapter *adapter;
	uint16_t rate;			/* in Gb/s */
	uint8_t mtu;			/* an interface on it may carry less */
	uint16_t sm_lid;
	uint8_t sm_sl;
};

/* Checks a port against the settings, and describes all of it but address and partition. */
int port_examine(struct port *port, struct ibv_context *context, uint8_t port_num,
		 const struct settings *settings);
/* Copies @port once for each partition that it may use, best first. Returns how many. */
int port_partitions(const struct port *port, const struct settings *settings,
		    struct port *partitions, unsigned int room);
void port_read_traffic_class(struct port *port, const struct settings *settings);

static inline bool port_is_roce(const struct port *port)
{
	return port->pub.link_layer == IBV_LINK_LAYER_ETHERNET;
}

static inline const char *device_name(struct ibv_context *context)
{
	return ibv_get_device_name(context->device);
}

#endif
