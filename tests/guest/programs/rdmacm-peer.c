// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A librdmacm program that prints how its connections turn out. It makes no QPs.
 *
 *   rdmacm-peer serve tcp|udp ADDRESS PORT BACKLOG
 *   rdmacm-peer connect tcp|udp ADDRESS PORT WISH...
 *
 * The server takes no request until its input ends, and then does to each what
 * the client wishes: accept, reject or destroy. It runs until it is killed.
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rdma/rdma_cma.h>

#define RESOLVE_MS	30000

static struct rdma_event_channel *channel;
static struct rdma_addrinfo *address;

static void must(int result, const char *what)
{
	if (result)
		err(1, "%s", what);
}

static struct rdma_cm_id *create_id(void *context)
{
	struct rdma_cm_id *id;

	must(rdma_create_id(channel, &id, context, address->ai_port_space), "rdma_create_id");
	return id;
}

static struct rdma_conn_param with_text(const char *text)
{
	static uint32_t serial;

	return (struct rdma_conn_param){
		.private_data = text,
		.private_data_len = strlen(text) + 1,
		.qp_num = 0x800000 | (getpid() & 0x7fff) << 8 | ++serial,
	};
}

static void answer(struct rdma_cm_event *event)
{
	static const char refusal[] = "not today";
	struct rdma_conn_param param = with_text("welcome");
	const char *wish = event->param.conn.private_data;
	struct rdma_cm_id *id = event->id;
	int destroy = !strcmp(wish, "destroy");

	if (!strcmp(wish, "reject"))
		must(rdma_reject(id, refusal, sizeof(refusal)), "rdma_reject");
	else if (!destroy)
		must(rdma_accept(id, &param), "rdma_accept");
	rdma_ack_cm_event(event);
	if (destroy)
		rdma_destroy_id(id);
}

static void serve(int backlog)
{
	struct rdma_cm_id *listener = create_id(NULL);
	struct rdma_cm_event *event;

	must(rdma_bind_addr(listener, address->ai_src_addr), "rdma_bind_addr");
	must(rdma_listen(listener, backlog), "rdma_listen");
	puts("listening");
	while (getchar() != EOF)
		;

	for (;;) {
		must(rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
		if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
			answer(event);
		else
			rdma_ack_cm_event(event);
	}
}

static void print_outcome(const struct rdma_cm_event *event)
{
	const unsigned char *data = event->param.conn.private_data;
	int i;

	printf("%s %s %d ", (char *)event->id->context, rdma_event_str(event->event), event->status);
	for (i = 0; data && i < event->param.conn.private_data_len; i++)
		printf("%02x", data[i]);
	putchar('\n');
}

static void connect_to(char **wishes, int count)
{
	struct rdma_conn_param param;
	struct rdma_cm_event *event;
	int i;

	for (i = 0; i < count; i++)
		must(rdma_resolve_addr(create_id(wishes[i]), NULL, address->ai_dst_addr, RESOLVE_MS),
		     "rdma_resolve_addr");

	while (count) {
		must(rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
		switch (event->event) {
		case RDMA_CM_EVENT_ADDR_RESOLVED:
			must(rdma_resolve_route(event->id, RESOLVE_MS), "rdma_resolve_route");
			break;
		case RDMA_CM_EVENT_ROUTE_RESOLVED:
			param = with_text(event->id->context);
			must(rdma_connect(event->id, &param), "rdma_connect");
			break;
		case RDMA_CM_EVENT_CONNECT_RESPONSE:
			must(rdma_establish(event->id), "rdma_establish");
			__attribute__((fallthrough));
		default:
			print_outcome(event);
			count--;
		}
		rdma_ack_cm_event(event);
	}
}

int main(int argc, char **argv)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_NUMERICHOST | RAI_NOROUTE };
	int serving, datagram;

	if (argc < 6)
		errx(2, "usage: serve|connect tcp|udp ADDRESS PORT BACKLOG|WISH...");
	serving = !strcmp(argv[1], "serve");
	datagram = !strcmp(argv[2], "udp");
	hints.ai_flags |= serving ? RAI_PASSIVE : 0;
	hints.ai_port_space = datagram ? RDMA_PS_UDP : RDMA_PS_TCP;
	hints.ai_qp_type = datagram ? IBV_QPT_UD : IBV_QPT_RC;
	must(rdma_getaddrinfo(argv[3], argv[4], &hints, &address), "rdma_getaddrinfo");
	channel = rdma_create_event_channel();
	must(!channel, "rdma_create_event_channel");
	setlinebuf(stdout);

	if (serving)
		serve((int)strtol(argv[5], NULL, 10));
	else
		connect_to(argv + 5, argc - 5);
	return 0;
}
