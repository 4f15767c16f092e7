// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asks rtnetlink. getifaddrs() would leave out MTUs, VLANs and the addresses' flags. */
#include <fcntl.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <unistd.h>
#include <linux/if.h>
#include <linux/rtnetlink.h>

#include "base/error.h"
#include "base/hash.h"
#include "fabric/netdev.h"

#define REPLY_SIZE 32768
#define MAC_LEN 6
#define IPOIB_ADDRESS_LEN 20
/* In an IPoIB broadcast address: past the QP number, and the multicast GID's prefix and signature. */
#define IPOIB_PKEY_OFFSET 8
#define DUMP_TRIES 8

/* A run of attributes, or the payload of one. */
struct span {
	const void *data;
	int len;
};

#define for_each_attr(attr, span) \
	for ((attr) = (span).data; RTA_OK(attr, (span).len); (attr) = RTA_NEXT(attr, (span).len))

static struct span payload_of(const struct rtattr *attr)
{
	return (struct span){ RTA_DATA(attr), (int)RTA_PAYLOAD(attr) };
}

static struct span find_attr(struct span attrs, int type)
{
	const struct rtattr *attr;

	for_each_attr(attr, attrs)
		if ((attr->rta_type & NLA_TYPE_MASK) == type)
			return payload_of(attr);
	return (struct span){};
}

static void copy_attr(struct span attrs, int type, void *value, size_t size)
{
	struct span found = find_attr(attrs, type);

	if (found.len)
		memcpy(value, found.data, MIN(size, (size_t)found.len));
}

static void read_vlan(struct netdev *dev, struct span link_info)
{
	struct span data = find_attr(link_info, IFLA_INFO_DATA), map;
	const struct rtattr *attr;
	char kind[8] = "";

	copy_attr(link_info, IFLA_INFO_KIND, kind, sizeof(kind) - 1);
	if (strcmp(kind, "vlan") != 0)
		return;
	copy_attr(data, IFLA_VLAN_ID, &dev->vlan, sizeof(dev->vlan));
	map = find_attr(data, IFLA_VLAN_EGRESS_QOS);
	for_each_attr(attr, map) {
		const struct ifla_vlan_qos_mapping *mapping = RTA_DATA(attr);

		if (mapping->from < SKB_PRIORITIES)
			dev->vlan_priority[mapping->from] = mapping->to;
	}
}

static union ibv_gid default_gid(struct span address)
{
	const uint8_t *mac = address.data;
	union ibv_gid gid = {};

	if (address.len == IPOIB_ADDRESS_LEN)
		memcpy(gid.raw, mac + IPOIB_ADDRESS_LEN - sizeof(gid), sizeof(gid));
	if (address.len == MAC_LEN)
		gid = (union ibv_gid){ .raw = {
			0xfe, 0x80,
			[8] = mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5],
		} };
	return gid;
}

static uint16_t ipoib_pkey(struct span broadcast)
{
	const uint8_t *bytes = broadcast.data;

	return broadcast.len == IPOIB_ADDRESS_LEN ?
	       bytes[IPOIB_PKEY_OFFSET] << 8 | bytes[IPOIB_PKEY_OFFSET + 1] : 0;
}

/* Returns the array with room for one more item; its size doubles as it fills. */
static void *grow(void *array, size_t count, size_t item_size)
{
	return count & (count - 1) ? array : reallocarray(array, 2 * count ?: 1, item_size);
}

static int add_link(struct netdevs *netdevs, const struct nlmsghdr *message)
{
	const struct ifinfomsg *link = NLMSG_DATA(message);
	struct span attrs = { IFLA_RTA(link), (int)IFLA_PAYLOAD(message) };
	struct netdev *dev;

	if (!(link->ifi_flags & IFF_LOWER_UP))
		return 0;
	dev = grow(netdevs->devs, netdevs->dev_count, sizeof(*dev));
	if (!dev)
		return -ENOMEM;
	netdevs->devs = dev;
	dev += netdevs->dev_count++;
	*dev = (struct netdev){
		.ifindex = link->ifi_index, .ipoib = link->ifi_type == ARPHRD_INFINIBAND,
		.default_gid = default_gid(find_attr(attrs, IFLA_ADDRESS)),
		.pkey = ipoib_pkey(find_attr(attrs, IFLA_BROADCAST)),
	};
	copy_attr(attrs, IFLA_IFNAME, dev->name, sizeof(dev->name) - 1);
	copy_attr(attrs, IFLA_MTU, &dev->mtu, sizeof(dev->mtu));
	read_vlan(dev, find_attr(attrs, IFLA_LINKINFO));
	return 0;
}

static int add_ip(struct netdevs *netdevs, const struct nlmsghdr *message)
{
	const struct ifaddrmsg *info = NLMSG_DATA(message);
	struct span attrs = { IFA_RTA(info), (int)IFA_PAYLOAD(message) };
	bool ipv4 = info->ifa_family == AF_INET;
	union ibv_gid bytes = {};
	struct netdev_ip *ip;

	if ((!ipv4 && info->ifa_family != AF_INET6) || info->ifa_flags & IFA_F_DADFAILED)
		return 0;
	ip = grow(netdevs->ips, netdevs->ip_count, sizeof(*ip));
	if (!ip)
		return -ENOMEM;
	netdevs->ips = ip;
	/* Where there are both, IFA_ADDRESS is the far end of a point-to-point link. */
	copy_attr(attrs, IFA_ADDRESS, &bytes, sizeof(bytes));
	copy_attr(attrs, IFA_LOCAL, &bytes, sizeof(bytes));
	ip[netdevs->ip_count++] = (struct netdev_ip){
		.ip = ipv4 ? gid_from_ipv4(&bytes) : bytes, .ifindex = info->ifa_index,
		.prefix_len = info->ifa_prefixlen + (ipv4 ? IPV4_PREFIX_BITS : 0),
		/* In IPv4 the bit of IFA_F_TEMPORARY marks a second address of a subnet. */
		.transient = info->ifa_flags & (IFA_F_DEPRECATED | (ipv4 ? 0 : IFA_F_TEMPORARY)),
	};
	return 0;
}

/* Sets *@torn if the list changed while it was being read. */
static int dump(int fd, uint16_t type, void *reply, struct netdevs *netdevs, bool *torn)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg body;
	} request = { .header = { sizeof(request), type, NLM_F_REQUEST | NLM_F_DUMP, 0, 0 } };
	int err = send(fd, &request, sizeof(request), 0) < 0 ? last_errno() : 0;

	while (!err) {
		ssize_t len = TEMP_FAILURE_RETRY(recv(fd, reply, REPLY_SIZE, 0));

		if (len <= 0)
			return last_errno();
		for (struct nlmsghdr *m = reply; !err && NLMSG_OK(m, len); m = NLMSG_NEXT(m, len)) {
			*torn |= m->nlmsg_flags & NLM_F_DUMP_INTR;
			/* Both start with an errno. */
			if (m->nlmsg_type == NLMSG_DONE || m->nlmsg_type == NLMSG_ERROR)
				return *(int *)NLMSG_DATA(m);
			err = type == RTM_GETLINK ? add_link(netdevs, m) : add_ip(netdevs, m);
		}
	}
	return err;
}

int netdevs_read(struct netdevs *netdevs)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	int err = fd < 0 ? last_errno() : 0;
	void *reply = malloc(REPLY_SIZE);
	bool torn = true;

	*netdevs = (struct netdevs){};
	if (!reply)
		err = -ENOMEM;
	for (int i = 0; !err && torn && i < DUMP_TRIES; i++) {
		torn = false;
		netdevs->dev_count = 0;
		netdevs->ip_count = 0;
		err = dump(fd, RTM_GETLINK, reply, netdevs, &torn) ?:
		      dump(fd, RTM_GETADDR, reply, netdevs, &torn);
	}
	free(reply);
	if (fd >= 0)
		close(fd);
	return err ? fail(err, "cannot list the network interfaces: %s", strerror(-err)) : 0;
}

uint64_t host_id(void)
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char text[64] = "";

	if (fd < 0 || read(fd, text, sizeof(text)) <= 0)
		gethostname(text, sizeof(text));
	if (fd >= 0)
		close(fd);
	return hash_bytes(text, sizeof(text));
}
