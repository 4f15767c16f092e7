// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* rdma_resolve_ip(): as in ib_core, callbacks run one at a time, and a neighbour's answer retries. */
#include "internal.h"

#define HOP_LIMIT	64

struct request {
	struct delayed_work work;
	struct list_head node;
	struct in6_addr source __aligned(8), destination __aligned(8);
	struct rdma_dev_addr *addr;
	void (*callback)(int status, struct sockaddr *source, struct rdma_dev_addr *addr,
			 void *context);
	void *context;
	unsigned long deadline;
	int status;
	bool by_gid;
};

static struct workqueue_struct *addr_wq;
static DEFINE_SPINLOCK(waiting_lock);	/* guards the list, and the queueing of its work */
static LIST_HEAD(waiting);

static int find_next_hop(struct request *request)
{
	struct shim_next_hop hop = { .source = request->source };
	struct rdma_dev_addr *addr = request->addr;
	int err = shim_route_lookup(addr->net, &request->destination, addr->bound_dev_if, &hop);
	bool local = !err && hop.netdev->flags & IFF_LOOPBACK;

	if (err)
		return err;
	if (local)
		hop.netdev = shim_address_owner(addr->net, &request->destination);
	request->source = hop.source;
	addr->hoplimit = HOP_LIMIT;
	addr->dev_type = hop.netdev->type;
	addr->bound_dev_if = hop.netdev->ifindex;
	addr->network = !hop.routed ? RDMA_NETWORK_IB :
			ipv6_addr_v4mapped(&hop.ip) ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	ether_addr_copy(addr->src_dev_addr, hop.netdev->dev_addr);
	if (!local)
		return shim_neighbour_resolve(hop.netdev, &hop.ip, addr->dst_dev_addr) ? 0 : -ENODATA;
	ether_addr_copy(addr->dst_dev_addr, addr->src_dev_addr);
	return 0;
}

static int resolve(struct request *request)
{
	struct rdma_dev_addr *addr = request->addr;
	int err;

	if (!request->by_gid)
		return find_next_hop(request);
	if (!addr->sgid_attr->ndev)
		return -EINVAL;
	addr->net = dev_net(addr->sgid_attr->ndev);
	addr->bound_dev_if = addr->sgid_attr->ndev->ifindex;
	err = find_next_hop(request);
	addr->net = &init_net;
	addr->bound_dev_if = 0;
	return err;
}

static void wait_for_neighbour(struct request *request)
{
	spin_lock(&waiting_lock);
	list_move_tail(&request->node, &waiting);
	queue_delayed_work(addr_wq, &request->work, max_t(long, request->deadline - jiffies, 0));
	spin_unlock(&waiting_lock);
}

static void process(struct work_struct *work)
{
	struct request *request = container_of(work, struct request, work.work);
	struct sockaddr_in6 source;

	if (request->status == -ENODATA) {
		request->status = resolve(request);
		if (request->status && time_after_eq(jiffies, request->deadline))
			request->status = -ETIMEDOUT;
	}
	if (request->status == -ENODATA) {
		wait_for_neighbour(request);
		return;
	}
	spin_lock(&waiting_lock);
	list_del(&request->node);
	cancel_delayed_work(&request->work);
	spin_unlock(&waiting_lock);
	rdma_gid2ip((struct sockaddr *)&source, (union ib_gid *)&request->source.s6_addr);
	request->callback(request->status, (struct sockaddr *)&source, request->addr,
			  request->context);
	kfree(request);
}

int rdma_resolve_ip(struct sockaddr *source, const struct sockaddr *destination,
		    struct rdma_dev_addr *addr, unsigned long timeout_ms,
		    void (*callback)(int status, struct sockaddr *source,
				     struct rdma_dev_addr *addr, void *context),
		    bool by_gid, void *context)
{
	struct request *request = kzalloc(sizeof(*request), GFP_KERNEL);
	int err;

	if (!request)
		return -ENOMEM;
	*request = (struct request){ .addr = addr, .callback = callback, .context = context };
	request->by_gid = by_gid;
	request->deadline = jiffies + msecs_to_jiffies(timeout_ms);
	INIT_LIST_HEAD(&request->node);
	INIT_DELAYED_WORK(&request->work, process);
	if (source)
		rdma_ip2gid(source, (union ib_gid *)&request->source);
	rdma_ip2gid((struct sockaddr *)destination, (union ib_gid *)&request->destination);

	err = source && source->sa_family != destination->sa_family ? -EINVAL : resolve(request);
	request->status = err;
	if (err == -ENODATA) {
		wait_for_neighbour(request);
		return 0;
	}
	if (err)
		kfree(request);
	else
		queue_delayed_work(addr_wq, &request->work, 0);
	return err;
}

void shim_addr_retry(void)
{
	struct request *request;

	spin_lock(&waiting_lock);
	list_for_each_entry(request, &waiting, node)
		mod_delayed_work(addr_wq, &request->work, 0);
	spin_unlock(&waiting_lock);
}

void shim_addr_init(void)
{
	addr_wq = alloc_ordered_workqueue("ib_addr", 0);
}

void shim_addr_exit(void)
{
	WARN_ON(!list_empty(&waiting));
	destroy_workqueue(addr_wq);
}
