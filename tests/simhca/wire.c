// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Carries packets between guests, in broadcast Ethernet frames. Each guest
 * keeps those that are for one of its LIDs.
 */
#include <linux/etherdevice.h>
#include <linux/netdevice.h>

#include "simhca.h"

static int wire_ifindex;

void simhca_wire_send(const struct simhca_packet *packet)
{
	struct net_device *ndev;
	struct sk_buff *skb;

	ndev = dev_get_by_index(&init_net, READ_ONCE(wire_ifindex));
	if (!ndev)
		return;

	skb = alloc_skb(LL_RESERVED_SPACE(ndev) + sizeof(*packet) +
			ndev->needed_tailroom, GFP_NOIO);
	if (skb) {
		skb_reserve(skb, LL_RESERVED_SPACE(ndev));
		skb_reset_network_header(skb);
		skb_put_data(skb, packet, sizeof(*packet));
		skb->dev = ndev;
		skb->protocol = htons(ETH_P_802_EX1);
		dev_hard_header(skb, ndev, ETH_P_802_EX1, ndev->broadcast, NULL,
				skb->len);
		dev_queue_xmit(skb);
	}
	dev_put(ndev);
}

static int wire_receive(struct sk_buff *skb, struct net_device *ndev,
			struct packet_type *type, struct net_device *orig)
{
	struct simhca_packet packet;

	if (net_eq(dev_net(ndev), &init_net) &&
	    ndev->ifindex == READ_ONCE(wire_ifindex) &&
	    !skb_copy_bits(skb, 0, &packet, sizeof(packet)))
		simhca_fabric_enqueue(&packet, NULL);
	consume_skb(skb);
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
	dev_add_pack(&wire_type);
}

void simhca_wire_exit(void)
{
	WRITE_ONCE(wire_ifindex, 0);
	dev_remove_pack(&wire_type);
}
