// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The device that the contenders use, and the path of their next connection. */
#include <linux/etherdevice.h>
#include <linux/inet.h>
#include <rdma/ib_cache.h>

#include "cmbench.h"

static char *device_name = "rxe0";
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "the RDMA device");

static char *local = "";
module_param(local, charp, 0444);
MODULE_PARM_DESC(local, "on RoCE, its IPv4 address");

static char *peer;
module_param(peer, charp, 0444);
MODULE_PARM_DESC(peer, "another guest's IPv4 address, to connect to");

static char *peer_mac = "";
module_param(peer_mac, charp, 0444);
MODULE_PARM_DESC(peer_mac, "its MAC address");

struct cmbench_link cmbench_link;
EXPORT_SYMBOL_GPL(cmbench_link);

/* To the peer, or else to the port itself. */
static struct sa_path_rec usual_path;

static bool parse_gid(const char *text, union ib_gid *gid)
{
	__be32 ipv4;

	if (!in4_pton(text, -1, (u8 *)&ipv4, -1, NULL))
		return false;
	set_ipv4_gid(gid, ipv4);
	return true;
}

static bool parse_mac(const char *text, u8 *mac)
{
	return sscanf(text, "%hhx:%hhx:%hhx:%hhx:%hhx:%hhx", mac, mac + 1, mac + 2, mac + 3, mac + 4,
		      mac + 5) == ETH_ALEN;
}

/* The path is the one that rdma_cm would make. Returns its source. */
static const struct ib_gid_attr *find_roce_path(struct ib_device *device, struct sa_path_rec *path)
{
	const struct ib_gid_attr *source;

	path->rec_type = SA_PATH_REC_TYPE_ROCE_V2;
	path->roce.route_resolved = true;
	path->hop_limit = IPV6_DEFAULT_HOPLIMIT;
	if (!parse_gid(local, &path->sgid) || !parse_gid(peer ?: local, &path->dgid) ||
	    (peer && !parse_mac(peer_mac, path->roce.dmac)))
		return ERR_PTR(-EINVAL);
	source = rdma_find_gid_by_port(device, &path->sgid, IB_GID_TYPE_ROCE_UDP_ENCAP,
				       CMBENCH_PORT, NULL);
	if (!IS_ERR(source) && !peer)
		rdma_read_gid_l2_fields(source, NULL, path->roce.dmac);
	return source;
}

static const struct ib_gid_attr *find_ib_path(struct ib_device *device, struct sa_path_rec *path)
{
	struct ib_port_attr port;
	int err = ib_query_port(device, CMBENCH_PORT, &port) ?:
		  rdma_query_gid(device, CMBENCH_PORT, 0, &path->sgid);

	if (err)
		return ERR_PTR(err);
	path->rec_type = SA_PATH_REC_TYPE_IB;
	path->dgid = path->sgid;
	sa_path_set_slid(path, port.lid);
	sa_path_set_dlid(path, port.lid);
	return rdma_get_gid_attr(device, CMBENCH_PORT, 0);
}

static int hold_if_named(struct ib_device *device)
{
	if (!strcmp(dev_name(&device->dev), device_name) && ib_device_try_get(device))
		cmbench_link.device = device;
	return -EOPNOTSUPP;
}

int cmbench_link_open(void)
{
	struct ib_client finder = { .name = KBUILD_MODNAME, .add = hold_if_named };
	struct cmbench_link *link = &cmbench_link;
	int err = ib_register_client(&finder);

	if (err)
		return err;
	ib_unregister_client(&finder);
	if (!link->device)
		return -ENODEV;

	usual_path = (struct sa_path_rec){
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = IB_MTU_1024,
		.rate = IB_RATE_10_GBPS,
		.packet_life_time = RDMA_CM_PACKET_LIFE,
		.reversible = 1,
	};
	link->sgid_attr = rdma_protocol_roce(link->device, CMBENCH_PORT) ?
			  find_roce_path(link->device, &usual_path) :
			  find_ib_path(link->device, &usual_path);
	if (IS_ERR(link->sgid_attr))
		ib_device_put(link->device);
	link->path = usual_path;
	link->has_peer = peer;
	return PTR_ERR_OR_ZERO(link->sgid_attr);
}

void cmbench_link_close(void)
{
	rdma_put_gid_attr(cmbench_link.sgid_attr);
	ib_device_put(cmbench_link.device);
}

int cmbench_link_use_far_hosts(u32 first, u32 count)
{
	if ((u64)first + count > FARHOSTS_MAX || !sa_path_is_roce(&usual_path))
		return -EINVAL;
	cmbench_link.first_host = first;
	cmbench_link.hosts = count;
	cmbench_link.path = usual_path;
	if (count)
		ether_addr_copy(cmbench_link.path.roce.dmac, farhosts_mac);
	return 0;
}

/* Connections take the far hosts in turn. On RoCE each has its own flow label, as rdma_cm's do. */
void cmbench_link_aim(u32 index)
{
	struct cmbench_link *link = &cmbench_link;

	if (sa_path_is_roce(&link->path))
		link->path.flow_label = cpu_to_be32(index % IB_GRH_FLOWLABEL_MASK + 1);
	if (link->hosts)
		set_ipv4_gid(&link->path.dgid,
			     farhosts_address(link->first_host + index % link->hosts));
}
