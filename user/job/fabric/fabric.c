// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/fabric.h"
#include "fabric/select.h"

#define AVOIDED_PATHS_MAX 65536

/* XRC is for all rails or none. */
static int decide_xrc(struct fabric *fabric, struct selection *selection)
{
	const struct env *env = fabric->env;
	int err = 0;

	if (env->settings.xrc == SWITCH_OFF)
		return 0;
	for (unsigned int i = 0; i < selection->chosen_count && !err; i++)
		err = adapter_open_xrcd(&selection->candidates[i].adapter, env);
	fabric->xrc = !err;
	if (!err || env->settings.xrc == SWITCH_ON)
		return err;
	env_log(env, LOG_INFO, "using RC with an SRQ: %s", cep_job_last_error());
	return 0;
}

static void add_port(struct fabric *fabric, struct adapter *adapter, const struct port *found,
		     uint32_t flags)
{
	struct port *port = &fabric->ports[fabric->port_count];

	*port = *found;
	port->adapter = adapter;
	port->pub.index = fabric->port_count++;
	port->pub.flags |= flags;
	adapter_describe(adapter, &port->pub);
	port_read_traffic_class(port, &fabric->env->settings);
}

/* Takes the adapter over from its candidate, the first time that a port needs it. */
static int adopt(struct fabric *fabric, struct candidate *candidate)
{
	struct adapter *adapter = &candidate->adapter;
	int err = 0;

	if (candidate->adopted)
		return 0;
	if (fabric->xrc && !adapter->xrcd)
		err = adapter_open_xrcd(adapter, fabric->env);
	err = err ?: adapter_setup(adapter, fabric->env, fabric->xrc);
	if (err)
		return err;
	candidate->adopted = &fabric->adapters[fabric->adapter_count++];
	*candidate->adopted = *adapter;
	return 0;
}

static int add_rails(struct fabric *fabric, struct selection *selection)
{
	for (unsigned int i = 0; i < selection->chosen_count; i++) {
		struct candidate *candidate = &selection->candidates[i];
		int err = adopt(fabric, candidate);

		if (err)
			return err;
		for (unsigned int j = 0; j < candidate->rail_count; j++)
			add_port(fabric, candidate->adopted, &candidate->ports[j].partitions[0], 0);
	}
	fabric->rail_count = fabric->port_count;
	return 0;
}

static void add_standby(struct fabric *fabric, struct candidate *candidate, const struct port *port)
{
	if (fabric->port_count == PORTS_MAX)
		return;
	if (!adopt(fabric, candidate)) {
		add_port(fabric, candidate->adopted, port, CEP_JOB_PORT_STANDBY);
		return;
	}
	env_log(fabric->env, LOG_INFO, "no standby: %s", cep_job_last_error());
	candidate->port_count = 0;
}

/* Every port in its best partition comes before any in its second best. */
static void add_standbys(struct fabric *fabric, struct selection *selection)
{
	for (unsigned int rank = 0; rank < PARTITIONS_MAX; rank++) {
		for (unsigned int i = 0; i < selection->count; i++) {
			struct candidate *candidate = &selection->candidates[i];
			bool rails_taken = i < selection->chosen_count && !rank;

			for (unsigned int j = rails_taken ? candidate->rail_count : 0;
			     j < candidate->port_count; j++)
				if (rank < candidate->ports[j].partition_count)
					add_standby(fabric, candidate,
						    &candidate->ports[j].partitions[rank]);
		}
	}
}

static uint8_t physical_port(const struct fabric *fabric, const struct port *port)
{
	const struct port *first = fabric->ports;

	while (first->adapter != port->adapter || first->pub.port_num != port->pub.port_num)
		first++;
	return first->pub.index;
}

static void describe(struct fabric *fabric)
{
	struct record *record = &fabric->record;

	/* A name has room for half of it. */
	record->host = fabric->env->standalone ? (uint32_t)host_id() : host_id();
	record->vendor_id = fabric->adapters[0].limits.vendor_id;
	record->vendor_part_id = fabric->adapters[0].limits.vendor_part_id;
	record->xrc = fabric->xrc;
	record->qps_per_port = fabric->env->settings.qps_per_port;
	record->rail_count = fabric->rail_count;
	record->port_count = fabric->port_count;
	for (unsigned int i = 0; i < fabric->port_count; i++) {
		const struct port *port = &fabric->ports[i];

		record->ports[i] = (struct record_port){
			.lid = port->pub.lid, .pkey = port->pub.pkey, .rate = port->rate,
			.physical = physical_port(fabric, port),
		};
		env_log(fabric->env, LOG_INFO, "%s %u is %s port %u, GID index %u: %s",
			i < fabric->rail_count ? "rail" : "standby port", i,
			device_name(port->pub.context), port->pub.port_num, port->pub.gid_index,
			address_name(&fabric->sources.addresses[port->pub.address_id]));
	}
	sources_describe(&fabric->sources, record);
}

int fabric_open(struct fabric *fabric, struct env *env, const struct cep_job_options *options)
{
	struct selection selection = {
		.env = env, .filter = &fabric->sources.filter,
		.standbys = !env->wiring_only || options->flags & CEP_JOB_STANDBY_PORTS,
	};
	int err;

	fabric->env = env;
	fabric->sources.env = env;
	fabric->avoided_paths = TABLE_OF(struct avoided_path, key, AVOIDED_PATHS_MAX);
	sa_init(&fabric->sa);
	prober_init(&fabric->prober, env, &fabric->sources);

	err = filter_parse(&fabric->sources.filter, env->settings.network) ?:
	      selection_make(&selection, options) ?:
	      decide_xrc(fabric, &selection) ?:
	      add_rails(fabric, &selection);
	if (!err && selection.standbys)
		add_standbys(fabric, &selection);
	err = err ?: sources_init(&fabric->sources, fabric->ports, fabric->port_count,
				  &selection.netdevs);
	if (!err)
		describe(fabric);
	selection_free(&selection);
	return err;
}

int fabric_listen(struct fabric *fabric)
{
	for (unsigned int i = 0; i < fabric->port_count; i++) {
		int qpn = prober_listen(&fabric->prober, &fabric->ports[i].pub);

		if (qpn < 0 && i < fabric->rail_count)
			return qpn;
		fabric->record.ports[i].probe_qpn = MAX(qpn, 0);
		if (qpn < 0)
			env_log(fabric->env, LOG_INFO, "no standby: %s", cep_job_last_error());
	}
	return 0;
}

void fabric_close(struct fabric *fabric)
{
	prober_free(&fabric->prober);
	for (unsigned int i = 0; i < fabric->adapter_count; i++)
		adapter_close(&fabric->adapters[i]);
	table_free(&fabric->avoided_paths);
	sa_free(&fabric->sa);
}
