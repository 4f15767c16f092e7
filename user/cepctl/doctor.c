// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl doctor: what stands in the way of a connection, and the command that mends it. */
#include <sys/resource.h>
#include <unistd.h>

#include "host.h"

#define LOCKED_MEMORY_WANTED	(64ULL << 20)

enum level { OK, WARNING, PROBLEM };

static unsigned int problems;

static void finding(enum level level, const char *subject, const char *what, const char *fix)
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

static bool refused_by_kernel(void)
{
	FILE *file = fopen("/proc/cmdline", "re");
	bool refused = false;
	char word[1024];

	while (file && fscanf(file, "%1023s", word) == 1)
		refused |= strstr(word, "module_blacklist=") == word && strstr(word, "ib_cep");
	if (file)
		fclose(file);
	return refused;
}

static bool signatures_required(void)
{
	struct text lockdown = read_line("/sys/kernel/security/lockdown");

	return *read_line("/sys/module/module/parameters/sig_enforce").s == 'Y' ||
	       (*lockdown.s && !strstr(lockdown.s, "[none]"));
}

static void explain_absence(void)
{
	const char *load = stock_ib_cm_loaded() ? "cepctl switch ours" : "modprobe ib_cep";
	struct text signer = installed_field("ib_cep", "signer");

	if (!module_installed("ib_cep")) {
		finding(PROBLEM, "ib_cep", "not loaded, and not installed for this kernel",
			access("/var/lib/dkms/ib-cep", F_OK) ?
			"make && make install  # in the source tree" :
			"apt-get install linux-headers-$(uname -r) && dkms autoinstall");
	} else if (refused_by_kernel()) {
		finding(PROBLEM, "ib_cep", "switched off by module_blacklist= on the kernel's command line",
			"editor /etc/default/grub && update-grub && reboot");
	} else if (signatures_required() && !*signer.s) {
		finding(PROBLEM, "ib_cep", "not signed, and this kernel loads only signed modules",
			"man 7 ib_cep  # under SECURE BOOT");
	} else {
		finding(PROBLEM, "ib_cep", stock_ib_cm_loaded() ?
			"not loaded, because the kernel's own ib_cm is" : "not loaded", load);
		if (signatures_required())
			finding(WARNING, "ib_cep",
				text("signed by '%s', whose key the kernel must trust", signer.s).s,
				"mokutil --import /var/lib/dkms/mok.pub && reboot");
	}
}

static void check_modules(void)
{
	struct text version = read_line("/sys/module/ib_cep/version");

	if (MODULE_LOADED("ib_cep"))
		finding(OK, "ib_cep", text("loaded%s%s", *version.s ? ", version " : "", version.s).s,
			NULL);
	else
		explain_absence();

	if (our_ib_cm_loaded())
		finding(OK, "ib_cm", "ours is loaded, so its users go through ib_cep", NULL);
	else if (stock_ib_cm_loaded() && MODULE_LOADED("ib_cep"))
		finding(PROBLEM, "ib_cm",
			"the kernel's own is loaded beside ib_cep, and only one of them has each port",
			"cepctl switch ours");
	else if (MODULE_LOADED("ib_cep"))
		finding(WARNING, "ib_cm", "not loaded: rdma_cm and storage over RDMA need it",
			"modprobe ib_cm");

	if (!module_installed("ib_cep"))
		return;
	if (newer_installed())
		finding(WARNING, "ib_cep", "another version is installed than the one that runs",
			"cepctl switch ours");
	if (!loader_installed())
		finding(PROBLEM, "modprobe", "the rules that load ib_cep with its ib_cm are missing",
			"apt-get reinstall ib-cep-dkms  # or: make install-modules");
	if (blacklisted())
		finding(WARNING, "modprobe", "ib_cep is blacklisted, so a boot gives the kernel's own CM",
			"grep -r 'blacklist.*ib.cep' /etc/modprobe.d /proc/cmdline");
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
	if (!strcmp(port->state.s, "INIT") || !strcmp(port->state.s, "ARMED"))
		finding(WARNING, name, "no subnet manager has made the port active",
			"systemctl start opensm  # on one node of the subnet");
	else if (strcmp(port->state.s, "ACTIVE") != 0)
		finding(WARNING, name, "the link is down", port->roce ?
			text("ip link set %s up  # or look at the cable", netdev).s :
			text("ibstat %s %u  # and look at the cable", port->device.s, port->number).s);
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
		finding(WARNING, name, text("unanswered messages: %llu", timeouts).s, "cepctl watch");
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

static void check_listeners(struct cep_channel *channel)
{
	struct cep_walk walk = { .channel = channel };
	const struct cep_entry *entry;

	while ((entry = next_cep(&walk)))
		if (entry->state == CEP_STATE_LISTEN && entry->backlog &&
		    entry->pending >= entry->backlog)
			finding(WARNING, address_text(&entry->local).s,
				text("the backlog is full: %s is not answering requests",
				     printable(entry->owner, sizeof(entry->owner)).s).s,
				text("cepctl list --service %#llx", entry->service_id).s);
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

static const struct argp doctor_argp = {
	.doc = "Say which CM serves each port, what stands in the way of a connection, and which command mends it.\n"
	       "\vNothing is changed. The exit status is 1 if there is a problem; warnings do not count.",
	.children = (const struct argp_child[]) { { .argp = &json_argp }, {} },
};

int cmd_doctor(int argc, char **argv)
{
	struct cep_channel *channel;

	argp_parse(&doctor_argp, argc, argv, 0, NULL, NULL);
	check_modules();
	channel = check_device_node();
	check_ports(channel);
	if (channel) {
		check_listeners(channel);
		cep_close(channel);
	}
	check_locked_memory();
	if (output.json)
		end_json_array();
	return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}
