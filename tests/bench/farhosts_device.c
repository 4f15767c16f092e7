// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The network device far0, to put under soft-RoCE. It answers ARP for every address, and
 * carries MADs to and from the far hosts' CMs. Nothing that it is given leaves the kernel.
 */
#include <linux/crc32.h>
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <net/arp.h>
#include <net/ip.h>
#include <rdma/ib_pack.h>

#include "farhosts.h"

#define ARP_DELAY_US	500
#define LRH_BYTES	8

static uint loss_percent;
module_param(loss_percent, uint, 0644);
MODULE_PARM_DESC(loss_percent, "the share of MADs that is lost, each way");

struct roce_packet {
	struct iphdr ip;
	struct udphdr udp;
	u8 opcode;
	u8 flags;
	__be16 pkey;
	__be32 dest_qp;		/* below a reserved byte */
	__be32 psn;
	__be32 qkey;
	__be32 source_qp;
	struct ib_mad mad;
	__le32 icrc;
};

#define PACKET_BYTES	offsetofend(struct roce_packet, icrc)

struct arp_addresses {
	u8 sender_mac[ETH_ALEN];
	__be32 sender;
	u8 target_mac[ETH_ALEN];
	__be32 target;
} __packed;

const u8 farhosts_mac[ETH_ALEN] __aligned(2) = { 0x02, 0, 0, 0, 0, 0xfa };
EXPORT_SYMBOL_GPL(farhosts_mac);

static struct net_device *netdev;
static u32 icrc_seed;
/* Seeded alike for each contender. Like the counts, it is exact only on one CPU. */
static struct rnd_state dice;
static unsigned int messages, arp_requests, lost;

/* Each has the time at which it is due in its tstamp. */
static struct sk_buff_head arp_replies;

static bool is_lost(void)
{
	if (!loss_percent || prandom_u32_state(&dice) % 100 >= loss_percent)
		return false;
	lost++;
	return true;
}

/* The ICRC is taken with ones in the fields that switches may change. */
static void seal(struct roce_packet *packet, __be32 from, __be32 to)
{
	packet->ip = (struct iphdr){
		.version = IPVERSION,
		.ihl = sizeof(packet->ip) / 4,
		.tos = U8_MAX,
		.tot_len = cpu_to_be16(PACKET_BYTES),
		.frag_off = cpu_to_be16(IP_DF),
		.ttl = U8_MAX,
		.protocol = IPPROTO_UDP,
		.check = CSUM_MANGLED_0,
		.saddr = from,
		.daddr = to,
	};
	packet->udp = (struct udphdr){
		.source = cpu_to_be16(IB_ROCE_UDP_ENCAP_VALID_PORT_MIN),
		.dest = cpu_to_be16(ROCE_V2_UDP_DPORT),
		.len = cpu_to_be16(PACKET_BYTES - sizeof(packet->ip)),
		.check = CSUM_MANGLED_0,
	};
	packet->opcode = IB_OPCODE_UD_SEND_ONLY;
	packet->flags = 0;
	packet->pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	packet->dest_qp = cpu_to_be32(~IB_MULTICAST_QPN | 1);
	packet->psn = 0;
	packet->qkey = cpu_to_be32(IB_QP1_QKEY);
	packet->source_qp = cpu_to_be32(1);
	packet->icrc = cpu_to_le32(~crc32_le(icrc_seed, (u8 *)packet,
					     offsetof(struct roce_packet, icrc)));

	packet->ip.tos = 0;
	packet->ip.ttl = IPDEFTTL;
	ip_send_check(&packet->ip);
	packet->udp.check = 0;
	packet->dest_qp = cpu_to_be32(1);
}

void farhosts_send(u32 host, __be32 to, const void *mad)
{
	struct sk_buff *skb = is_lost() ? NULL : netdev_alloc_skb(netdev, ETH_HLEN + PACKET_BYTES);
	struct roce_packet *packet;
	struct ethhdr *frame;

	if (!skb)
		return;
	frame = skb_put(skb, ETH_HLEN);
	ether_addr_copy(frame->h_dest, netdev->dev_addr);
	ether_addr_copy(frame->h_source, farhosts_mac);
	frame->h_proto = cpu_to_be16(ETH_P_IP);
	packet = skb_put(skb, PACKET_BYTES);
	memcpy(&packet->mad, mad, sizeof(packet->mad));
	seal(packet, farhosts_address(host), to);
	skb->protocol = eth_type_trans(skb, netdev);
	netif_rx(skb);
}

static void take_roce(const struct roce_packet *packet)
{
	u32 host = farhosts_number(packet->ip.daddr);

	if (packet->udp.dest != cpu_to_be16(ROCE_V2_UDP_DPORT) || host >= FARHOSTS_MAX)
		return;
	messages++;
	if (!is_lost())
		farhosts_receive(host, packet->ip.saddr, &packet->mad);
}

static void send_arp_replies(struct work_struct *work)
{
	struct sk_buff *reply;

	while ((reply = skb_dequeue(&arp_replies))) {
		s64 early_us = ktime_us_delta(reply->tstamp, ktime_get());

		if (early_us > 0)
			usleep_range(early_us, early_us);
		reply->tstamp = 0;
		netif_rx(reply);
	}
}

static DECLARE_WORK(arp_work, send_arp_replies);

static void take_arp(const struct arphdr *header)
{
	const struct arp_addresses *asked = (const void *)(header + 1);
	struct sk_buff *reply;

	if (header->ar_op != cpu_to_be16(ARPOP_REQUEST))
		return;
	arp_requests++;
	reply = arp_create(ARPOP_REPLY, ETH_P_ARP, asked->sender, netdev, asked->target,
			   netdev->dev_addr, farhosts_mac, netdev->dev_addr);
	if (!reply)
		return;
	reply->protocol = eth_type_trans(reply, netdev);
	reply->tstamp = ktime_add_us(ktime_get(), ARP_DELAY_US);
	skb_queue_tail(&arp_replies, reply);
	queue_work(system_highpri_wq, &arp_work);
}

static netdev_tx_t transmit(struct sk_buff *skb, struct net_device *unused)
{
	const void *payload = skb->data + ETH_HLEN;

	if (skb->protocol == cpu_to_be16(ETH_P_IP) && skb->len == ETH_HLEN + PACKET_BYTES)
		take_roce(payload);
	else if (skb->protocol == cpu_to_be16(ETH_P_ARP))
		take_arp(payload);
	consume_skb(skb);
	return NETDEV_TX_OK;
}

/* Empties far0's part of the neighbour table, and then enters these hosts for good. */
int farhosts_set_neighbours(u32 first_host, u32 count)
{
	int err = 0;

	neigh_ifdown(&arp_tbl, netdev);
	while (count-- && !err) {
		__be32 address = farhosts_address(first_host + count);
		struct neighbour *neighbour = neigh_create(&arp_tbl, &address, netdev);

		if (IS_ERR(neighbour))
			return PTR_ERR(neighbour);
		err = neigh_update(neighbour, farhosts_mac, NUD_PERMANENT,
				   NEIGH_UPDATE_F_OVERRIDE | NEIGH_UPDATE_F_ADMIN, 0);
		neigh_release(neighbour);
		cond_resched();
	}
	prandom_seed_state(&dice, 1);
	return err;
}
EXPORT_SYMBOL_GPL(farhosts_set_neighbours);

static int get_counts(char *text, const struct kernel_param *param)
{
	return sysfs_emit(text, "{\"messages\":%u,\"arp_requests\":%u,\"lost\":%u}\n", messages,
			  arp_requests, lost);
}
module_param_call(counts, NULL, get_counts, NULL, 0400);
MODULE_PARM_DESC(counts, "what has been sent to the far hosts, and what was lost either way");

static const struct net_device_ops operations = { .ndo_start_xmit = transmit };

static void set_up(struct net_device *new)
{
	ether_setup(new);
	eth_hw_addr_random(new);
	new->netdev_ops = &operations;
	new->priv_flags |= IFF_NO_QUEUE;
}

static int __init farhosts_init(void)
{
	u8 masked_lrh[LRH_BYTES];
	int err;

	memset(masked_lrh, U8_MAX, sizeof(masked_lrh));
	icrc_seed = crc32_le(U32_MAX, masked_lrh, sizeof(masked_lrh));
	skb_queue_head_init(&arp_replies);
	netdev = alloc_netdev(0, "far0", NET_NAME_PREDICTABLE, set_up);
	if (!netdev)
		return -ENOMEM;
	err = register_netdev(netdev);
	if (err)
		free_netdev(netdev);
	return err;
}
module_init(farhosts_init);

static void __exit farhosts_exit(void)
{
	unregister_netdev(netdev);
	flush_work(&arp_work);
	free_netdev(netdev);
}
module_exit(farhosts_exit);

MODULE_DESCRIPTION("Connection benchmark: mocked far hosts");
MODULE_LICENSE("Dual BSD/GPL");
