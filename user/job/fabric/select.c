// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <numa.h>
#include <sched.h>
#include <stdio.h>

#include "base/abi.h"
#include "fabric/select.h"

#define LOCAL_NUMA_DISTANCE 10
#define PKEYS_MAX 128

/* In the order of the "network" setting, and otherwise as they come. */
static void keep_partition(struct candidate_port *slot, const struct port *partition,
			   const struct record_address *address)
{
	unsigned int at = slot->partition_count;

	for (; at && slot->preferences[at - 1] > address->preference; at--) {
		if (at == PARTITIONS_MAX)
			continue;
		slot->partitions[at] = slot->partitions[at - 1];
		slot->preferences[at] = slot->preferences[at - 1];
	}
	if (at == PARTITIONS_MAX)
		return;
	slot->partitions[at] = *partition;
	slot->preferences[at] = address->preference;
	slot->partition_count = MIN(slot->partition_count + 1, PARTITIONS_MAX);
	if (!at)
		slot->best_address = *address;
}

/* If none will do, the first says why. */
static int examine_partitions(const struct selection *selection, const struct port *partitions,
			      int count, struct candidate_port *slot)
{
	struct address_rules rules = {
		&selection->env->settings, selection->filter, &selection->netdevs, false
	};
	char reason[ERROR_MAX] = "";
	int err = 0;

	slot->partition_count = 0;
	for (int i = 0; i < count; i++) {
		struct address *addresses;
		int result = address_scan(&partitions[i], &rules, &addresses);

		if (result > 0)
			keep_partition(slot, &partitions[i], &addresses->pub);
		free(addresses);
		if (result < 0 && !err) {
			err = result;
			snprintf(reason, sizeof(reason), "%s", cep_job_last_error());
		}
	}
	return slot->partition_count ? 0 : fail(err, "%s", reason);
}

static int examine_port(const struct selection *selection, struct candidate *candidate,
			int port_num)
{
	const struct settings *settings = &selection->env->settings;
	struct candidate_port *slot = &candidate->ports[candidate->port_count];
	struct port port, *partitions;
	int result;

	if (port_num > candidate->adapter.limits.phys_port_cnt)
		return fail(-ENODEV, "there is no such port");
	result = port_examine(&port, candidate->adapter.context, port_num, settings);
	if (result)
		return result;
	partitions = calloc(PKEYS_MAX, sizeof(*partitions));
	result = partitions ? port_partitions(&port, settings, partitions, PKEYS_MAX) : no_memory();
	if (result > 0)
		result = examine_partitions(selection, partitions, result, slot);
	free(partitions);
	return result;
}

static int add_port(const struct selection *selection, struct candidate *candidate, int port_num,
		    bool rail)
{
	int err = 0;

	for (unsigned int i = 0; i < candidate->port_count; i++)
		if (candidate->ports[i].partitions->pub.port_num == port_num)
			err = fail(-EINVAL, "devices names it twice");
	if (candidate->port_count >= (rail ? PORTS_PER_ADAPTER_MAX : PHYSICAL_PORTS_MAX))
		err = fail(-EINVAL, "devices names over %d ports of one adapter",
			   PORTS_PER_ADAPTER_MAX);
	err = err ?: examine_port(selection, candidate, port_num);
	if (err)
		return fail(err, "%s port %d: %s", device_name(candidate->adapter.context),
			    port_num, cep_job_last_error());
	if (rail) {
		candidate->rate += candidate->ports[candidate->port_count].partitions->rate;
		candidate->rail_count++;
	}
	candidate->port_count++;
	return 0;
}

static int add_ports(const struct selection *selection, struct candidate *candidate)
{
	const struct settings *settings = &selection->env->settings;
	unsigned int wanted = settings->ports;
	int err = 0;

	if (settings->port != UNSET)
		return add_port(selection, candidate, settings->port, true);
	for (int i = 1; i <= candidate->adapter.limits.phys_port_cnt; i++)
		err = add_port(selection, candidate, i, candidate->rail_count < wanted) ?: err;
	if (candidate->rail_count >= wanted)
		return 0;
	if (wanted == 1 && err)
		return err;
	return fail(err ?: -ENODEV, "ports=%u: %s has %u usable%s%s", wanted,
		    device_name(candidate->adapter.context), candidate->port_count,
		    err ? "; " : "", err ? cep_job_last_error() : "");
}

static int distance_to(const struct ibv_device *device)
{
	char path[IBV_SYSFS_PATH_MAX + 32], text[16] = "-1";
	FILE *file;
	long node;

	snprintf(path, sizeof(path), "%s/device/numa_node", device->ibdev_path);
	file = fopen(path, "re");
	if (!file)
		return LOCAL_NUMA_DISTANCE;
	node = fgets(text, sizeof(text), file) ? strtol(text, NULL, 10) : -1;
	fclose(file);
	if (node < 0)
		return LOCAL_NUMA_DISTANCE;
	/* It is 0 for a node that is unknown, such as -1. */
	return numa_distance(numa_node_of_cpu(sched_getcpu()), (int)node) ?: LOCAL_NUMA_DISTANCE;
}

/* Either @device is to be opened, or @given has the context. */
static int add_candidate(struct selection *selection, struct ibv_device *device,
			 const struct cep_job_adapter *given, struct candidate **added)
{
	struct candidate *candidate = &selection->candidates[selection->count];
	int limit = selection->env->settings.numa_distance;
	int err;

	*added = candidate;
	candidate->place = selection->count++;
	err = adapter_open(&candidate->adapter, device, given);
	if (err)
		return err;
	candidate->distance = distance_to(device);
	if (limit != UNSET && candidate->distance > limit)
		return fail(-ENODEV, "numa_distance=%d: %s is at %d", limit,
			    ibv_get_device_name(device), candidate->distance);
	return 0;
}

static int find_given(struct selection *selection, const struct cep_job_options *options)
{
	const char *next = (const char *)options->adapters;

	for (unsigned int i = 0; i < options->adapter_count; i++, next += options->adapters->size) {
		const struct cep_job_adapter *adapter = (const void *)next;
		struct candidate *candidate;
		struct cep_job_adapter given;
		int err = copy_in(&given, adapter) ?: check_reserved(given.reserved);

		if (!err && !given.context)
			err = fail(-EINVAL, "adapters[%u] has no context", i);
		err = err ?: add_candidate(selection, given.context->device, &given, &candidate) ?:
		      add_ports(selection, candidate);
		if (err)
			return err;
	}
	return 0;
}

static int no_such_device(struct ibv_device **devices, const char *name)
{
	char present[ERROR_MAX] = "";

	for (; *devices; devices++)
		list_append(present, sizeof(present), "%s", ibv_get_device_name(*devices));
	return fail(-ENODEV, "devices: there is no %.64s; this node has %s", name,
		    *present ? present : "none");
}

static int find_one_named(struct selection *selection, struct ibv_device **devices, char *name)
{
	struct candidate *candidate = NULL;
	struct ibv_device **device = devices;
	int port_num, err = 0;

	if (settings_split_item(name, 1, 255, &port_num))
		return fail(-EINVAL, "devices: %s needs a port number after the colon", name);
	while (*device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (!*device)
		return no_such_device(devices, name);
	for (unsigned int i = 0; i < selection->count; i++)
		if (!strcmp(device_name(selection->candidates[i].adapter.context), name))
			candidate = &selection->candidates[i];
	if (!candidate)
		err = add_candidate(selection, *device, NULL, &candidate);
	else if (port_num == UNSET)
		err = fail(-EINVAL, "devices names %s twice", name);
	return err ?: port_num == UNSET ? add_ports(selection, candidate) :
					  add_port(selection, candidate, port_num, true);
}

static int find_named(struct selection *selection, struct ibv_device **devices)
{
	char names[SETTING_TEXT_MAX], *rest = names, *name;
	int err = 0;

	memcpy(names, selection->env->settings.devices, sizeof(names));
	while (!err && (name = strtok_r(rest, ", ", &rest)))
		err = find_one_named(selection, devices, name);
	return err ?: selection->count ? 0 : fail(-EINVAL, "devices names no device");
}

static int find_any(struct selection *selection, struct ibv_device **devices)
{
	char reasons[ERROR_MAX] = "";
	int err = -ENODEV;

	for (; *devices; devices++) {
		struct candidate *candidate;
		int refusal = add_candidate(selection, *devices, NULL, &candidate) ?:
			      add_ports(selection, candidate);

		if (!refusal)
			continue;
		err = refusal;
		env_log(selection->env, LOG_DEBUG, "passing over %s", cep_job_last_error());
		list_append(reasons, sizeof(reasons), "%s", cep_job_last_error());
		adapter_close(&candidate->adapter);
		selection->count--;
		memset(candidate, 0, sizeof(*candidate));
	}
	if (selection->count)
		return 0;
	return fail(err, "no usable port: %s", *reasons ? reasons : "this node has no RDMA device");
}

/* Nearer first, then faster. */
static int compare_merit(const struct candidate *a, const struct candidate *b)
{
	return a->distance != b->distance ? b->distance - a->distance : (int)(a->rate - b->rate);
}

static bool share_subnet(const struct candidate *a, const struct candidate *b)
{
	const struct record_address *x = &a->ports->best_address, *y = &b->ports->best_address;

	return gid_common_bits(&x->gid, &y->gid) >= MAX(x->prefix_len, y->prefix_len);
}

/* With no port to fall back on, ranks on different subnets might not reach each other. */
static bool may_replace(const struct selection *selection, const struct candidate *candidate,
			const struct candidate *best)
{
	return !candidate->chosen && !compare_merit(candidate, best) &&
	       (selection->standbys || share_subnet(candidate, best));
}

/* The ranks of a node take turns among equally good adapters. */
static void choose_next(struct selection *selection, unsigned int turn)
{
	struct candidate *all = selection->candidates, *end = all + selection->count, *best = NULL;
	unsigned int equals = 0;

	for (struct candidate *c = all; c < end; c++)
		if (!c->chosen && (!best || compare_merit(c, best) > 0))
			best = c;
	for (struct candidate *c = all; best && c < end; c++)
		equals += may_replace(selection, c, best);
	turn %= MAX(equals, 1);
	for (struct candidate *c = all; best && c < end; c++)
		if (may_replace(selection, c, best) && !turn--)
			c->chosen = true;
}

/* The rest are in an order that no rank's place on the node affects, so that all overlap. */
static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	if (a->chosen != b->chosen)
		return b->chosen - a->chosen;
	return !a->chosen && a->rate != b->rate ? (int)(b->rate - a->rate) :
						  (int)(a->place - b->place);
}

static void choose(struct selection *selection, bool named)
{
	const struct env *env = selection->env;
	unsigned int wanted = env->settings.adapters, count;

	if (env->settings.adapters == UNSET)
		wanted = named ? selection->count : 1;
	count = MIN(wanted, MIN(selection->count, ADAPTERS_MAX));
	if (count < wanted)
		env_log(env, LOG_WARN, "adapters: %u were asked for; using %u", wanted, count);
	for (unsigned int i = 0; i < count; i++)
		choose_next(selection, env->local_rank * count);
	selection->chosen_count = count;
	qsort(selection->candidates, selection->count, sizeof(*selection->candidates),
	      compare_candidates);
}

int selection_make(struct selection *selection, const struct cep_job_options *options)
{
	const struct settings *settings = &selection->env->settings;
	bool named = options->adapter_count || *settings->devices;
	struct ibv_device **devices;
	int count, err;

	if (settings->port != UNSET && settings->ports > 1)
		return fail(-EINVAL, "port and ports=%d contradict each other", settings->ports);
	if (options->adapter_count > ADAPTERS_MAX)
		return fail(-EINVAL, "adapter_count is above %d", ADAPTERS_MAX);
	devices = ibv_get_device_list(&count);
	if (!devices)
		return fail(-ENODEV, "no usable port: this node has no RDMA device");
	selection->candidates = calloc(count + ADAPTERS_MAX, sizeof(*selection->candidates));
	err = selection->candidates ? netdevs_read(&selection->netdevs) : no_memory();
	if (!err && options->adapter_count)
		err = find_given(selection, options);
	else if (!err)
		err = named ? find_named(selection, devices) : find_any(selection, devices);
	if (!err)
		choose(selection, named);
	ibv_free_device_list(devices);
	return err;
}

void selection_free(struct selection *selection)
{
	for (unsigned int i = 0; i < selection->count; i++)
		if (!selection->candidates[i].adopted)
			adapter_close(&selection->candidates[i].adapter);
	free(selection->candidates);
	netdevs_free(&selection->netdevs);
}
