// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl doctor: an InfiniBand port's partitions, and its subnet administrator (SA). */
#include <arpa/inet.h>

#include "doctor.h"

#define SA_PATIENCE_US	(5 * SECOND_US)

static void check_partitions(const struct host_port *port, const char *name)
{
	struct ipoib_interface *interfaces;
	size_t num_interfaces = ipoib_interfaces(port, &interfaces);
	uint16_t pkeys[PKEYS_MAX];
	size_t count = port_pkeys(port, pkeys);
	const char *fix = "editor /etc/opensm/partitions.conf  # where the subnet manager runs";
	bool full = false;

	for (size_t i = 0; i < count; i++)
		full |= pkeys[i] & PKEY_FULL_MEMBER;
	if (!full)
		finding(WARNING, name,
			text("a full member of no partition, so it reaches only full members; its P_Keys are %s",
			     pkeys_text(pkeys, count).s).s, fix);
	for (size_t i = 0; i < num_interfaces; i++)
		if (!has_partition(pkeys, count, interfaces[i].pkey))
			finding(WARNING, printable(interfaces[i].name.s, IBV_SYSFS_NAME_MAX).s,
				text("wrong P_Key: %s is not in partition 0x%04x; its P_Keys are %s", name,
				     interfaces[i].pkey, pkeys_text(pkeys, count).s).s, fix);
	free(interfaces);
}

static void check_violations(const struct host_port *port, const char *name)
{
	struct ibv_context *context;
	struct ibv_port_attr attr;

	if (cep_open_device(port->info.device, &context))
		return;
	if (!ibv_query_port(context, port->number, &attr) && attr.bad_pkey_cntr)
		finding(WARNING, name,
			text("packets dropped for a wrong P_Key: %u; a sender is in another partition, or both are limited members",
			     attr.bad_pkey_cntr).s,
			text("grep -v 0x0000 %s/pkeys/*  # here and on the peer", port->path.s).s);
	ibv_close_device(context);
}

/* Asks for the path from the port to itself, and returns the status. */
static int ask_sa(struct cep_channel *channel, const struct host_port *port)
{
	struct cep_resolve_param param = {
		.local = { .device = port->info.device, .port = port->number },
		.remote.service_id = DOCTOR_SERVICES | (epoch_us() & ~DOCTOR_SERVICE_MASK),
		.timeout_us = SA_PATIENCE_US,
	};
	struct cep_event event;
	uint32_t cep;
	int ret;

	if (inet_pton(AF_INET6, read_line("%s/gids/0", port->path.s).s, param.remote.gid) != 1)
		return -EINVAL;
	ret = cep_create(channel, NULL, &cep);
	if (ret)
		return ret;
	ret = cep_resolve_wait(channel, cep, &param, &event);
	cep_destroy(channel, cep);
	return ret;
}

static void check_sa(struct cep_channel *channel, const struct host_port *port, const char *name)
{
	uint64_t start = now_us();
	int ret = ask_sa(channel, port);
	uint64_t took = now_us() - start;
	struct text sm = text("sminfo -C %s -P %u", port->device.s, port->number);

	if (ret == -ECOMM)
		finding(WARNING, name,
			text("the subnet administrator did not answer in %s: either there is no subnet manager any more, or it is overloaded",
			     time_text(SA_PATIENCE_US).s).s,
			text("%s  # no answer means the first", sm.s).s);
	/* Without an SA, its node's ib_mad answers each query with an error. */
	else if (ret == -EHOSTUNREACH)
		finding(WARNING, name,
			"the subnet administrator knows no path from the port to itself: probably there is no subnet manager any more, and its node answers for it",
			sm.s);
	else if (took >= SLOW_SA_US)
		finding(WARNING, name,
			text("the subnet administrator is slow: a path took %s, and so will a first connect to each peer",
			     time_text(took).s).s,
			text("%s  # then look at that node's load and log", sm.s).s);
	else if (!ret)
		finding(OK, name, text("the subnet administrator answers in %s", time_text(took).s).s,
			NULL);
}

void check_subnet(struct cep_channel *channel, const struct host_port *port, const char *name)
{
	check_partitions(port, name);
	if (!channel || !port->info.device || port->info.status)
		return;
	check_violations(port, name);
	check_sa(channel, port, name);
}
