// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl doctor: what stands in the way of a connection, and the command that mends it. */
#include <sys/resource.h>
#include <unistd.h>

#include "doctor.h"

#define LOCKED_MEMORY_WANTED	(64ULL << 20)
#define DAY_US			(86400 * SECOND_US)

static unsigned int problems;

void finding(enum level level, const char *subject, const char *what, const char *fix)
{
	static const char *const names[] = { "ok", "warning", "problem" };

	problems += level == PROBLEM;
	if (output.json) {
		struct json_object *object = new_object();

		put_string(object, "level", names[level]);
		put_string(object, "subject", subject);
		put_string(object, "finding", what);
		put_string(object, "fix", fix);
		print_json_element(object);
		return;
	}
	printf("%-8s %s: %s\n", names[level], subject, what);
	if (fix)
		printf("%-8s $ %s\n", "", fix);
}

static struct cep_channel *check_device_node(void)
{
	struct cep_channel *channel;
	int ret;

	if (!MODULE_LOADED("ib_cep"))
		return NULL;
	ret = cep_open(&channel, 0);
	if (ret == -EACCES)
		finding(PROBLEM, CEP_DEVICE_PATH, "closed to this user", "chmod 666 " CEP_DEVICE_PATH);
	else if (ret)
		finding(PROBLEM, CEP_DEVICE_PATH, strerror(-ret),
			"mknod -m 666 " CEP_DEVICE_PATH " c $(tr : ' ' </sys/class/misc/cep/dev)  # or pass it to the container");
	return ret ? NULL : channel;
}

/* Returns false if the port is of no use in this network namespace. */
static bool check_link(const struct host_port *port, const char *name)
{
	struct text interface = read_line("%s/gid_attrs/ndevs/0", port->path.s);
	struct port_address *addresses;
	size_t foreign, count = port_addresses(port, &addresses, &foreign);
	bool routable = false;
	struct trouble trouble;
	const char *netdev;

	for (size_t i = 0; i < count; i++)
		routable |= addresses[i].routable;
	if (count && foreign)
		interface = addresses->interface;
	netdev = *interface.s ? interface.s : "INTERFACE";
	free(addresses);

	if (!count && foreign) {
		finding(WARNING, name, "no address of the port is in this network namespace",
			text("ip link add link %s name net1 netns NAMESPACE type macvlan  # on the host, then give net1 an address",
			     netdev).s);
		return false;
	}
	trouble = link_trouble(port, netdev);
	if (*trouble.what.s)
		finding(WARNING, name, trouble.what.s, trouble.fix.s);
	else if (port->roce && !routable)
		finding(WARNING, name, "no IP address, other than link-local ones",
			text("ip address add ADDRESS/PREFIX dev %s", netdev).s);
	return true;
}

static void check_verbs(const struct host_port *port, const char *name)
{
	struct ibv_context *context;

	if (cep_open_device(port->info.device, &context))
		finding(WARNING, name, "programs cannot open the device, so they can make no QP",
			MODULE_LOADED("ib_uverbs") ? "apt-get install ibverbs-providers" :
						     "modprobe ib_uverbs");
	else
		ibv_close_device(context);
}

static void check_counters(struct cep_channel *channel, const struct host_port *port,
			   const char *name)
{
	unsigned long long received = 0, timeouts = 0;
	struct cep_counters counters;

	if (cep_read_counters(channel, port->info.device, port->number, 0, &counters))
		return;
	for (int i = 0; i < CEP_COUNTED_MESSAGES; i++) {
		received += counters.received[i];
		timeouts += counters.timeouts[i];
	}
	if (timeouts && !received && port->roce)
		finding(WARNING, name,
			"messages leave and none arrives: the peer has no CM, or UDP port 4791 is blocked",
			"cepctl doctor  # on the peer");
	else if (timeouts)
		finding(WARNING, name, text("unanswered messages: %llu", timeouts).s,
			"cepctl stats --peers");
	if (counters.dropped[CEP_DROP_NO_ROUTE])
		finding(WARNING, name, text("messages dropped for want of a route to the peer: %llu",
					    counters.dropped[CEP_DROP_NO_ROUTE]).s,
			"ip route; ip neighbour");
	if (counters.dropped[CEP_DROP_NO_ROOM])
		finding(WARNING, name, text("messages dropped at a limit, or for want of memory: %llu",
					    counters.dropped[CEP_DROP_NO_ROOM]).s,
			"cepctl list --summary; grep . /sys/module/ib_cep/parameters/*");
}

/* Returns as check_link(). */
static bool check_port(struct cep_channel *channel, const struct host_port *port)
{
	struct text name = text("%s/%u", port->device.s, port->number);
	bool here;

	if (!strcmp(port->owner, "ours"))
		finding(OK, name.s, "served by ib_cep", NULL);
	else if (!strcmp(port->owner, "stock"))
		finding(WARNING, name.s, "served by the kernel's own ib_cm, so libucm cannot use it",
			NULL);
	else if (!strcmp(port->owner, "other"))
		finding(PROBLEM, name.s, "another CM had the port when ib_cep came to it",
			"cepctl switch ours");
	else if (port->info.status)
		finding(PROBLEM, name.s,
			text("ib_cep could not take the port: %s", strerror(-port->info.status)).s,
			"dmesg | grep ib_cep");
	else
		finding(PROBLEM, name.s, "no CM serves the port", NULL);

	here = check_link(port, name.s);
	if (channel && port->info.device) {
		check_verbs(port, name.s);
		check_counters(channel, port, name.s);
	}
	if (!port->roce && !strcmp(port->state.s, "ACTIVE"))
		check_subnet(channel, port, name.s);
	return here;
}

static void check_ports(struct cep_channel *channel)
{
	struct host_port *ports;
	size_t count = host_ports(&ports);
	bool any_active = false, any_here = false;

	for (size_t i = 0; i < count; i++) {
		any_here |= check_port(channel, &ports[i]);
		any_active |= !strcmp(ports[i].state.s, "ACTIVE");
	}
	free(ports);
	if (!count)
		finding(PROBLEM, "ports", "this host has no InfiniBand or RoCE device",
			"rdma link add rxe0 type rxe netdev INTERFACE  # or load the adapter's driver");
	else if (!any_here)
		finding(PROBLEM, "ports", "none has an address in this network namespace", NULL);
	else if (!any_active)
		finding(PROBLEM, "ports", "none is active", NULL);
}

/* Entries that are never collected count in the total but not against the limit; hence both tests. */
static void check_neighbour_table(const char *family, const char *statistics)
{
	unsigned long limit =
		strtoul(read_line("/proc/sys/net/%s/neigh/default/gc_thresh3", family).s, NULL, 10);
	FILE *file = fopen(text("/proc/net/stat/%s", statistics).s, "re");
	unsigned long entries = 0, refusals = 0;
	struct text line;

	if (!file)
		return;
	/* After the headings, a line for each CPU: the entries first, and table_fulls last. */
	for (bool headings = true; fgets(line.s, sizeof(line.s), file); headings = false) {
		if (headings || !strchr(line.s, ' '))
			continue;
		entries = strtoul(line.s, NULL, 16);
		refusals += strtoul(strrchr(line.s, ' '), NULL, 16);
	}
	fclose(file);
	if (limit && entries >= limit && refusals)
		finding(WARNING, "neighbours",
			text("the %s neighbour table is full, at %lu entries, so new peers cannot be reached",
			     family, limit).s,
			text("sysctl -w net.%s.neigh.default.gc_thresh3=%lu", family,
			     limit < 4096 ? 16384 : 4 * limit).s);
}

static void check_locked_memory(void)
{
	struct rlimit limit;

	if (geteuid() && !getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur < LOCKED_MEMORY_WANTED)
		finding(WARNING, "memory",
			text("this user can register only %llu KiB",
			     (unsigned long long)limit.rlim_cur >> 10).s,
			"echo '* - memlock unlimited' >/etc/security/limits.d/rdma.conf  # then log in again");
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key != 'S')
		return ARGP_ERR_UNKNOWN;
	*(uint64_t *)state->input = parse_moment_us(state, arg);
	return 0;
}

static const struct argp doctor_argp = {
	.options = (const struct argp_option[]) {
		{ "since", 'S', "WHEN", 0, "Explain the failures since then (24h)", 0 }, {}
	},
	.parser = parse_option,
	.doc = "Say which CM serves each port, what stands in the way of a connection, and which command mends it.\n"
	       "\vNothing is changed. The exit status is 1 if there is a problem; warnings do not count.",
	.children = (const struct argp_child[]) { { .argp = &json_argp }, {} },
};

int cmd_doctor(int argc, char **argv)
{
	uint64_t since_us = epoch_us() > DAY_US ? epoch_us() - DAY_US : 0;
	struct cep_channel *channel;

	argp_parse(&doctor_argp, argc, argv, 0, NULL, &since_us);
	check_modules();
	channel = check_device_node();
	check_ports(channel);
	check_neighbour_table("ipv4", "arp_cache");
	check_neighbour_table("ipv6", "ndisc_cache");
	if (channel) {
		check_ceps(channel);
		check_history(channel, since_us);
		cep_close(channel);
	}
	check_locked_memory();
	if (output.json)
		end_json_array();
	return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}
