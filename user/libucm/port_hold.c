// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Listening on an assigned port. rdma_cm assigns its own from ip_local_port_range,
 * knowing nothing of native listeners, so the kernel assigns ours from outside that
 * range. Where the range leaves no room, each port is held in rdma_cm's port space
 * for as long as its listener lasts.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"
#include "rdma_cm.h"

#define ATTEMPTS	100
#define VACANT		0
#define IN_HAND		UINT32_MAX	/* never a handle */

/* No lock guards the list, since cep_cancel() may run in a signal handler. It only grows. */
struct port_hold {
	struct port_hold *next;
	atomic_uint listener;		/* or VACANT, or IN_HAND */
	uint32_t id;			/* rdma_cm's */
};

static struct port_hold *claim(struct port_holds *holds, uint32_t listener)
{
	for (struct port_hold *hold = atomic_load(&holds->first); hold; hold = hold->next) {
		uint32_t expected = listener;

		if (atomic_load(&hold->listener) == listener &&
		    atomic_compare_exchange_strong(&hold->listener, &expected, IN_HAND))
			return hold;
	}
	return NULL;
}

static struct port_hold *claim_new(struct port_holds *holds)
{
	struct port_hold *hold = malloc(sizeof(*hold));

	if (!hold)
		return NULL;
	atomic_init(&hold->listener, IN_HAND);
	hold->next = atomic_load(&holds->first);
	while (!atomic_compare_exchange_weak(&holds->first, &hold->next, hold))
		;
	return hold;
}

static void let_go(struct port_holds *holds, struct port_hold *hold)
{
	rdmacm_destroy(atomic_load(&holds->fd), hold->id);
	atomic_store(&hold->listener, VACANT);
}

/* Returns the descriptor, which the channel keeps, or a negative errno. */
static int open_once(struct port_holds *holds)
{
	int none = -1, fd = atomic_load(&holds->fd);

	if (fd >= 0)
		return fd;
	fd = rdmacm_open();
	if (fd < 0 || atomic_compare_exchange_strong(&holds->fd, &none, fd))
		return fd;
	close(fd);
	return none;
}

/* Returns -EADDRNOTAVAIL if one of rdma_cm's users has the port. */
static int hold_port(struct port_holds *holds, const struct cep_listen_param *param, uint16_t port,
		     struct port_hold **held)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	int err, fd = open_once(holds);
	struct port_hold *hold;

	if (fd < 0)
		return fd;
	hold = claim(holds, VACANT) ?: claim_new(holds);
	if (!hold)
		return -ENOMEM;
	err = rdmacm_create(fd, param->flags & CEP_LISTEN_SIDR ? RDMA_PS_UDP : RDMA_PS_TCP, &hold->id);
	if (err) {
		atomic_store(&hold->listener, VACANT);
		return err;
	}
	err = rdmacm_cover_both_families(fd, hold->id) ?: rdmacm_bind(fd, hold->id, &any);
	if (err)
		let_go(holds, hold);
	*held = hold;
	return err;
}

static bool rdma_cm_may_assign(uint16_t port)
{
	FILE *file = fopen("/proc/sys/net/ipv4/ip_local_port_range", "re");
	char line[32], *high;
	bool known;

	if (!file)
		return true;
	known = fgets(line, sizeof(line), file);
	fclose(file);
	return !known || (port >= strtoul(line, &high, 10) && port <= strtoul(high, NULL, 10));
}

/* A spare CEP asks, since a listener cannot change its port without an event. */
static int pick_port(struct cep_channel *channel, const struct cep_listen_param *wanted)
{
	struct cep_listen_param param = *wanted;
	struct cep_command command = cep_prepare(CEP_OP_CREATE, 0, NULL, 0, NULL, 0);
	int err = kernel_submit(channel, &command);

	if (err)
		return err;
	command = cep_prepare(CEP_OP_LISTEN, command.cep, &param, sizeof(param), NULL, 0);
	err = kernel_submit(channel, &command);
	kernel_destroy(channel, command.cep);
	return err ?: param.out_ip_port;
}

static struct cep_listen_param *listen_param(const struct cep_command *command)
{
	return (struct cep_listen_param *)(uintptr_t)command->param;
}

bool wants_assigned_port(const struct cep_command *command)
{
	const struct cep_listen_param *param = listen_param(command);

	return command->op == CEP_OP_LISTEN && param && param->size >= sizeof(*param) &&
	       param->local.family == CEP_FAMILY_IP && !param->local.ip_port;
}

int listen_on_assigned_port(struct cep_channel *channel, struct cep_command *command)
{
	struct cep_listen_param *param = listen_param(command);
	struct port_holds *holds = &channel->holds;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		int err, port = pick_port(channel, param);
		struct port_hold *hold = NULL;

		if (port < 0 || !rdma_cm_may_assign(port))
			return kernel_submit(channel, command);
		err = hold_port(holds, param, port, &hold);
		if (err == -EADDRNOTAVAIL)
			continue;
		/* Without rdma_cm there is nobody to collide with, or no way to tell. */
		if (err)
			return kernel_submit(channel, command);

		param->local.ip_port = port;
		err = kernel_submit(channel, command);
		param->local.ip_port = 0;
		if (err)
			let_go(holds, hold);
		else
			atomic_store(&hold->listener, command->cep);
		if (err != -EADDRINUSE)
			return err;
	}
	return -EADDRINUSE;
}

/* For a command that has succeeded. */
void port_holds_follow(struct port_holds *holds, const struct cep_command *command)
{
	struct port_hold *hold;

	if (command->op != CEP_OP_DESTROY && command->op != CEP_OP_CANCEL)
		return;
	while ((hold = claim(holds, command->cep)))
		let_go(holds, hold);
}

void port_holds_free(struct port_holds *holds)
{
	struct port_hold *hold, *next;

	if (holds->fd >= 0)
		close(holds->fd);
	for (hold = holds->first; hold; hold = next) {
		next = hold->next;
		free(hold);
	}
}
