// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The way to the kernel's CM, and the ports that it knows. */
#include "cepctl.h"

#define PORTS_AT_ONCE	32

struct cep_channel *open_channel(unsigned int flags)
{
	struct cep_channel *channel;
	int ret = cep_open(&channel, flags);

	if (ret)
		errx(EXIT_FAILURE, "cannot open %s: %s; 'cepctl doctor' says what to do",
		     CEP_DEVICE_PATH,
		     ret == -ENOENT || ret == -ENODEV ? "ib_cep is not loaded" : strerror(-ret));
	return channel;
}

bool port_matches(const struct port_name *name, const char *device, unsigned int port)
{
	return !name || !*name->device ||
	       (!strcmp(device, name->device) && (!name->port || name->port == port));
}

/* The caller frees the list's ports. */
struct port_list read_ports(struct cep_channel *channel, const struct port_name *only)
{
	struct cep_port_info page[PORTS_AT_ONCE];
	struct port_list list = {};
	uint64_t cursor = 0;
	int count;

	while ((count = cep_list_ports(channel, &cursor, page, ARRAY_SIZE(page))) > 0) {
		list.ports = must(reallocarray(list.ports, list.count + count, sizeof(*page)));
		for (int i = 0; i < count; i++)
			if (port_matches(only, page[i].name, page[i].port))
				list.ports[list.count++] = page[i];
	}
	if (count)
		errx(EXIT_FAILURE, "cannot list the ports: %s", cep_strerror(count));
	if (!list.count && only && *only->device)
		errx(EXIT_FAILURE, "no such device or port: %s; 'cepctl ports' lists them",
		     only->device);
	return list;
}

const char *device_name(const struct port_list *list, uint32_t device)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->ports[i].device == device)
			return list->ports[i].name;
	return NULL;
}

/* Returns the ID of the device, or zero if none is named. */
uint32_t find_device(struct cep_channel *channel, const struct port_name *name)
{
	struct port_list list = read_ports(channel, name);
	uint32_t device = list.count && *name->device ? list.ports[0].device : 0;

	free(list.ports);
	return device;
}

const struct cep_entry *next_cep(struct cep_walk *walk)
{
	if (walk->next == walk->count) {
		walk->next = 0;
		walk->count = cep_list(walk->channel, &walk->cursor, walk->page,
				       ARRAY_SIZE(walk->page));
		if (walk->count < 0)
			errx(EXIT_FAILURE, "cannot list the CEPs: %s", cep_strerror(walk->count));
	}
	return walk->count ? &walk->page[walk->next++] : NULL;
}
