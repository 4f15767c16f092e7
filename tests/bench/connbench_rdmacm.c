// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* librdmacm, on an event channel. */
#include <string.h>
#include <rdma/rdma_cma.h>

#include "connbench.h"

#define RESOLVE_MS	30000

static struct rdma_event_channel *channel;
static struct rdma_addrinfo *address;

static int rdmacm_open(void)
{
	struct rdma_addrinfo hints = {
		.ai_flags = RAI_NUMERICHOST | RAI_NOROUTE,
		.ai_port_space = RDMA_PS_TCP,
	};
	struct ibv_context **devices = need(rdma_get_devices(NULL), "rdma_get_devices");

	if (!settings.made_up_qps)
		use_device(devices[0]);
	must(rdma_getaddrinfo(settings.address, SERVICE, &hints, &address), "rdma_getaddrinfo");
	channel = need(rdma_create_event_channel(), "rdma_create_event_channel");
	return channel->fd;
}

static struct rdma_conn_param offer_qp(struct conn *conn)
{
	struct ibv_qp_init_attr shape = qp_shape;

	if (!settings.made_up_qps)
		must(rdma_create_qp(conn->id, pd, &shape), "rdma_create_qp");
	return (struct rdma_conn_param){
		.qp_num = made_up_qpn(conn),
		.private_data = &conn->serial,
		.private_data_len = sizeof(conn->serial),
		.responder_resources = READ_DEPTH,
		.initiator_depth = READ_DEPTH,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};
}

/* Returns the connection that it is about; a request's is new. */
static struct conn *next_event(struct rdma_cm_event *copy)
{
	struct rdma_cm_event *event;
	struct conn *conn;

	must(rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
	*copy = *event;
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		event->id->context = note_request(event->param.conn.private_data);
	conn = event->id->context;
	conn->id = event->id;
	rdma_ack_cm_event(event);
	return conn;
}

static void destroy(struct conn *conn, const struct rdma_cm_event *last)
{
	if (conn->id->qp)
		rdma_destroy_qp(conn->id);
	must(rdma_destroy_id(conn->id), "rdma_destroy_id");
	conn->connected = false;
	note_ended(last->event == RDMA_CM_EVENT_DISCONNECTED && !last->status);
}

static void resolve(struct conn *conn)
{
	struct sockaddr_storage host;

	memcpy(&host, address->ai_dst_addr, address->ai_dst_len);
	if (host.ss_family == AF_INET)
		aim(conn, &((struct sockaddr_in *)&host)->sin_addr);
	must(rdma_create_id(channel, &conn->id, conn, RDMA_PS_TCP), "rdma_create_id");
	must(rdma_resolve_addr(conn->id, NULL, (struct sockaddr *)&host, RESOLVE_MS),
	     "rdma_resolve_addr");
}

static void rdmacm_connect(struct conn *conns, unsigned int count)
{
	struct rdma_conn_param param;
	struct rdma_cm_event event;
	struct conn *conn;

	for (conn = conns; conn < conns + count; conn++)
		resolve(conn);
	while (count) {
		conn = next_event(&event);
		if (event.event == RDMA_CM_EVENT_ADDR_RESOLVED) {
			must(rdma_resolve_route(conn->id, RESOLVE_MS), "rdma_resolve_route");
		} else if (event.event == RDMA_CM_EVENT_ROUTE_RESOLVED) {
			param = offer_qp(conn);
			must(rdma_connect(conn->id, &param), "rdma_connect");
		} else if (event.event == RDMA_CM_EVENT_ESTABLISHED ||
			   event.event == RDMA_CM_EVENT_CONNECT_RESPONSE) {
			if (!conn->id->qp)
				must(rdma_establish(conn->id), "rdma_establish");
			note_established(conn);
			count--;
		} else {
			count -= !conn->connected;
			destroy(conn, &event);
		}
	}
}

static void rdmacm_disconnect(struct conn *conns, unsigned int count)
{
	struct rdma_cm_event event;
	unsigned int leaving = 0;
	struct conn *conn;

	for (conn = conns; conn < conns + count; conn++) {
		if (conn->connected) {
			must(rdma_disconnect(conn->id), "rdma_disconnect");
			leaving++;
		}
	}
	while (leaving--) {
		conn = next_event(&event);
		destroy(conn, &event);
	}
}

static void rdmacm_close(void)
{
	rdma_destroy_event_channel(channel);
}

static void rdmacm_listen(void)
{
	struct rdma_cm_id *listener;

	must(rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP), "rdma_create_id");
	must(rdma_bind_addr(listener, address->ai_dst_addr), "rdma_bind_addr");
	must(rdma_listen(listener, 0), "rdma_listen");
}

static void rdmacm_serve(void)
{
	struct rdma_conn_param param;
	struct rdma_cm_event event;
	struct conn *conn;

	for (;;) {
		conn = next_event(&event);
		if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			param = offer_qp(conn);
			/* The client may have given up by now. */
			if (rdma_accept(conn->id, &param))
				destroy(conn, &event);
		} else if (event.event == RDMA_CM_EVENT_ESTABLISHED) {
			note_established(conn);
		} else {
			if (event.event == RDMA_CM_EVENT_DISCONNECTED)
				must(rdma_disconnect(conn->id), "rdma_disconnect");
			destroy(conn, &event);
		}
	}
}

const struct contender on_librdmacm = {
	.name = "librdmacm",
	.open = rdmacm_open,
	.connect = rdmacm_connect,
	.disconnect = rdmacm_disconnect,
	.close = rdmacm_close,
	.listen = rdmacm_listen,
	.serve = rdmacm_serve,
};
