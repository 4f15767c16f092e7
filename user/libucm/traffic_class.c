// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The traffic class that the site has set for each RoCE port, as rdma_cm's
 * default_roce_tos. The setting outlives its configfs directory, so it is read from
 * a path that rdma_cm resolves.
 */
#include <ifaddrs.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"
#include "rdma_cm.h"

#define REFRESH_US	1000000
#define PORTS_PER_PAGE	16
#define UNKNOWN		(-1)

struct port_class {
	uint32_t device;	/* zero for any */
	uint8_t port;		/* zero for any */
	int found;		/* by the latest query, or UNKNOWN */
	int told;		/* to the kernel */
	bool wanted;
};

struct class_query {
	int fd;
	struct port_class *ports;
	size_t count;
	size_t missing;
};

static struct port_class *find_port(struct port_class *ports, size_t count, uint32_t device,
				    uint8_t port)
{
	for (size_t i = 0; i < count; i++)
		if ((!ports[i].device || ports[i].device == device) &&
		    (!ports[i].port || ports[i].port == port))
			return &ports[i];
	return NULL;
}

/* Only on RoCE is the GID the address itself. On InfiniBand a route costs an SA query. */
static bool is_roce(const struct rdma_ucm_query_route_resp *route)
{
	struct cep_addr bound;

	return route->port_num &&
	       !cep_addr_from_sockaddr(&bound, (const struct sockaddr *)&route->src_addr) &&
	       !memcmp(bound.gid, route->ib_route[0].sgid, sizeof(bound.gid));
}

/* Returns whether @addr is on an RDMA port. */
static bool query_address(struct class_query *query, const struct sockaddr_in6 *addr)
{
	struct rdma_ucm_query_route_resp route;
	struct port_class *port = NULL;
	int fd = query->fd;
	uint32_t id;
	bool bound;

	/* The ID takes a port number for a moment, so stay out of the space that programs use. */
	if (rdmacm_create(fd, RDMA_PS_IB, &id))
		return false;
	bound = !rdmacm_bind(fd, id, addr) && !rdmacm_query(fd, id, &route);
	if (bound && is_roce(&route))
		port = find_port(query->ports, query->count, route.ibdev_index + 1, route.port_num);
	if (port && port->wanted && port->found == UNKNOWN &&
	    !rdmacm_route_to_self(fd, id, addr->sin6_family) && !rdmacm_query(fd, id, &route)) {
		port->found = route.ib_route[0].traffic_class;
		query->missing--;
	}
	rdmacm_destroy(fd, id);
	return bound;
}

/* rdma_cm knows ports only by their addresses, of which one for each interface is enough. */
static void query_interfaces(struct class_query *query)
{
	const char *done = "lo";
	struct ifaddrs *all;

	if (!query->missing || getifaddrs(&all))
		return;
	for (struct ifaddrs *each = all; each && query->missing; each = each->ifa_next) {
		int family = each->ifa_addr ? each->ifa_addr->sa_family : AF_UNSPEC;
		struct sockaddr_in6 addr = {};

		if ((family != AF_INET && family != AF_INET6) || !strcmp(each->ifa_name, done))
			continue;
		memcpy(&addr, each->ifa_addr,
		       family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(addr));
		if (query_address(query, &addr))
			done = each->ifa_name;
	}
	freeifaddrs(all);
}

/**
 * cep_default_traffic_class() - the traffic class that the site has set for a port
 * @local: names a RoCE port by its device and port number, or else by one of its IP
 *	addresses, with the scope of a link-local one
 *
 * This is rdma_cm's default_roce_tos. cep_resolve() applies it by itself; programs
 * that make their own paths or address handles should do the same. Each call asks
 * rdma_cm anew.
 *
 * Return: 0 to 255; 0 if the port is not RoCE, if it has no address in the caller's
 * network namespace, or if /dev/infiniband/rdma_cm cannot be opened.
 */
int cep_default_traffic_class(const struct cep_addr *local)
{
	struct port_class port = {
		.device = local->device, .port = local->port, .found = UNKNOWN, .wanted = true,
	};
	struct class_query query = { .fd = rdmacm_open(), .ports = &port, .count = 1, .missing = 1 };
	struct sockaddr_in6 addr;

	if (query.fd < 0)
		return 0;
	addr_to_sockaddr(local, 0, &addr);
	query_address(&query, &addr);
	if (local->device)
		query_interfaces(&query);
	close(query.fd);
	return port.found == UNKNOWN ? 0 : port.found;
}

static struct port_class *track_port(struct port_classes *classes, const struct cep_port_info *info)
{
	struct port_class *port = find_port(classes->ports, classes->count, info->device, info->port);

	if (port)
		return port;
	port = reallocarray(classes->ports, classes->count + 1, sizeof(*port));
	if (!port)
		return NULL;
	classes->ports = port;
	port += classes->count++;
	*port = (struct port_class) { .device = info->device, .port = info->port, .found = UNKNOWN };
	return port;
}

/* Marks the RoCE ports that the CM serves now as wanted, and counts them. */
static size_t want_served_ports(struct cep_channel *channel)
{
	struct port_classes *classes = &channel->classes;
	struct cep_port_info page[PORTS_PER_PAGE];
	uint64_t cursor = 0;
	size_t wanted = 0;
	int count;

	for (size_t i = 0; i < classes->count; i++) {
		classes->ports[i].wanted = false;
		classes->ports[i].found = UNKNOWN;
	}
	while ((count = cep_list_ports(channel, &cursor, page, ARRAY_SIZE(page))) > 0) {
		for (const struct cep_port_info *info = page; info < page + count; info++) {
			struct port_class *port = !info->status && link_is_roce(info->link) ?
						  track_port(classes, info) : NULL;

			if (port) {
				port->wanted = true;
				wanted++;
			}
		}
	}
	return wanted;
}

static void tell_kernel(struct cep_channel *channel, struct port_class *port)
{
	struct cep_port_defaults defaults = {
		.size = sizeof(defaults),
		.device = port->device,
		.port = port->port,
		.traffic_class = port->found,
	};

	if (port->found != UNKNOWN && port->found != port->told &&
	    !channel_ioctl(channel, CEP_IOC_PORT_DEFAULTS, &defaults))
		port->told = port->found;
}

/* A port that rdma_cm cannot be asked about just now keeps the class that it had. */
static void refresh(struct cep_channel *channel)
{
	struct port_classes *classes = &channel->classes;
	struct class_query query = { .fd = rdmacm_open() };

	if (query.fd < 0)
		return;
	query.missing = want_served_ports(channel);
	query.ports = classes->ports;
	query.count = classes->count;
	query_interfaces(&query);
	close(query.fd);

	for (size_t i = 0; i < classes->count; i++)
		tell_kernel(channel, &classes->ports[i]);
}

static bool is_stale(struct port_classes *classes)
{
	return coarse_now_us() >= atomic_load(&classes->fresh_until_us);
}

/* Other threads wait for the answer, or their first paths would go without the class. */
void port_classes_update(struct cep_channel *channel)
{
	struct port_classes *classes = &channel->classes;

	if (!is_stale(classes))
		return;
	pthread_mutex_lock(&classes->lock);
	if (is_stale(classes)) {
		refresh(channel);
		atomic_store(&classes->fresh_until_us, coarse_now_us() + REFRESH_US);
	}
	pthread_mutex_unlock(&classes->lock);
}
