// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which of a host's addresses RDMA can reach. A name often leads with the management network's. */
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

#define DISCARD_PORT	9

/* Connecting a datagram socket looks up the route, and sends nothing. */
static void find_source(const struct cep_addr *remote, struct cep_addr *source)
{
	socklen_t size = sizeof(struct sockaddr_in6);
	struct sockaddr_in6 addr;
	int fd;

	addr_to_sockaddr(remote, DISCARD_PORT, &addr);
	fd = socket(addr.sin6_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return;
	if (!connect(fd, (struct sockaddr *)&addr, size) &&
	    !getsockname(fd, (struct sockaddr *)&addr, &size))
		cep_addr_from_sockaddr(source, (struct sockaddr *)&addr);
	close(fd);
}

static size_t gid_table_size(struct ibv_context *context)
{
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	size_t size = 0;

	if (ibv_query_device(context, &device))
		return 0;
	for (int number = 1; number <= device.phys_port_cnt; number++)
		if (!ibv_query_port(context, number, &port))
			size += port.gid_tbl_len;
	return size;
}

/* Returns a bit for each of @sources that is a GID of @device. */
static uint32_t owned_sources(struct ibv_device *device, const struct cep_addr *sources, size_t count)
{
	struct ibv_context *context = ibv_open_device(device);
	size_t size = context ? gid_table_size(context) : 0;
	struct ibv_gid_entry *gids = size ? calloc(size, sizeof(*gids)) : NULL;
	ssize_t used = gids ? ibv_query_gid_table(context, gids, size, 0) : 0;
	uint32_t owned = 0;

	for (ssize_t entry = 0; entry < used; entry++)
		for (size_t i = 0; i < count; i++)
			if (!memcmp(gids[entry].gid.raw, sources[i].gid, sizeof(sources[i].gid)))
				owned |= 1U << i;
	free(gids);
	if (context)
		ibv_close_device(context);
	return owned;
}

/* Moves the addresses whose route starts at an RDMA port to the front, and keeps their order. */
void put_reachable_first(struct cep_addr *addrs, size_t count)
{
	struct cep_addr sources[CEP_HOST_ADDRS_MAX] = {}, given[CEP_HOST_ADDRS_MAX];
	struct ibv_device **devices = count > 1 ? ibv_get_device_list(NULL) : NULL;
	uint32_t reachable = 0;

	if (!devices)
		return;
	for (size_t i = 0; i < count; i++)
		find_source(&addrs[i], &sources[i]);
	for (struct ibv_device **each = devices; *each; each++)
		reachable |= owned_sources(*each, sources, count);
	ibv_free_device_list(devices);

	memcpy(given, addrs, count * sizeof(*addrs));
	for (size_t i = 0; i < count; i++)
		if (reachable & 1U << i)
			*addrs++ = given[i];
	for (size_t i = 0; i < count; i++)
		if (!(reachable & 1U << i))
			*addrs++ = given[i];
}
