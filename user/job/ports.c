// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Chooses the job's adapters and ports, and each port's GID and P_Key. */
#include <endian.h>
#include <netinet/in.h>
#include <numa.h>
#include <sched.h>
#include <stdio.h>

#include "job.h"

#define LOCAL_NUMA_DISTANCE 10
#define PKEY_BASE_MASK 0x7fff
/* Of a whole device. The kernel takes no buffer of 64 KB or more. */
#define GIDS_MAX (UINT16_MAX / sizeof(struct ibv_gid_entry))

struct candidate {
	struct cep_job_adapter given;
	struct ibv_context *context;
	struct ibv_device_attr limits;
	struct port ports[PORTS_PER_ADAPTER_MAX];
	unsigned int port_count;
	int distance;
	unsigned int rate;
	bool chosen;
};

struct search {
	struct cep_job *job;
	struct candidate *candidates;
	unsigned int count;
};

/* RoCE v2 before v1; then IPv4, routable IPv6 and link-local IPv6. */
static int gid_merit(const struct ibv_gid_entry *entry)
{
	struct in6_addr ip;

	if (entry->gid_type == IBV_GID_TYPE_IB)
		return 1;
	memcpy(&ip, entry->gid.raw, sizeof(ip));
	return 1 + 4 * (entry->gid_type == IBV_GID_TYPE_ROCE_V2) +
	       2 * IN6_IS_ADDR_V4MAPPED(&ip) + !IN6_IS_ADDR_LINKLOCAL(&ip);
}

static int choose_gid(const struct settings *settings, struct cep_job_port *port)
{
	struct ibv_gid_entry *table = calloc(GIDS_MAX, sizeof(*table));
	ssize_t count = table ? ibv_query_gid_table(port->context, table, GIDS_MAX, 0) : -ENOMEM;
	int best = 0;

	for (ssize_t i = 0; i < count; i++) {
		const struct ibv_gid_entry *entry = &table[i];

		if (entry->port_num != port->port_num || entry->gid_index > UINT8_MAX ||
		    (settings->gid_index != UNSET && settings->gid_index != (int)entry->gid_index) ||
		    (settings->gid_type != UNSET && settings->gid_type != (int)entry->gid_type) ||
		    gid_merit(entry) <= best)
			continue;
		best = gid_merit(entry);
		port->gid = entry->gid;
		port->gid_index = entry->gid_index;
		port->gid_type = entry->gid_type;
	}
	free(table);
	if (count < 0)
		return fail((int)count, "cannot read its GIDs: %s", strerror((int)-count));
	if (best)
		return 0;
	if (settings->gid_index != UNSET)
		return fail(-ENODEV, "gid_index=%d: no such GID%s", settings->gid_index,
			    settings->gid_type == UNSET ? "" : " of that gid_type");
	return fail(-ENODEV, settings->gid_type == UNSET ? "it has no GID" :
			     "gid_type: it has no GID of that type");
}

static int choose_pkey(const struct settings *settings, struct cep_job_port *port, int table_len)
{
	for (int i = 0; i < table_len; i++) {
		__be16 entry;

		if (ibv_query_pkey(port->context, port->port_num, i, &entry))
			break;
		port->pkey = be16toh(entry);
		port->pkey_index = i;
		if (port->pkey & PKEY_BASE_MASK &&
		    (settings->pkey == UNSET || !((port->pkey ^ settings->pkey) & PKEY_BASE_MASK)))
			return 0;
	}
	if (settings->pkey == UNSET)
		return fail(-ENODEV, "it has no P_Key");
	return fail(-ENODEV, "pkey=%#x: it is not in that partition", settings->pkey);
}

/* Roughly in Gb/s. */
static unsigned int link_rate(const struct ibv_port_attr *attr)
{
	static const uint8_t lanes[] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };
	static const uint8_t gbps[] = { 2, 5, 10, 10, 14, 25, 50, 100 };

	if (!attr->active_speed || attr->active_width >= ARRAY_SIZE(lanes))
		return 0;
	return lanes[attr->active_width] * gbps[__builtin_ctz(attr->active_speed)];
}

static int examine_port(const struct settings *settings, struct candidate *candidate,
			uint8_t port_num, struct port *port)
{
	struct cep_job_port *pub = &port->pub;
	struct ibv_port_attr attr;
	int err;

	if (port_num > candidate->limits.phys_port_cnt ||
	    ibv_query_port(candidate->context, port_num, &attr))
		return fail(-ENODEV, "there is no such port");
	if (attr.state != IBV_PORT_ACTIVE)
		return fail(-ENETDOWN, "it is not active");
	*port = (struct port){ .sm_lid = attr.sm_lid, .sm_sl = attr.sm_sl };
	pub->size = sizeof(*pub);
	pub->context = candidate->context;
	pub->port_num = port_num;
	pub->link_layer = attr.link_layer ?: IBV_LINK_LAYER_INFINIBAND;
	pub->lid = pub->link_layer == IBV_LINK_LAYER_INFINIBAND ? attr.lid : 0;
	pub->mtu = settings->mtu == UNSET ? (int)attr.active_mtu : settings->mtu;
	pub->traffic_class = settings->traffic_class;
	if (settings->link_layer != UNSET && settings->link_layer != pub->link_layer)
		return fail(-ENODEV, "link_layer: it has another");
	if (pub->link_layer == IBV_LINK_LAYER_INFINIBAND && !pub->lid)
		return fail(-ENETDOWN, "it has no LID");
	if (pub->mtu > attr.active_mtu)
		return fail(-EINVAL, "mtu=%d: it carries %d", 128 << pub->mtu,
			    128 << attr.active_mtu);
	err = choose_gid(settings, pub) ?: choose_pkey(settings, pub, attr.pkey_tbl_len);
	if (!err)
		candidate->rate += link_rate(&attr);
	return err;
}

static int add_port(const struct settings *settings, struct candidate *candidate, int port_num)
{
	int err = 0;

	for (unsigned int i = 0; i < candidate->port_count; i++)
		if (candidate->ports[i].pub.port_num == port_num)
			err = fail(-EINVAL, "devices names it twice");
	if (candidate->port_count == PORTS_PER_ADAPTER_MAX)
		err = fail(-EINVAL, "devices names over %d ports of one adapter",
			   PORTS_PER_ADAPTER_MAX);
	err = err ?: examine_port(settings, candidate, port_num,
				  &candidate->ports[candidate->port_count]);
	if (err)
		return fail(err, "%s port %d: %s", device_name(candidate->context), port_num,
			    cep_job_last_error());
	candidate->port_count++;
	return 0;
}

static int add_ports(const struct settings *settings, struct candidate *candidate)
{
	unsigned int wanted = settings->ports;
	int err = 0;

	if (settings->port != UNSET)
		return add_port(settings, candidate, settings->port);
	for (int i = 1; i <= candidate->limits.phys_port_cnt && candidate->port_count < wanted; i++)
		err = add_port(settings, candidate, i) ?: err;
	if (candidate->port_count >= wanted)
		return 0;
	if (wanted == 1 && err)
		return err;
	return fail(err ?: -ENODEV, "ports=%u: %s has %u usable%s%s", wanted,
		    device_name(candidate->context), candidate->port_count,
		    err ? "; " : "", err ? cep_job_last_error() : "");
}

static int distance_to(const struct ibv_device *device)
{
	char path[IBV_SYSFS_PATH_MAX + 32], text[16] = "-1";
	unsigned int cpu, here;
	FILE *file;
	long node;

	snprintf(path, sizeof(path), "%s/device/numa_node", device->ibdev_path);
	file = fopen(path, "re");
	if (!file)
		return LOCAL_NUMA_DISTANCE;
	node = fgets(text, sizeof(text), file) ? strtol(text, NULL, 10) : -1;
	fclose(file);
	if (node < 0 || getcpu(&cpu, &here))
		return LOCAL_NUMA_DISTANCE;
	return numa_distance((int)here, (int)node) ?: LOCAL_NUMA_DISTANCE;
}

/* Either @device is to be opened, or @given has the context. */
static int add_candidate(struct search *search, struct ibv_device *device,
			 const struct cep_job_adapter *given, struct candidate **added)
{
	struct candidate *candidate = &search->candidates[search->count];
	int limit = search->job->settings.numa_distance;

	*added = candidate;
	if (given)
		candidate->given = *given;
	candidate->context = given ? given->context : ibv_open_device(device);
	if (!candidate->context)
		return fail_errno("cannot open %s", ibv_get_device_name(device));
	search->count++;
	errno = ibv_query_device(candidate->context, &candidate->limits);
	if (errno)
		return fail_errno("cannot query %s", ibv_get_device_name(device));
	if (device->transport_type != IBV_TRANSPORT_IB)
		return fail(-ENODEV, "%s is neither InfiniBand nor RoCE", ibv_get_device_name(device));
	candidate->distance = distance_to(device);
	if (limit != UNSET && candidate->distance > limit)
		return fail(-ENODEV, "numa_distance=%d: %s is at %d", limit,
			    ibv_get_device_name(device), candidate->distance);
	return 0;
}

static int find_given(struct search *search, const struct cep_job_options *options)
{
	const char *next = (const char *)options->adapters;

	for (unsigned int i = 0; i < options->adapter_count; i++, next += options->adapters->size) {
		const struct cep_job_adapter *adapter = (const void *)next;
		struct candidate *candidate;
		struct cep_job_adapter given;
		int err = copy_in(&given, adapter) ?: check_reserved(given.reserved);

		if (!err && !given.context)
			err = fail(-EINVAL, "adapters[%u] has no context", i);
		err = err ?: add_candidate(search, given.context->device, &given, &candidate) ?:
		      add_ports(&search->job->settings, candidate);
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

static int find_one_named(struct search *search, struct ibv_device **devices, char *name)
{
	const struct settings *settings = &search->job->settings;
	struct candidate *candidate = NULL;
	struct ibv_device **device = devices;
	int port_num, err = 0;

	if (settings_split_item(name, 1, 255, &port_num))
		return fail(-EINVAL, "devices: %s needs a port number after the colon", name);
	while (*device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (!*device)
		return no_such_device(devices, name);
	for (unsigned int i = 0; i < search->count; i++)
		if (!strcmp(device_name(search->candidates[i].context), name))
			candidate = &search->candidates[i];
	if (!candidate)
		err = add_candidate(search, *device, NULL, &candidate);
	else if (port_num == UNSET)
		err = fail(-EINVAL, "devices names %s twice", name);
	return err ?: port_num == UNSET ? add_ports(settings, candidate) :
					  add_port(settings, candidate, port_num);
}

static int find_named(struct search *search, struct ibv_device **devices)
{
	char names[SETTING_TEXT_MAX], *rest = names, *name;
	int err = 0;

	memcpy(names, search->job->settings.devices, sizeof(names));
	while (!err && (name = strtok_r(rest, ", ", &rest)))
		err = find_one_named(search, devices, name);
	return err ?: search->count ? 0 : fail(-EINVAL, "devices names no device");
}

static int find_any(struct search *search, struct ibv_device **devices)
{
	char reasons[ERROR_MAX] = "";
	int err = -ENODEV;

	for (; *devices; devices++) {
		struct candidate *candidate;
		int refusal = add_candidate(search, *devices, NULL, &candidate) ?:
			      add_ports(&search->job->settings, candidate);

		if (!refusal)
			continue;
		err = refusal;
		job_log(search->job, LOG_DEBUG, "passing over %s", cep_job_last_error());
		list_append(reasons, sizeof(reasons), "%s", cep_job_last_error());
		if (candidate->context) {
			ibv_close_device(candidate->context);
			search->count--;
		}
		memset(candidate, 0, sizeof(*candidate));
	}
	if (search->count)
		return 0;
	return fail(err, "no usable port: %s", *reasons ? reasons : "this node has no RDMA device");
}

/* Nearer first, then faster. */
static int compare_merit(const struct candidate *a, const struct candidate *b)
{
	return a->distance != b->distance ? b->distance - a->distance : (int)(a->rate - b->rate);
}

/* The ranks of a node take turns among equally good adapters. */
static void choose_next(struct search *search, unsigned int turn)
{
	struct candidate *all = search->candidates, *end = all + search->count, *best = NULL;
	unsigned int equals = 1;

	for (struct candidate *c = all; c < end; c++) {
		int merit = c->chosen ? -1 : best ? compare_merit(c, best) : 1;

		equals = merit > 0 ? 1 : equals + !merit;
		if (merit > 0)
			best = c;
	}
	turn %= equals;
	for (struct candidate *c = all; best && c < end; c++)
		if (!c->chosen && !compare_merit(c, best) && !turn--)
			c->chosen = true;
}

static void choose(struct search *search, bool named)
{
	struct cep_job *job = search->job;
	unsigned int wanted = job->settings.adapters;
	unsigned int count;

	if (job->settings.adapters == UNSET)
		wanted = named ? search->count : 1;
	count = MIN(wanted, MIN(search->count, ADAPTERS_MAX));
	if (count < wanted)
		job_log(job, LOG_WARN, "adapters: %u were asked for; using %u", wanted, count);
	for (unsigned int i = 0; i < count; i++)
		choose_next(search, job->bootstrap.ops.local_rank * count);
}

static void adopt(struct cep_job *job, const struct candidate *candidate)
{
	struct adapter *adapter = &job->adapters[job->adapter_count++];

	*adapter = (struct adapter){
		.job = job, .given = candidate->given, .context = candidate->context,
		.limits = candidate->limits,
	};
	for (unsigned int i = 0; i < candidate->port_count; i++) {
		struct port *port = &job->ports[job->port_count];

		*port = candidate->ports[i];
		port->adapter = adapter;
		port->pub.index = job->port_count++;
		job_log(job, LOG_INFO, "rail %u is %s port %u, GID index %u", port->pub.index,
			device_name(adapter->context), port->pub.port_num, port->pub.gid_index);
	}
}

int ports_choose(struct cep_job *job, const struct cep_job_options *options)
{
	bool named = options->adapter_count || *job->settings.devices;
	struct search search = { .job = job };
	struct ibv_device **devices;
	int count, err;

	if (job->settings.port != UNSET && job->settings.ports > 1)
		return fail(-EINVAL, "port and ports=%d contradict each other", job->settings.ports);
	if (options->adapter_count > ADAPTERS_MAX)
		return fail(-EINVAL, "adapter_count is above %d", ADAPTERS_MAX);
	devices = ibv_get_device_list(&count);
	if (!devices)
		return fail(-ENODEV, "no usable port: this node has no RDMA device");
	search.candidates = calloc(count + ADAPTERS_MAX, sizeof(*search.candidates));
	if (!search.candidates)
		err = no_memory();
	else if (options->adapter_count)
		err = find_given(&search, options);
	else
		err = named ? find_named(&search, devices) : find_any(&search, devices);
	if (!err)
		choose(&search, named);

	for (unsigned int i = 0; i < search.count; i++) {
		if (search.candidates[i].chosen)
			adopt(job, &search.candidates[i]);
		else if (!search.candidates[i].given.context)
			ibv_close_device(search.candidates[i].context);
	}
	free(search.candidates);
	ibv_free_device_list(devices);
	return err;
}
