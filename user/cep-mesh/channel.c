// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The channel for the "oob" method: a UDP socket. */
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "mesh.h"

/* Room for a burst of requests from every rank. */
#define RECEIVE_BUFFER (4 << 20)

/* A rank offers an address of each family that it has, since a peer may lack either. */
struct endpoint {
	struct in6_addr ipv6;
	struct in_addr ipv4;
	in_port_t port;
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

static struct endpoint self;
static int udp = -1;

static bool has_ipv6(const struct endpoint *endpoint)
{
	return !IN6_IS_ADDR_UNSPECIFIED(&endpoint->ipv6);
}

static union socket_address address_of(const struct endpoint *endpoint, bool ipv6)
{
	if (ipv6)
		return (union socket_address){ .ipv6 = {
			.sin6_family = AF_INET6, .sin6_addr = endpoint->ipv6,
			.sin6_port = endpoint->port,
		} };
	return (union socket_address){ .ipv4 = {
		.sin_family = AF_INET, .sin_addr = endpoint->ipv4, .sin_port = endpoint->port,
	} };
}

static void udp_send(void *context, const void *address, size_t address_len,
		     const void *message, size_t len)
{
	union socket_address to;
	struct endpoint peer;

	(void)context;
	if (address_len != sizeof(peer))
		return;
	memcpy(&peer, address, sizeof(peer));
	to = address_of(&peer, has_ipv6(&peer) && !(peer.ipv4.s_addr && self.ipv4.s_addr));
	sendto(udp, message, len, 0, &to.any, sizeof(to));
}

static ssize_t udp_receive(void *context, void *message, size_t room)
{
	(void)context;
	return recv(udp, message, room, 0);
}

static void offer(const struct sockaddr *any)
{
	const struct sockaddr_in6 *ipv6 = (const void *)any;
	const struct sockaddr_in *ipv4 = (const void *)any;

	if (any->sa_family == AF_INET && !self.ipv4.s_addr)
		self.ipv4 = ipv4->sin_addr;
	if (any->sa_family == AF_INET6 && !has_ipv6(&self) &&
	    !IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr))
		self.ipv6 = ipv6->sin6_addr;
}

static bool offer_host(const char *host, bool every_family)
{
	struct addrinfo *found, hints = { .ai_socktype = SOCK_DGRAM };

	if (getaddrinfo(host, NULL, &hints, &found))
		return false;
	for (struct addrinfo *each = found; each; each = every_family ? each->ai_next : NULL)
		offer(each->ai_addr);
	freeaddrinfo(found);
	return self.ipv4.s_addr || has_ipv6(&self);
}

/* A port's Ethernet or IPoIB interface has addresses; otherwise the host's name gives some. */
static bool offer_default(struct mesh *mesh)
{
	struct cep_job_port port = { .size = sizeof(port) };
	char name[HOST_NAME_MAX + 1] = "";
	struct ifaddrs *all;

	cep_job_query_port(mesh->job, 0, &port);
	if (port.ifindex && if_indextoname(port.ifindex, name) && !getifaddrs(&all)) {
		for (struct ifaddrs *each = all; each; each = each->ifa_next)
			if (each->ifa_addr && !strcmp(each->ifa_name, name))
				offer(each->ifa_addr);
		freeifaddrs(all);
	}
	return self.ipv4.s_addr || has_ipv6(&self) ||
	       (!gethostname(name, sizeof(name) - 1) && offer_host(name, true));
}

static bool open_socket(void)
{
	/* A socket can be bound to one address, or to all. */
	bool both = self.ipv4.s_addr && has_ipv6(&self);
	union socket_address local =
		address_of(both ? &(struct endpoint){} : &self, has_ipv6(&self));
	socklen_t len = sizeof(local);

	udp = socket(local.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (udp < 0)
		return false;
	if (both)
		setsockopt(udp, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	setsockopt(udp, SOL_SOCKET, SO_RCVBUF, &(int){ RECEIVE_BUFFER }, sizeof(int));
	if (bind(udp, &local.any, len) || getsockname(udp, &local.any, &len))
		return false;
	self.port = has_ipv6(&self) ? local.ipv6.sin6_port : local.ipv4.sin_port;
	return true;
}

/* Without a channel the library goes on with its other methods, or says that it has none. */
void channel_supply(struct mesh *mesh)
{
	struct cep_job_channel channel = {
		.size = sizeof(channel), .send = udp_send, .receive = udp_receive,
		.address_len = sizeof(self),
	};
	const char *given = mesh->options.oob_address;

	if (!(given ? offer_host(given, false) : offer_default(mesh)) || !open_socket()) {
		if (given)
			complain(mesh, "--oob-address is not an address of this node");
		return;
	}
	channel.fd = udp;
	memcpy(channel.address, &self, sizeof(self));
	cep_job_set_channel(mesh->job, &channel);
}
