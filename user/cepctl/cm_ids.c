// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <endian.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>

#include "cm_ids.h"

/* The dump gives rdma_cm's own state, whose numbers no header exports. */
#define RDMA_CM_LISTEN	8

struct dump {
	struct cm_ids *all;
	uint32_t *indexes;	/* of the devices */
	size_t num_devices;
};

/* The part of the kernel's struct sockaddr_ib that matters here. */
struct ib_socket_address {
	uint16_t family;
	uint16_t pkey;
	uint32_t flow_info;
	uint8_t gid[16];
	uint64_t service_id;
};

static void read_address(struct nlattr *attr, uint32_t port_space, struct cep_addr *addr)
{
	union {
		struct sockaddr_storage storage;
		struct sockaddr any;
		struct ib_socket_address ib;
	} source = {};

	nla_memcpy(&source, attr, sizeof(source));
	if (source.any.sa_family == AF_IB) {
		memcpy(addr->gid, source.ib.gid, sizeof(addr->gid));
		addr->service_id = be64toh(source.ib.service_id);
	} else if (!cep_addr_from_sockaddr(addr, &source.any)) {
		addr->service_id = (uint64_t)port_space << 16 | addr->ip_port;
	}
}

static uint32_t number(const struct nlattr *attr)
{
	return attr ? nla_get_u32(attr) : 0;
}

static void add_id(struct cm_ids *all, uint32_t index, struct nlattr *entry)
{
	struct nlattr *attrs[RDMA_NLDEV_ATTR_MAX];
	struct cm_id id = {};

	if (nla_parse_nested(attrs, RDMA_NLDEV_ATTR_MAX - 1, entry, NULL))
		return;
	read_address(attrs[RDMA_NLDEV_ATTR_RES_SRC_ADDR], number(attrs[RDMA_NLDEV_ATTR_RES_PS]),
		     &id.local);
	id.local.device = index + 1;
	id.local.port = number(attrs[RDMA_NLDEV_ATTR_PORT_INDEX]);
	id.listening = attrs[RDMA_NLDEV_ATTR_RES_STATE] &&
		       nla_get_u8(attrs[RDMA_NLDEV_ATTR_RES_STATE]) == RDMA_CM_LISTEN;
	id.pid = number(attrs[RDMA_NLDEV_ATTR_RES_PID]);
	if (attrs[RDMA_NLDEV_ATTR_RES_KERN_NAME])
		nla_strlcpy(id.module, attrs[RDMA_NLDEV_ATTR_RES_KERN_NAME], sizeof(id.module));
	all->ids = grow(all->ids, all->count, sizeof(id));
	all->ids[all->count++] = id;
}

static int take_ids(struct nl_msg *message, void *context)
{
	struct nlattr *table = nlmsg_find_attr(nlmsg_hdr(message), 0, RDMA_NLDEV_ATTR_RES_CM_ID);
	uint32_t index = number(nlmsg_find_attr(nlmsg_hdr(message), 0, RDMA_NLDEV_ATTR_DEV_INDEX));
	struct dump *dump = context;
	struct nlattr *entry;
	int left;

	if (table)
		nla_for_each_nested(entry, table, left)
			add_id(dump->all, index, entry);
	return NL_OK;
}

static int take_device(struct nl_msg *message, void *context)
{
	struct dump *dump = context;

	dump->indexes = grow(dump->indexes, dump->num_devices, sizeof(*dump->indexes));
	dump->indexes[dump->num_devices++] =
		number(nlmsg_find_attr(nlmsg_hdr(message), 0, RDMA_NLDEV_ATTR_DEV_INDEX));
	return NL_OK;
}

/* @index is NULL for a dump of all devices. */
static bool ask(struct nl_sock *socket, int command, const uint32_t *index,
		nl_recvmsg_msg_cb_t take, struct dump *dump)
{
	struct nl_msg *request = must(nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
							 NLM_F_DUMP));

	if (index)
		nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, *index);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take, dump);
	return !nl_send_sync(socket, request) && !nl_recvmsgs_default(socket);
}

bool read_cm_ids(struct cm_ids *all)
{
	struct nl_sock *socket = must(nl_socket_alloc());
	struct dump dump = { .all = all };
	bool whole;

	*all = (struct cm_ids) {};
	nl_socket_disable_auto_ack(socket);
	nl_socket_enable_msg_peek(socket);
	whole = !nl_connect(socket, NETLINK_RDMA) &&
		ask(socket, RDMA_NLDEV_CMD_GET, NULL, take_device, &dump);
	for (size_t i = 0; i < dump.num_devices; i++)
		whole &= ask(socket, RDMA_NLDEV_CMD_RES_CM_ID_GET, &dump.indexes[i], take_ids, &dump);
	nl_socket_free(socket);
	free(dump.indexes);
	return whole;
}
