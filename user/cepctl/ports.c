// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl ports: the addresses at which this host can be reached. */
#include "host.h"

static const char *const headings[] = {
	"PORT", "STATE", "CM", "TYPE", ">INDEX", "INTERFACE", "ADDRESS",
};

static void add_rows(struct libscols_table *table, const struct host_port *port,
		     const struct port_address *addresses, size_t count)
{
	struct text name = text("%s/%u", port->device.s, port->number);

	if (!count)
		table_add(table, (const char *[]) {
			name.s, port->state.s, port->owner, NULL, NULL, NULL, NULL
		});
	for (const struct port_address *each = addresses; each < addresses + count; each++)
		table_add(table, (const char *[]) {
			name.s, port->state.s, port->owner, each->kind,
			each->gid_index < 0 ? NULL : text("%d", each->gid_index).s,
			each->interface.s, each->address.s,
		});
}

static struct json_object *port_json(const struct host_port *port, const struct port_address *addresses,
			      size_t count)
{
	struct json_object *object = new_object(), *array;

	put_string(object, "device", port->device.s);
	put_number(object, "port", port->number);
	put_string(object, "link", port->roce ? "RoCE" : "InfiniBand");
	put_string(object, "port_state", port->state.s);
	put_string(object, "cm", port->owner);
	if (port->info.mtu)
		put_number(object, "mtu", port->info.mtu);
	array = put_array(object, "addresses");
	for (const struct port_address *each = addresses; each < addresses + count; each++) {
		struct json_object *address = new_object();

		put_string(address, "address", each->address.s);
		put_string(address, "type", each->kind);
		if (each->gid_index >= 0)
			put_number(address, "gid_index", each->gid_index);
		put_string(address, "interface", *each->interface.s ? each->interface.s : NULL);
		json_object_array_add(array, address);
	}
	return object;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key != 'd' && (key != ARGP_KEY_ARG || state->arg_num))
		return ARGP_ERR_UNKNOWN;
	parse_port_name(state, arg, state->input);
	return 0;
}

static const struct argp ports_argp = {
	.options = (const struct argp_option[]) {
		{ "device", 'd', "DEV[/PORT]", 0, "Only this device or port", 0 }, {}
	},
	.parser = parse_option,
	.args_doc = "[DEV[/PORT]]",
	.doc = "List the RDMA ports, the CM that serves each, and their addresses.\n"
	       "\vAddresses are spelled as 'cepctl ping' and 'cepctl probe' take them. Those of other network namespaces are left out.",
	.children = (const struct argp_child[]) { { .argp = &table_argp }, {} },
};

int cmd_ports(int argc, char **argv)
{
	struct libscols_table *table;
	struct port_name only = {};
	struct host_port *ports;
	size_t count, kept = 0;

	argp_parse(&ports_argp, argc, argv, 0, NULL, &only);
	count = host_ports(&ports);
	for (size_t i = 0; i < count; i++)
		if (port_matches(&only, ports[i].device.s, ports[i].number))
			ports[kept++] = ports[i];
	if (!kept && *only.device)
		errx(EXIT_FAILURE, "no such device or port: %s", only.device);

	table = output.json ? NULL : table_new(headings, ARRAY_SIZE(headings));
	for (size_t i = 0; i < kept; i++) {
		struct port_address *addresses;
		size_t foreign;

		count = port_addresses(&ports[i], &addresses, &foreign);
		if (table)
			add_rows(table, &ports[i], addresses, count);
		else
			print_json_element(port_json(&ports[i], addresses, count));
		free(addresses);
	}
	if (table)
		table_end(table);
	else
		end_json_array();
	free(ports);
	return EXIT_SUCCESS;
}
