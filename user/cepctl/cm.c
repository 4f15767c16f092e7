// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The way to the kernel's CM, and the ports that it knows. */
#include "host.h"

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
	struct cep_port_details page[PORTS_AT_ONCE];
	struct port_list list = {};
	uint64_t cursor = 0;
	int count;

	while ((count = cep_list_port_details(channel, &cursor, page, ARRAY_SIZE(page))) > 0) {
		list.ports = must(reallocarray(list.ports, list.count + count, sizeof(*page)));
		for (int i = 0; i < count; i++)
			if (port_matches(only, page[i].info.name, page[i].info.port))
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
		if (list->ports[i].info.device == device)
			return list->ports[i].info.name;
	return NULL;
}

/* Returns the ID of the device, or zero if none is named. */
uint32_t find_device(struct cep_channel *channel, const struct port_name *name)
{
	struct port_list list = read_ports(channel, name);
	uint32_t device = list.count && *name->device ? list.ports[0].info.device : 0;

	free(list.ports);
	return device;
}

bool has_sa(const struct cep_port_info *port)
{
	return port->link == CEP_LINK_INFINIBAND || port->link == CEP_LINK_OPA;
}

/* These errors are how a module refuses a request, a field or a flag that it does not know. */
const char *command_error(int error)
{
	if (error == -ENOTTY || ((error == -E2BIG || error == -EOPNOTSUPP) && older_than_cepctl()))
		return "the ib_cep that runs is too old; 'cepctl switch ours' starts the installed one";
	return cep_strerror(error);
}

/* Why the kernel refused one of an operator's requests. */
const char *dump_error(int error)
{
	return error == -EACCES ? "that needs CAP_NET_ADMIN" : command_error(error);
}
