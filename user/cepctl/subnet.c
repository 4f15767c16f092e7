// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a subnet manager has given a port: its state, its partitions, and IPoIB on them. */
#include "host.h"

#define GUID_DIGITS		16
#define PKEY_IN_BROADCAST	strlen("00:ff:ff:ff:ff:12:40:1b:")

/* The GUID that a GID or an IPoIB hardware address ends in, without the colons. */
static struct text guid_digits(struct text address)
{
	size_t len = 0;

	for (const char *c = address.s; *c; c++)
		if (*c != ':')
			address.s[len++] = *c;
	return len < GUID_DIGITS ? (struct text) {} :
				   text("%.*s", GUID_DIGITS, address.s + len - GUID_DIGITS);
}

/* An interface that was made over netlink has no "pkey" file. */
static uint16_t pkey_of(struct text broadcast)
{
	char *low;
	unsigned long high = strtoul(broadcast.s + strnlen(broadcast.s, PKEY_IN_BROADCAST), &low, 16);

	return *low ? high << 8 | strtoul(low + 1, NULL, 16) : 0;
}

size_t ipoib_interfaces(const struct host_port *port, struct ipoib_interface **interfaces)
{
	struct text guid = guid_digits(read_line("%s/gids/0", port->path.s));
	glob_t found = find_paths("/sys/class/net/*/broadcast");
	size_t count = 0;

	*interfaces = must(calloc(found.gl_pathc + 1, sizeof(**interfaces)));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct text name = path_part(found.gl_pathv[i], 3);

		if (!strcmp(guid_digits(read_line("/sys/class/net/%s/address", name.s)).s, guid.s))
			(*interfaces)[count++] = (struct ipoib_interface) {
				name, pkey_of(read_line("%s", found.gl_pathv[i]))
			};
	}
	globfree(&found);
	return count;
}

size_t port_pkeys(const struct host_port *port, uint16_t pkeys[PKEYS_MAX])
{
	size_t count = 0;

	for (unsigned int index = 0; count < PKEYS_MAX; index++) {
		struct text slot = read_line("%s/pkeys/%u", port->path.s, index);

		if (!*slot.s)
			break;
		pkeys[count] = strtoul(slot.s, NULL, 16);
		count += !!(pkeys[count] & PKEY_BASE);
	}
	return count;
}

bool has_partition(const uint16_t *pkeys, size_t count, uint16_t pkey)
{
	for (size_t i = 0; i < count; i++)
		if (!((pkeys[i] ^ pkey) & PKEY_BASE))
			return true;
	return false;
}

struct text pkeys_text(const uint16_t *pkeys, size_t count)
{
	struct text list = text("%s", count ? "" : "none");

	for (size_t i = 0; i < count; i++)
		list = text("%s%s0x%04x", list.s, i ? ", " : "", pkeys[i]);
	return list;
}

bool awaits_subnet_manager(const struct host_port *port)
{
	return !strcmp(port->state.s, "INIT") || !strcmp(port->state.s, "ARMED");
}

/* Empty if the port is active. */
struct trouble link_trouble(const struct host_port *port, const char *interface)
{
	unsigned long sm_lid = strtoul(read_line("%s/sm_lid", port->path.s).s, NULL, 0);

	if (!strcmp(port->state.s, "ACTIVE"))
		return (struct trouble) {};
	if (!awaits_subnet_manager(port))
		return (struct trouble) {
			text("the link is down"),
			port->roce ? text("ip link set %s up  # or look at the cable", interface) :
				     text("ibstat %s %u  # and look at the cable", port->device.s,
					  port->number),
		};
	if (!sm_lid || sm_lid == UINT16_MAX)
		return (struct trouble) {
			text("no subnet manager has found the port: none is running, or none can reach it"),
			text("systemctl start opensm  # on one node of the subnet"),
		};
	return (struct trouble) {
		text("stuck in %s: the subnet manager at LID %lu found the port, but has stopped since or will not make it active",
		     port->state.s, sm_lid),
		text("sminfo  # on a node that works; then read that manager's log"),
	};
}
