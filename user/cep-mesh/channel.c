// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The channel for the "oob" method: a UDP socket. */
#include <arpa/inet.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "mesh.h"

/* Room for a burst of requests from every rank. */
#define RECEIVE_BUFFER (4 << 20)

static int udp = -1;

static void udp_send(void *context, const void *address, size_t address_len,
		     const void *message, size_t len)
{
	struct sockaddr_storage to;

	(void)context;
	memcpy(&to, address, address_len);
	sendto(udp, message, len, 0, (struct sockaddr *)&to, address_len);
}

static ssize_t udp_receive(void *context, void *message, size_t room)
{
	(void)context;
	return recv(udp, message, room, 0);
}

/* A RoCE v2 port has an IP address of its own; otherwise the host's name gives one. */
static void default_address(struct mesh *mesh, char *host, size_t room)
{
	struct cep_job_port port = { .size = sizeof(port) };
	struct in6_addr ip;

	cep_job_query_port(mesh->job, 0, &port);
	memcpy(&ip, port.gid.raw, sizeof(ip));
	if (port.gid_type != IBV_GID_TYPE_ROCE_V2 || IN6_IS_ADDR_LINKLOCAL(&ip))
		gethostname(host, room - 1);
	else if (IN6_IS_ADDR_V4MAPPED(&ip))
		inet_ntop(AF_INET, &ip.s6_addr32[3], host, room);
	else
		inet_ntop(AF_INET6, &ip, host, room);
}

/* Without a channel the library goes on with its other methods, or says that it has none. */
void channel_supply(struct mesh *mesh)
{
	struct cep_job_channel channel = {
		.size = sizeof(channel), .send = udp_send, .receive = udp_receive,
	};
	struct addrinfo *found, hints = { .ai_socktype = SOCK_DGRAM };
	socklen_t len = sizeof(channel.address);
	char host[HOST_NAME_MAX + 1] = "";

	default_address(mesh, host, sizeof(host));
	if (!getaddrinfo(mesh->options.oob_address ?: host, NULL, &hints, &found)) {
		udp = socket(found->ai_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		if (udp >= 0 && !bind(udp, found->ai_addr, found->ai_addrlen) &&
		    !getsockname(udp, (struct sockaddr *)channel.address, &len))
			channel.address_len = len;
		freeaddrinfo(found);
	}
	if (!channel.address_len) {
		if (mesh->options.oob_address)
			complain(mesh, "--oob-address is not an address of this node");
		return;
	}
	setsockopt(udp, SOL_SOCKET, SO_RCVBUF, &(int){ RECEIVE_BUFFER }, sizeof(int));
	channel.fd = udp;
	cep_job_set_channel(mesh->job, &channel);
}
