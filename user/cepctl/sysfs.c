// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The host's RDMA ports and their addresses. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <limits.h>
#include <netpacket/packet.h>
#include <stdarg.h>

#include "host.h"

/* Gives a file's first line, or nothing if it cannot be read. */
struct text read_line(const char *format, ...)
{
	struct text line = {};
	char path[PATH_MAX];
	va_list arguments;
	FILE *file;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	file = fopen(path, "re");
	if (file) {
		if (fgets(line.s, sizeof(line.s), file))
			line.s[strcspn(line.s, "\n")] = '\0';
		fclose(file);
	}
	return line;
}

glob_t find_paths(const char *format, ...)
{
	char pattern[PATH_MAX];
	va_list arguments;
	glob_t found = {};

	va_start(arguments, format);
	vsnprintf(pattern, sizeof(pattern), format, arguments);
	va_end(arguments);
	glob(pattern, 0, NULL, &found);
	return found;
}

/* Part 0 of "/sys/class" is "sys". */
struct text path_part(const char *path, unsigned int index)
{
	for (path++; index; index--)
		path = strchrnul(path, '/') + !!strchr(path, '/');
	return text("%.*s", (int)strcspn(path, "/"), path);
}

static void find_owner(struct host_port *port, const struct port_list *ours)
{
	for (size_t i = 0; i < ours->count; i++)
		if (!strcmp(ours->ports[i].info.name, port->device.s) &&
		    ours->ports[i].info.port == port->number)
			port->info = ours->ports[i].info;

	/* A user who cannot open the device has only the modules to go by. */
	if (port->info.device ? !port->info.status : our_ib_cm_loaded())
		port->owner = "ours";
	else if (stock_ib_cm_loaded())
		port->owner = "stock";
	else
		port->owner = port->info.status == -EBUSY ? "other" : "none";
}

size_t host_ports(struct host_port **ports)
{
	glob_t found = find_paths("/sys/class/infiniband/*/ports/*");
	struct port_list ours = {};
	struct cep_channel *channel;
	size_t count = 0;

	if (!cep_open(&channel, 0)) {
		ours = read_ports(channel, NULL);
		cep_close(channel);
	}
	*ports = must(calloc(found.gl_pathc + 1, sizeof(**ports)));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		struct text state = read_line("%s/state", path);
		struct host_port *port = &(*ports)[count];

		/* iWARP and usNIC devices connect by other means. */
		if (strtol(read_line("%s/../../node_type", path).s, NULL, 10) != IBV_NODE_CA)
			continue;
		port->path = text("%s", path);
		port->device = path_part(path, 3);
		port->number = strtoul(path_part(path, 5).s, NULL, 10);
		port->roce = !strcmp(read_line("%s/link_layer", path).s, "Ethernet");
		port->state = text("%s", state.s + strspn(state.s, "0123456789: "));
		find_owner(port, &ours);
		count++;
	}
	free(ours.ports);
	globfree(&found);
	return count;
}

static bool gives_gid(const struct sockaddr *address, const struct in6_addr *gid)
{
	const struct sockaddr_ll *link = (const struct sockaddr_ll *)address;
	struct cep_addr ip;

	/* The default GID is made from the MAC address, and need not be an IP address. */
	if (address->sa_family == AF_PACKET)
		return IN6_IS_ADDR_LINKLOCAL(gid) && !memcmp(link->sll_addr + 3, gid->s6_addr + 13, 3);
	return !cep_addr_from_sockaddr(&ip, address) && !memcmp(ip.gid, gid, sizeof(ip.gid));
}

/* A shared device lists the GIDs of every network namespace, and each may have an eth0. */
static bool in_this_namespace(const struct ifaddrs *own, const struct in6_addr *gid)
{
	for (; own; own = own->ifa_next)
		if (own->ifa_addr && gives_gid(own->ifa_addr, gid))
			return true;
	return false;
}

static bool read_gid(const struct host_port *port, int index, const struct ifaddrs *own,
		     struct port_address *entry)
{
	struct text type = read_line("%s/gid_attrs/types/%d", port->path.s, index);
	char written[INET6_ADDRSTRLEN];
	struct in6_addr gid;

	if (inet_pton(AF_INET6, read_line("%s/gids/%d", port->path.s, index).s, &gid) != 1 ||
	    !(gid.s6_addr32[2] | gid.s6_addr32[3]))
		return false;
	if (IN6_IS_ADDR_V4MAPPED(&gid))
		inet_ntop(AF_INET, &gid.s6_addr32[3], written, sizeof(written));
	else
		inet_ntop(AF_INET6, &gid, written, sizeof(written));

	*entry = (struct port_address) {
		.address = text("%s", written),
		.kind = strstr(type.s, "v2") ? "RoCEv2" : "RoCEv1",
		.interface = read_line("%s/gid_attrs/ndevs/%d", port->path.s, index),
		.gid_index = index,
		.routable = !IN6_IS_ADDR_LINKLOCAL(&gid),
		.foreign = port->roce && own && !in_this_namespace(own, &gid),
	};
	if (!port->roce) {
		entry->address = text("gid:%s", written);
		entry->kind = "GID";
	} else if (!entry->routable && *entry->interface.s) {
		entry->address = text("%s%%%s", written, entry->interface.s);
	}
	return true;
}

static size_t add_ipoib_addresses(const struct host_port *port, const struct ifaddrs *own,
				  struct port_address **addresses, size_t count)
{
	struct ipoib_interface *interfaces;
	size_t num_interfaces = ipoib_interfaces(port, &interfaces);
	struct cep_addr ip;

	for (size_t i = 0; i < num_interfaces; i++) {
		for (const struct ifaddrs *each = own; each; each = each->ifa_next) {
			/* An IPv4 address may have a label, as in ib0:1. */
			if (!each->ifa_addr || cep_addr_from_sockaddr(&ip, each->ifa_addr) ||
			    strcmp(text("%.*s", (int)strcspn(each->ifa_name, ":"), each->ifa_name).s,
				   interfaces[i].name.s) != 0)
				continue;
			*addresses = must(reallocarray(*addresses, count + 1, sizeof(**addresses)));
			(*addresses)[count++] = (struct port_address) {
				.address = address_text(&ip), .kind = "IPoIB",
				.interface = interfaces[i].name, .gid_index = -1,
			};
		}
	}
	free(interfaces);
	return count;
}

/*
 * Each address is spelled as ping and probe take it. Those of other network namespaces
 * are left out, and counted in @foreign.
 */
size_t port_addresses(const struct host_port *port, struct port_address **addresses, size_t *foreign)
{
	unsigned long lid = strtoul(read_line("%s/lid", port->path.s).s, NULL, 0);
	glob_t slots = find_paths("%s/gids/*", port->path.s);
	struct ifaddrs *own;
	size_t count = 0;

	if (getifaddrs(&own))
		own = NULL;
	*foreign = 0;
	*addresses = must(calloc(slots.gl_pathc + 1, sizeof(**addresses)));
	if (!port->roce && lid && lid != UINT16_MAX)
		(*addresses)[count++] = (struct port_address) {
			.address = text("lid:%lu", lid), .kind = "LID", .gid_index = -1,
		};
	for (size_t i = 0; i < slots.gl_pathc; i++) {
		struct port_address *entry = &(*addresses)[count];

		if (!read_gid(port, i, own, entry))
			continue;
		if (entry->foreign)
			++*foreign;
		else
			count++;
	}
	if (!port->roce)
		count = add_ipoib_addresses(port, own, addresses, count);
	if (own)
		freeifaddrs(own);
	globfree(&slots);
	return count;
}
