// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Commands to rdma_cm, which keeps settings and port numbers that native CEPs must
 * respect. It stands on ib_cep, so only a program can ask it.
 */
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "internal.h"
#include "rdma_cm.h"

#define RDMA_CM_PATH	"/dev/infiniband/rdma_cm"
/* No packet is involved: this only bounds the wait for a busy kernel worker. */
#define TIMEOUT_MS	500

static int command(int fd, uint32_t op, const void *in, size_t in_size, size_t out_size)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		union {
			struct rdma_ucm_create_id create;
			struct rdma_ucm_resolve_ip largest;
		} body;
	} message = { .header = { .cmd = op, .in = in_size, .out = out_size } };

	memcpy(&message.body, in, in_size);
	return write(fd, &message, sizeof(message.header) + in_size) < 0 ? -errno : 0;
}

static int await_event(int fd)
{
	struct rdma_ucm_event_resp event = {};
	struct rdma_ucm_get_event get = { .response = (uintptr_t)&event };
	uint64_t deadline = now_us() + TIMEOUT_MS * 1000ULL;
	int err;

	while ((err = command(fd, RDMA_USER_CM_CMD_GET_EVENT, &get, sizeof(get),
			      sizeof(event))) == -EAGAIN) {
		uint64_t now = now_us();

		if (now >= deadline)
			return -ETIME;
		poll(&(struct pollfd) { .fd = fd, .events = POLLIN }, 1,
		     (int)((deadline - now) / 1000) + 1);
	}
	return err ?: (int)event.status;
}

int rdmacm_open(void)
{
	int fd = open(RDMA_CM_PATH, O_RDWR | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

int rdmacm_create(int fd, enum rdma_ucm_port_space space, uint32_t *id)
{
	struct rdma_ucm_create_id_resp response = {};
	struct rdma_ucm_create_id create = {
		.uid = 1,	/* an ID without one gets no events */
		.response = (uintptr_t)&response,
		.ps = space,
		.qp_type = IBV_QPT_RC,
	};
	int err = command(fd, RDMA_USER_CM_CMD_CREATE_ID, &create, sizeof(create),
			  sizeof(response));

	*id = response.id;
	return err;
}

int rdmacm_destroy(int fd, uint32_t id)
{
	struct rdma_ucm_destroy_id_resp response;
	struct rdma_ucm_destroy_id destroy = { .response = (uintptr_t)&response, .id = id };

	return command(fd, RDMA_USER_CM_CMD_DESTROY_ID, &destroy, sizeof(destroy),
		       sizeof(response));
}

/* Makes the IPv6 wildcard stand for IPv4 too, whatever net.ipv6.bindv6only says. */
int rdmacm_cover_both_families(int fd, uint32_t id)
{
	int one_family = 0;
	struct rdma_ucm_set_option option = {
		.optval = (uintptr_t)&one_family,
		.id = id,
		.level = RDMA_OPTION_ID,
		.optname = RDMA_OPTION_ID_AFONLY,
		.optlen = sizeof(one_family),
	};

	return command(fd, RDMA_USER_CM_CMD_SET_OPTION, &option, sizeof(option), 0);
}

int rdmacm_bind(int fd, uint32_t id, const struct sockaddr_in6 *addr)
{
	struct rdma_ucm_bind_ip bind = { .addr = *addr, .id = id };

	return command(fd, RDMA_USER_CM_CMD_BIND_IP, &bind, sizeof(bind), 0);
}

/* For a bound ID. rdma_cm takes the wildcard for "this port", and consults no routing table. */
int rdmacm_route_to_self(int fd, uint32_t id, sa_family_t family)
{
	struct rdma_ucm_resolve_route route = { .id = id, .timeout_ms = TIMEOUT_MS };
	struct rdma_ucm_resolve_ip address = {
		.dst_addr.sin6_family = family,
		.id = id,
		.timeout_ms = TIMEOUT_MS,
	};

	return command(fd, RDMA_USER_CM_CMD_RESOLVE_IP, &address, sizeof(address), 0) ?:
	       await_event(fd) ?:
	       command(fd, RDMA_USER_CM_CMD_RESOLVE_ROUTE, &route, sizeof(route), 0) ?:
	       await_event(fd);
}

int rdmacm_query(int fd, uint32_t id, struct rdma_ucm_query_route_resp *route)
{
	struct rdma_ucm_query query = { .response = (uintptr_t)route, .id = id };

	memset(route, 0, sizeof(*route));
	return command(fd, RDMA_USER_CM_CMD_QUERY_ROUTE, &query, sizeof(query), sizeof(*route));
}
