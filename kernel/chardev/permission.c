// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/moduleparam.h>
#include <net/ip.h>

#include "cep/qp_owner.h"
#include "permission.h"
#include "protocol/ip.h"

#define RESERVED_MAX		64
#define IPOIB_SERVICES		0x10	/* the top byte of IPoIB's connected mode */

/* iSER, NVMe, SMB Direct (twice), NVMe discovery, RDS (twice), NFS. */
static unsigned short reserved_ports[RESERVED_MAX] = {
	3260, 4420, 445, 5445, 8009, 16385, 18634, 20049
};

static int nr_reserved_ports = 8;
module_param_array(reserved_ports, ushort, &nr_reserved_ports, 0644);
MODULE_PARM_DESC(reserved_ports, "IP ports that need CAP_NET_BIND_SERVICE to listen on");

static unsigned long long reserved_services[RESERVED_MAX];
static int nr_reserved_services;
module_param_array(reserved_services, ullong, &nr_reserved_services, 0644);
MODULE_PARM_DESC(reserved_services, "Service IDs that need CAP_NET_BIND_SERVICE to listen on");

/* The SRP target's service ID is an adapter's GUID. */
static bool is_adapter_guid(const struct cep_file *file, u64 service_id)
{
	struct cep_port_info info;
	u64 cursor = 0;

	while (!ib_cep_next_port(file->channel, &cursor, &info))
		if (info.node_guid == service_id)
			return true;
	return false;
}

static bool is_reserved(const struct cep_file *file, u64 service_id, bool has_port)
{
	bool reserved = service_id >> 56 == IPOIB_SERVICES || is_adapter_guid(file, service_id);
	int i;

	kernel_param_lock(THIS_MODULE);
	for (i = 0; i < nr_reserved_services; i++)
		reserved |= reserved_services[i] == service_id;
	for (i = 0; has_port && i < nr_reserved_ports; i++)
		reserved |= reserved_ports[i] == (service_id & CEP_IP_PORT_MASK);
	kernel_param_unlock(THIS_MODULE);
	return reserved;
}

int cep_may_use_port(const struct cep_file *file, u16 ip_port)
{
	if (ip_port && inet_port_requires_bind_service(file->net, ip_port) &&
	    !ns_capable(file->net->user_ns, CAP_NET_BIND_SERVICE))
		return -EACCES;
	return 0;
}

static int may_serve(const struct cep_file *file, u64 service_id)
{
	bool has_port = cep_service_has_port(service_id);

	/* Kernel listeners take a service in every namespace, so a namespace's root is not enough. */
	if (service_id && is_reserved(file, service_id, has_port) && !capable(CAP_NET_BIND_SERVICE))
		return -EACCES;
	return has_port ? cep_may_use_port(file, service_id & CEP_IP_PORT_MASK) : 0;
}

/* These would aim the CM's packets, or the peer's QP, at something that nobody has checked. */
int cep_may_set_path(const struct cep_path_param *param)
{
	return (param->remote_cm_qpn > 1 || param->inbound_lid) && !capable(CAP_NET_RAW) ?
	       -EACCES : 0;
}

static bool may_name_any_qp(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_NET_RAW);
}

int cep_may_listen(const struct cep_file *file, const struct cep_listen_param *param)
{
	const struct cep_addr *local = &param->local;
	int err = may_serve(file, local->family == CEP_FAMILY_IP ?
				  CEP_IP_STREAM_SERVICES | local->ip_port : local->service_id);

	if (err || !(param->flags & CEP_LISTEN_SIDR_ANSWER) || may_name_any_qp())
		return err;
	return cep_caller_owns_qp_at(file->net, local, param->sidr_qpn) ? 0 : -EPERM;
}

static noinline_for_stack int why_no_device(struct ib_cep *cep)
{
	struct cep_event now;

	ib_cep_describe(cep, &now);
	return now.path.device ? -ENODEV : now.state == CEP_STATE_IDLE ? -EDESTADDRREQ : -EBADFD;
}

int cep_may_use_qp(struct ib_cep *cep, u32 qpn)
{
	struct ib_device *device;
	bool own;

	if (may_name_any_qp())
		return 0;
	device = ib_cep_get_device(cep);
	if (!device)
		return why_no_device(cep);
	own = cep_caller_owns_qp(device, qpn);
	ib_device_put(device);
	return own ? 0 : -EPERM;
}

/* A peer-to-peer connect also takes requests, so it needs a listener's rights. */
static noinline_for_stack int may_cross(const struct cep_file *file, struct ib_cep *cep)
{
	struct cep_event now;

	ib_cep_describe(cep, &now);
	return may_serve(file, now.remote.service_id ?: now.local.service_id);
}

int cep_may_connect(const struct cep_file *file, struct ib_cep *cep,
		    const struct cep_conn_param *param)
{
	return (param->flags & CEP_CONN_PEER_TO_PEER ? may_cross(file, cep) : 0) ?:
	       cep_may_use_qp(cep, param->qpn);
}
