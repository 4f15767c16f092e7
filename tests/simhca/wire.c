// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Carries packets between guests, one in each Ethernet frame: to the far end of
 * a trunk, or from a static port to everyone. virtio-net passes frames above its MTU.
 */
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/netdevice.h>

#include "simhca.h"

#define RING_POLL_US	200

struct frame_head {
	u64 switch_port;	/* zero for a broadcast */
	struct simhca_headers hdr;
};

static void take_frames(struct work_struct *work);

static int wire_ifindex;
static struct sk_buff_head frames;
static DECLARE_WORK(frames_work, take_frames);

/* A link is lossless, so this waits for room instead of trusting a qdisc. */
static void transmit(struct sk_buff *skb)
{
	unsigned long limit = jiffies + HZ;

	while (netif_running(skb->dev) && netif_queue_stopped(skb->dev) &&
	       time_before(jiffies, limit))
		fsleep(RING_POLL_US);
	dev_direct_xmit(skb, 0);
}

void simhca_wire_send(const struct simhca_packet *packet, const struct simhca_trunk *trunk)
{
	struct frame_head head = { trunk ? trunk->switch_port : 0, packet->hdr };
	struct net_device *ndev;
	struct sk_buff *skb;

	ndev = dev_get_by_index(&init_net, READ_ONCE(wire_ifindex));
	if (!ndev)
		return;

	skb = alloc_skb(LL_RESERVED_SPACE(ndev) + sizeof(head) + head.hdr.length +
			ndev->needed_tailroom, GFP_NOIO);
	if (skb) {
		skb_reserve(skb, LL_RESERVED_SPACE(ndev));
		skb_reset_network_header(skb);
		skb_put_data(skb, &head, sizeof(head));
		skb_put_data(skb, packet->payload, head.hdr.length);
		skb->dev = ndev;
		skb->protocol = htons(ETH_P_802_EX1);
		dev_hard_header(skb, ndev, ETH_P_802_EX1, trunk ? trunk->mac : ndev->broadcast,
				NULL, skb->len);
		skb_reset_mac_header(skb);
		transmit(skb);
	}
	dev_put(ndev);
}

static void take_frame(const struct sk_buff *skb)
{
	struct simhca_packet *packet;
	struct simhca_port *port;
	struct frame_head head;

	if (skb_copy_bits(skb, 0, &head, sizeof(head)) || head.hdr.length > SIMHCA_MTU)
		return;
	packet = simhca_packet_alloc(head.hdr.length);
	if (packet && !skb_copy_bits(skb, sizeof(head), packet->payload, head.hdr.length)) {
		packet->hdr = head.hdr;
		mutex_lock(&simhca_lock);
		port = simhca_switch_port(head.switch_port);
		if (!head.switch_port)
			simhca_route(packet, SIMHCA_STAGE_ARRIVE);
		else if (port && port->trunk.switch_port)
			simhca_switch_receive(port, packet);
		mutex_unlock(&simhca_lock);
	}
	kfree(packet);
}

/* Those that come meanwhile have queued the work again. */
static void take_frames(struct work_struct *work)
{
	unsigned int count = skb_queue_len_lockless(&frames);
	struct sk_buff *skb;

	while (count-- && (skb = skb_dequeue(&frames))) {
		take_frame(skb);
		consume_skb(skb);
		cond_resched();
	}
}

static int wire_receive(struct sk_buff *skb, struct net_device *ndev,
			struct packet_type *type, struct net_device *orig)
{
	if (!net_eq(dev_net(ndev), &init_net) || ndev->ifindex != READ_ONCE(wire_ifindex) ||
	    skb->pkt_type == PACKET_OTHERHOST) {
		consume_skb(skb);
		return NET_RX_SUCCESS;
	}
	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NET_RX_DROP;
	skb_queue_tail(&frames, skb);
	queue_work(simhca_wq, &frames_work);
	return NET_RX_SUCCESS;
}

static struct packet_type wire_type = {
	.type = cpu_to_be16(ETH_P_802_EX1),
	.func = wire_receive,
};

int simhca_cmd_wire(struct args *args)
{
	const char *name = args_str(args, "netdev");
	struct net_device *ndev;

	if (args_end(args) || !name)
		return -EINVAL;
	ndev = dev_get_by_name(&init_net, name);
	if (!ndev)
		return -ENODEV;
	WRITE_ONCE(wire_ifindex, ndev->ifindex);
	dev_put(ndev);
	return 0;
}

void simhca_wire_init(void)
{
	skb_queue_head_init(&frames);
	dev_add_pack(&wire_type);
}

void simhca_wire_exit(void)
{
	WRITE_ONCE(wire_ifindex, 0);
	dev_remove_pack(&wire_type);
}
