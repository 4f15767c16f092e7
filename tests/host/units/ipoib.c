// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* IP addresses on InfiniBand. */
#include "lab.h"
#include "protocol/ip.h"

#define PORT		7000
#define PARTITION	0x8001
#define HERE		shim_ipv4(0x0a000001)
#define THERE		shim_ipv4(0x0a000002)
#define IN_POD		shim_ipv6(0xfd00000000000000ULL, 1)
#define BESIDE_POD	shim_ipv6(0xfd00000000000000ULL, 2)

static struct net *pod, *far;
static struct net_device *netdevs[4];
static struct ib_cep_channel *pod_channel;

static struct net_device *add(struct net *net, struct shim_node *node, u16 pkey, struct in6_addr ip)
{
	struct net_device *netdev = shim_ipoib_create(net, &node->device->ports[0], pkey);

	shim_address_add(netdev, ip, ipv6_addr_v4mapped(&ip) ? 120 : 64);
	return netdev;
}

/* One interface exists before the module is loaded, and a child lies in a namespace of its own. */
static void open_ipoib(void)
{
	lab_prepare(CEP_LINK_INFINIBAND);
	lab.node.device->ports[0].pkeys[1] = PARTITION;
	lab.peer.device->ports[0].pkeys[1] = PARTITION;
	pod = shim_net_create(NULL);
	far = shim_net_create(NULL);
	netdevs[0] = add(&init_net, &lab.node, IB_DEFAULT_PKEY_FULL, HERE);
	lab_start();
	netdevs[1] = add(pod, &lab.node, PARTITION, IN_POD);
	netdevs[2] = add(far, &lab.peer, IB_DEFAULT_PKEY_FULL, THERE);
	netdevs[3] = add(far, &lab.peer, PARTITION, BESIDE_POD);
	pod_channel = ib_cep_channel_open(&(struct ib_cep_channel_attr){ .net = pod });
}

static void close_ipoib(void)
{
	ib_cep_channel_close(pod_channel);
	shim_netdev_destroy(netdevs[1]);
	lab_close();
	shim_netdev_destroy(netdevs[0]);
	shim_netdev_destroy(netdevs[2]);
	shim_netdev_destroy(netdevs[3]);
	put_net(pod);
	put_net(far);
}

static bool is(const struct cep_addr *addr, struct in6_addr ip)
{
	return addr->family == CEP_FAMILY_IP && !memcmp(addr->gid, &ip, sizeof(ip));
}

static void expect_connect(struct ib_cep_channel *channel, struct in6_addr from, struct in6_addr to,
			   u16 pkey)
{
	struct cep_resolve_param param = lab_toward_ip(to, PORT);
	struct ib_cep *cep = lab_create(channel);
	struct in6_addr source, destination;
	struct cep_event event = {};
	const struct cep_msg *req;

	expect_equal(ib_cep_resolve(cep, &param) ?: ib_cep_await(cep, CEP_EVENT_RESOLVED, &event), 0);
	expect(is(&event.local, from) && is(&event.remote, to) && event.remote.ip_port == PORT);
	expect(!memcmp(event.path.dgid, lab_path().dgid, 16) && event.path.dlid == lab_path().dlid);
	expect(!ib_cep_connect(cep, &(struct cep_conn_param){ .qpn = lab.next_qpn++ }, "hi", 3));
	shim_sleep(MS);

	req = &lab_last(CEP_MSG_REQ)->msg;
	cep_ip_header_addresses(req->data, source.s6_addr, destination.s6_addr);
	expect(ipv6_addr_equal(&source, &from) && ipv6_addr_equal(&destination, &to));
	expect(req->service_id == (CEP_IP_STREAM_SERVICES | PORT) && req->pkey == pkey);
	expect(!strcmp((const char *)req->data + CEP_IP_HEADER_SIZE, "hi"));
	lab_destroy(cep);
}

UNIT(ip_addresses_resolve_through_ipoib)
{
	struct cep_resolve_param param;

	open_ipoib();
	expect_connect(NULL, HERE, THERE, IB_DEFAULT_PKEY_FULL);
	expect_connect(pod_channel, IN_POD, BESIDE_POD, PARTITION);
	expect_equal(lab_resolve(lab_toward_ip(BESIDE_POD, PORT)).status, -ENETUNREACH);
	expect_equal(lab_resolve(lab_toward_ip(shim_ipv4(0x0a000009), PORT)).status, -EHOSTUNREACH);
	expect_equal(lab_resolve(lab_toward_ip(HERE, PORT)).path.dlid, lab_path().slid);

	param = lab_toward_ip(THERE, PORT);
	param.local = lab_toward_ip(HERE, 1234).remote;
	expect_equal(lab_resolve(param).local.ip_port, 1234);
	param.pkey = PARTITION;
	expect_equal(lab_resolve(param).status, -EADDRNOTAVAIL);
	param.local = lab_toward_ip(THERE, 0).remote;
	expect_equal(ib_cep_resolve(lab_create(NULL), &param), -EADDRNOTAVAIL);

	param = lab_toward_ip(THERE, PORT);
	param.local = (struct cep_addr){ .device = lab_path().device, .port = 2 };
	expect_equal(lab_resolve(param).status, -ENETUNREACH);
	close_ipoib();
}

UNIT(chosen_port_overrules_the_ipoib_route)
{
	struct cep_resolve_param param = lab_toward_ip(THERE, PORT);
	struct net_device *second;
	struct cep_event event;

	open_ipoib();
	second = shim_ipoib_create(&init_net, &lab.node.device->ports[1], IB_DEFAULT_PKEY_FULL);
	shim_address_add(second, shim_ipv4(0x0a000003), 120);
	param.local = (struct cep_addr){ .device = lab_path().device, .port = 2 };
	event = lab_resolve(param);
	expect(!event.status && event.path.port == 2 && is(&event.local, shim_ipv4(0x0a000003)));
	shim_netdev_destroy(second);
	close_ipoib();
}

static struct ib_cep *listen_at(struct ib_cep_channel *channel, struct in6_addr ip, int wanted)
{
	struct cep_listen_param param = { .local = lab_toward_ip(ip, PORT).remote };
	struct ib_cep *cep = lab_create(channel);

	expect_equal(ib_cep_listen(cep, &param), wanted);
	return cep;
}

/* Returns whether the request came to @channel. */
static bool request(struct ib_cep_channel *channel, struct in6_addr from, struct in6_addr to, u16 pkey)
{
	struct cep_msg req = peer_req(lab.next_qpn++);
	u8 header[CEP_IP_HEADER_SIZE];
	struct cep_event event;
	struct ib_cep *cep;

	cep_ip_header_write(header, from.s6_addr, to.s6_addr, 4321);
	req.service_id = CEP_IP_STREAM_SERVICES | PORT;
	req.pkey = pkey;
	req.data = header;
	req.data_len = sizeof(header);
	peer_send(req);
	cep = ib_cep_get_event(channel, NULL, &event);
	if (cep) {
		expect(is(&event.local, to) && is(&event.remote, from) && event.remote.ip_port == 4321);
		expect_equal(event.private_data_len, CEP_REQ_DATA_MAX - CEP_IP_HEADER_SIZE);
		ib_cep_destroy(cep);
	}
	return cep;
}

UNIT(request_belongs_to_its_interfaces_namespace)
{
	struct ib_cep *in_pod;

	open_ipoib();
	listen_at(NULL, IN_POD, -EADDRNOTAVAIL);
	listen_at(NULL, (struct in6_addr){}, 0);
	expect(request(lab.channel, THERE, HERE, IB_DEFAULT_PKEY_FULL));
	expect(!request(lab.channel, BESIDE_POD, IN_POD, PARTITION));
	expect(is((struct cep_addr[]){ lab_failure(CEP_CAUSE_NO_LISTENER).remote }, BESIDE_POD));

	in_pod = listen_at(pod_channel, IN_POD, 0);
	expect(request(pod_channel, BESIDE_POD, IN_POD, PARTITION));
	/* The header is only a claim, and cannot reach across a partition. */
	expect(!request(pod_channel, BESIDE_POD, IN_POD, IB_DEFAULT_PKEY_FULL));
	expect(!request(lab.channel, THERE, HERE, PARTITION));
	expect(!request(lab.channel, THERE, shim_ipv4(0), IB_DEFAULT_PKEY_FULL));
	expect_equal(lab_last(CEP_MSG_REJ)->msg.reason, CEP_REJ_NO_LISTENER);
	lab_destroy(in_pod);
	close_ipoib();
}

UNIT(bond_has_the_addresses_of_its_slaves)
{
	struct in6_addr bonded = shim_ipv4(0x0b000001);
	struct net_device *bond;

	open_ipoib();
	bond = shim_netdev_create(&init_net);
	bond->type = ARPHRD_INFINIBAND;
	shim_address_add(bond, bonded, 120);
	netdevs[0]->master = bond;
	listen_at(NULL, bonded, 0);
	expect(request(lab.channel, THERE, bonded, IB_DEFAULT_PKEY_FULL));
	netdevs[0]->master = NULL;
	shim_netdev_destroy(bond);
	close_ipoib();
}
