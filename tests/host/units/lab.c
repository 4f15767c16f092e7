// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The node of a unit test, its CEPs, and the record of what it sends. */
#include "lab.h"

#define SENT_MAX	32768
#define CEPS_MAX	16384

struct lab lab;

static struct sent wire[SENT_MAX];
static struct ib_cep *ceps[CEPS_MAX];	/* by handle */
static u32 nr_ceps;

void lab_expect_equal(s64 got, s64 wanted, const char *what)
{
	if (got != wanted)
		shim_fail("%s is %lld, not %lld", what, got, wanted);
}

static void transmit(struct shim_port *from, const struct shim_packet *packet)
{
	struct sent *sent = &wire[lab.nr_sent++];

	expect(lab.nr_sent < SENT_MAX);
	*sent = (struct sent){ *packet, .time = shim_now };
	cep_decode(&sent->msg, sent->packet.mad);
	if (lab.answer)
		lab.answer(sent);
}

void lab_prepare(enum cep_link link)
{
	lab = (struct lab){ .sent = wire, .next_qpn = 100 };
	nr_ceps = 1;
	shim_transmit = transmit;
	shim_node_init(&lab.node, link, 1);
	shim_node_init(&lab.peer, link, 2);
	for (int i = 0; i < SHIM_PORTS; i++)
		lab.peer.device->ports[i].foreign_cm = true;
}

void lab_start(void)
{
	shim_device_register(lab.node.device);
	expect(!shim_insmod("ib_cep") && !shim_insmod("ib_cm"));
	shim_device_register(lab.peer.device);
	lab.channel = ib_cep_channel_open(&(struct ib_cep_channel_attr){ .net = lab.node.net });
}

void lab_open(enum cep_link link)
{
	lab_prepare(link);
	lab_start();
}

void lab_destroy_all(void)
{
	for (u32 handle = 1; handle < nr_ceps; handle++)
		if (ceps[handle])
			lab_destroy(ceps[handle]);
}

void lab_close(void)
{
	lab.answer = NULL;
	lab_destroy_all();
	ib_cep_channel_close(lab.channel);
	shim_rmmod("ib_cm");
	shim_rmmod("ib_cep");
	shim_node_exit(&lab.node);
	shim_node_exit(&lab.peer);
}

struct ib_cep *lab_adopt(struct ib_cep *cep)
{
	expect(!IS_ERR(cep) && nr_ceps < CEPS_MAX);
	cep->handle = nr_ceps++;
	ceps[cep->handle] = cep;
	return cep;
}

struct ib_cep *lab_create(struct ib_cep_channel *channel)
{
	return lab_adopt(ib_cep_create(channel ?: lab.channel, NULL));
}

void lab_destroy(struct ib_cep *cep)
{
	ceps[cep->handle] = NULL;
	ib_cep_destroy(cep);
}

struct cep_path lab_path(void)
{
	return shim_node_path(&lab.node, &lab.peer, 1);
}

struct ib_cep *lab_connect_by(struct ib_cep_channel *channel, struct cep_path path, u64 service_id)
{
	struct cep_path_param param = { .path = path, .service_id = service_id };
	struct cep_conn_param conn = { .qpn = lab.next_qpn++ };
	struct ib_cep *cep = lab_create(channel);

	expect_equal(ib_cep_set_path(cep, &param, NULL), 0);
	expect_equal(ib_cep_connect(cep, &conn, NULL, 0), 0);
	return cep;
}

struct ib_cep *lab_connect(u64 service_id)
{
	return lab_connect_by(NULL, lab_path(), service_id);
}

struct ib_cep *lab_establish(struct ib_cep_channel *channel, struct cep_path path)
{
	struct cep_event event;
	struct ib_cep *cep;

	lab.answer = peer_accepts;
	cep = lab_connect_by(channel, path, SERVICE);
	expect_equal(ib_cep_await(cep, CEP_EVENT_REPLY, &event), 0);
	expect_equal(ib_cep_confirm(cep, NULL, 0) ?: ib_cep_await(cep, CEP_EVENT_ESTABLISHED, &event), 0);
	lab.answer = NULL;
	shim_sleep(MS);
	return cep;
}

struct ib_cep *lab_listen(struct ib_cep_channel *channel, u32 device)
{
	struct cep_listen_param param = { .local = { .service_id = SERVICE, .device = device } };
	struct ib_cep *cep = lab_create(channel);

	expect_equal(ib_cep_listen(cep, &param), 0);
	return cep;
}

struct ib_cep *lab_take_request(struct ib_cep *listener)
{
	struct cep_event event;
	struct ib_cep *cep = ib_cep_get_event(lab.channel, listener, &event);

	expect(!cep || event.flags & CEP_EVENT_NEW_CEP);
	return cep ? lab_adopt(cep) : NULL;
}

struct ib_cep *lab_accept(struct ib_cep *listener, struct cep_msg req)
{
	struct ib_cep *cep;

	peer_send(req);
	cep = lab_take_request(listener);
	expect(cep && !ib_cep_accept(cep, &(struct cep_conn_param){ .qpn = lab.next_qpn++ }, NULL, 0));
	shim_settle();
	peer_send(peer_answer(&lab_last(CEP_MSG_REP)->msg, CEP_MSG_RTU));
	lab_event(cep, CEP_EVENT_ESTABLISHED);
	return cep;
}

struct cep_event lab_event(struct ib_cep *cep, enum cep_event_type type)
{
	struct cep_event event;

	expect(ib_cep_wait(lab.channel, &cep, 1, &event, 60 * SECONDS) == cep);
	expect_equal(event.type, type);
	return event;
}

u32 lab_count(enum cep_message kind)
{
	u32 count = 0;

	for (u32 i = 0; i < lab.nr_sent; i++)
		count += wire[i].msg.kind == kind;
	return count;
}

const struct sent *lab_last(enum cep_message kind)
{
	for (u32 i = lab.nr_sent; i--;)
		if (wire[i].msg.kind == kind)
			return &wire[i];
	shim_fail("no message of kind %d has been sent", kind);
}

struct cep_counters *lab_counters(void)
{
	static struct cep_counters counters;

	expect(!ib_cep_read_counters(lab_path().device, 1, 0, &counters));
	return &counters;
}

struct cep_port_details lab_port(void)
{
	struct cep_port_details details;
	u64 cursor = 0;

	expect(!ib_cep_next_port_details(lab.channel, &cursor, &details));
	return details;
}

struct cep_resolve_param lab_toward_ip(struct in6_addr ip, u16 port)
{
	struct cep_resolve_param param = {
		.size = sizeof(param),
		.remote = { .family = CEP_FAMILY_IP, .ip_port = port },
	};

	memcpy(param.remote.gid, &ip, sizeof(ip));
	return param;
}

struct ib_cep *lab_start_resolve(struct cep_resolve_param param)
{
	struct ib_cep *cep = lab_create(NULL);

	expect_equal(ib_cep_resolve(cep, &param), 0);
	return cep;
}

struct cep_event lab_resolve(struct cep_resolve_param param)
{
	struct cep_event event;

	ib_cep_await(lab_start_resolve(param), CEP_EVENT_RESOLVED, &event);
	return event;
}

struct cep_failure lab_failure(enum cep_cause cause)
{
	struct cep_failure failure, found = {};
	u64 cursor = 0;

	while (!ib_cep_next_failure(lab.channel, true, &cursor, &failure))
		if (failure.cause == cause)
			found = failure;
	expect_equal(found.cause, cause);
	return found;
}

u32 lab_failures(void)
{
	struct cep_failure failure;
	u64 cursor = 0;
	u32 count = 0;

	while (!ib_cep_next_failure(lab.channel, true, &cursor, &failure))
		count++;
	return count;
}
