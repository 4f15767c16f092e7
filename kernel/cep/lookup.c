// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/jhash.h>
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>

#include "account.h"
#include "compat.h"
#include "engine.h"
#include "lookup.h"
#include "object.h"
#include "port/ip_route.h"

#define LOOKUP_MS		1000
#define SA_ABSENT_MS		100	/* before asking again on a port with no known SA */

struct cep_lookup {
	struct cep_lookup_key key;
	struct ib_cep_channel *payer;
	struct hlist_node node;
	struct list_head waiters;
	struct delayed_work work;
	bool asked;
	bool silent;		/* nobody answered, so it is worth asking again */
	int status;
	struct cep_path path;
	struct rdma_dev_addr next_hop;
};

/* Guards the table, each look-up's waiters, and the count. */
static DEFINE_SPINLOCK(lookups_lock);
static DEFINE_HASHTABLE(lookups, 10);
static unsigned int nr_lookups;
static struct ib_sa_client sa_client;

static void finish(struct cep_lookup *lookup);

static void answered(struct cep_lookup *lookup, int status, unsigned int delay_ms)
{
	lookup->status = status;
	lookup->silent = status == -ECOMM;
	queue_delayed_work(cep_address_wq, &lookup->work, msecs_to_jiffies(delay_ms));
}

static void route_found(int status, struct sockaddr *source, struct rdma_dev_addr *next_hop,
			void *context)
{
	struct cep_lookup *lookup = context;

	if (!status)
		rdma_ip2gid(source, (union ib_gid *)lookup->path.sgid);
	lookup->status = status ? -EHOSTUNREACH : 0;
	lookup->silent = status == -ETIMEDOUT;
	finish(lookup);
}

static void ask_routing_table(struct cep_lookup *lookup)
{
	const struct cep_lookup_key *key = &lookup->key;
	struct cep_ip_source from = {
		.device = key->device,
		.port = key->port,
		.ifindex = key->ifindex,
	};
	struct sockaddr_in6 source, destination;
	union ib_gid gid;
	int err = 0;

	memcpy(from.gid, key->sgid, sizeof(from.gid));
	rcu_read_lock();
	if (!cep_gid_is_set(from.gid))
		err = cep_ip_choose_source(key->net, key->dgid, &from);
	rcu_read_unlock();
	if (err) {
		answered(lookup, err, 0);
		return;
	}

	memcpy(gid.raw, from.gid, sizeof(gid));
	rdma_gid2ip((struct sockaddr *)&source, &gid);
	memcpy(gid.raw, key->dgid, sizeof(gid));
	rdma_gid2ip((struct sockaddr *)&destination, &gid);
	lookup->next_hop.net = key->net;
	lookup->next_hop.bound_dev_if = from.ifindex;

	err = rdma_resolve_ip((struct sockaddr *)&source, (struct sockaddr *)&destination,
			      &lookup->next_hop, LOOKUP_MS, route_found, false, lookup);
	if (err)
		answered(lookup, err == -ENOMEM ? err : -ENETUNREACH, 0);
}

/* Returns the source GID's entry, or an error. */
static const struct ib_gid_attr *complete_roce_path(struct cep_lookup *lookup)
{
	const struct cep_lookup_key *key = &lookup->key;
	struct cep_path *path = &lookup->path;
	struct cep_gid_query query = {
		.gid = path->sgid,
		.net_cookie = key->net->net_cookie,
		.ifindex = lookup->next_hop.bound_dev_if,
	};
	const struct ib_gid_attr *attr;

	if (IS_ERR(cep_port_by_gid(key->device, key->port, key->net, &query, &attr)))
		return ERR_PTR(-ENODEV);
	memcpy(path->dgid, key->dgid, sizeof(path->dgid));
	memcpy(path->out_dmac, lookup->next_hop.dst_dev_addr, sizeof(path->out_dmac));
	path->hop_limit = lookup->next_hop.hoplimit;
	path->pkey = key->pkey;
	return attr;
}

static void path_found(int status, struct sa_path_rec *record, cep_path_count count, void *context)
{
	struct cep_lookup *lookup = context;

	if (!status) {
		ib_cep_path_from_rec(&lookup->path, record);
		lookup->path.device = lookup->key.device;
		lookup->path.port = lookup->key.port;
		if (lookup->key.global && !lookup->path.hop_limit)
			lookup->path.hop_limit = 1;
	}
	answered(lookup, !status ? 0 : status == -EINVAL ? -EHOSTUNREACH : -ECOMM, 0);
}

static ib_sa_comp_mask write_query(struct sa_path_rec *record, const struct cep_lookup_key *key)
{
	ib_sa_comp_mask mask = IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_NUMB_PATH |
			       IB_SA_PATH_REC_REVERSIBLE | IB_SA_PATH_REC_SERVICE_ID;

	memcpy(record->sgid.raw, key->sgid, sizeof(key->sgid));
	memcpy(record->dgid.raw, key->dgid, sizeof(key->dgid));
	sa_path_set_slid(record, key->slid);
	sa_path_set_dlid(record, key->dlid);
	record->service_id = cpu_to_be64(key->service_id);
	record->numb_path = 1;
	record->reversible = 1;
	/* Limited members cannot talk to each other, but may share some other partition. */
	if (key->pkey || be16_to_cpu(record->pkey) & CEP_PKEY_FULL_MEMBER)
		mask |= IB_SA_PATH_REC_PKEY;
	if (cep_gid_is_set(key->dgid))
		mask |= IB_SA_PATH_REC_DGID;
	if (key->slid)
		mask |= IB_SA_PATH_REC_SLID;
	if (key->dlid)
		mask |= IB_SA_PATH_REC_DLID;
	return mask;
}

static int query_sa(struct cep_lookup *lookup)
{
	const struct cep_lookup_key *key = &lookup->key;
	struct cep_port *port = xa_load(&cep_ports, cep_port_index(key->device, key->port));
	struct sa_path_rec record = {};
	struct ib_sa_query *query;
	u16 pkey = key->pkey, index;
	int id;

	if (!port || !cep_port_usable(port, key->net, 0, 0))
		return -ENODEV;
	if (!READ_ONCE(port->attr.active))
		return -ENETDOWN;
	if (pkey ? ib_find_cached_pkey(port->device, port->num, pkey, &index) :
		   ib_get_cached_pkey(port->device, port->num, 0, &pkey))
		return -EADDRNOTAVAIL;

	record.rec_type = port->opa ? SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB;
	record.pkey = cpu_to_be16(pkey);
	id = ib_sa_path_rec_get(&sa_client, port->device, port->num, &record,
				write_query(&record, key), LOOKUP_MS, GFP_ATOMIC, path_found,
				lookup, &query);
	return id >= 0 ? 0 : id == -ENOMEM ? id : -ECOMM;
}

static void ask_sa(struct cep_lookup *lookup)
{
	int err;

	rcu_read_lock();
	err = query_sa(lookup);
	rcu_read_unlock();
	if (err)
		answered(lookup, err, err == -ECOMM ? SA_ABSENT_MS : 0);
}

static u8 default_traffic_class(struct ib_cep_channel *channel, const struct ib_gid_attr *attr)
{
	return xa_to_value(xa_load(&channel->traffic_classes,
				   cep_port_index(ib_cep_device_id(attr->device), attr->port_num)));
}

static int bind_waiter(struct cep *cep, const struct cep_lookup *lookup,
		       const struct ib_gid_attr *attr)
{
	const struct cep_lookup_key *key = &lookup->key;
	struct cep_path path = lookup->path;
	struct cep_binding binding = {};
	struct mem_cgroup *previous;
	int err;

	if (key->fixed_traffic_class)
		path.traffic_class = key->traffic_class;
	else if (attr)
		path.traffic_class = default_traffic_class(cep->channel, attr);
	if (key->fixed_sl)
		path.sl = key->sl;
	else if (attr)
		path.sl = cep_ip_service_level(rcu_dereference(attr->ndev), path.traffic_class);
	/* It becomes the UDP source port, which spreads connections over the fabric. */
	if (attr && attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP)
		path.flow_label = get_random_u32() % CEP_FLOW_LABEL_MAX + 1;

	previous = set_active_memcg(cep->channel->memcg);
	err = cep_bind_path(&binding, key->net, &path, attr, true);
	set_active_memcg(previous);
	if (!err)
		cep_adopt_path(cep, &binding);
	return err;
}

static void tell_waiter(struct cep *cep, struct cep_lookup *lookup, const struct ib_gid_attr *attr)
{
	struct cep_transition trans = { .step.input = CEP_IN_PATH };
	int err = lookup->status;

	if (cep->conn.state != CEP_STATE_RESOLVING || cep->held.lookup != lookup)
		return;
	if (lookup->silent && !cep_lookup_join(cep, &lookup->key, NULL))
		return;
	trans.step.arg.value = -(err ?: bind_waiter(cep, lookup, attr));
	cep_run(cep, &trans);
}

static struct cep *next_waiter(struct cep_lookup *lookup)
{
	struct cep *cep;

	spin_lock_irq(&lookups_lock);
	hash_del(&lookup->node);
	cep = list_first_entry_or_null(&lookup->waiters, struct cep, held.node);
	if (cep)
		list_del_init(&cep_get(cep)->held.node);
	spin_unlock_irq(&lookups_lock);
	return cep;
}

static void finish(struct cep_lookup *lookup)
{
	struct cep *cep;

	while ((cep = next_waiter(lookup))) {
		const struct ib_gid_attr *attr = NULL;

		/* The GID entry is found afresh, since the device may go between waiters. */
		rcu_read_lock();
		if (!lookup->status && lookup->key.roce) {
			attr = complete_roce_path(lookup);
			lookup->status = PTR_ERR_OR_ZERO(attr);
		}
		spin_lock_irq(&cep->lock);
		tell_waiter(cep, lookup, lookup->status ? NULL : attr);
		spin_unlock_irq(&cep->lock);
		if (!IS_ERR_OR_NULL(attr))
			rdma_put_gid_attr(attr);
		rcu_read_unlock();
		cep_put(cep);
		cond_resched();
	}
	put_net(lookup->key.net);
	cep_channel_uncharge_lookup(lookup->payer);
	kfree(lookup);

	spin_lock_irq(&lookups_lock);
	nr_lookups--;
	spin_unlock_irq(&lookups_lock);
	/* Orders the count's change before the test for a waiter. */
	smp_mb();
	wake_up_var(&nr_lookups);
}

/* May sleep, but waits for no answer. */
void cep_lookup_ask(struct cep_lookup *lookup)
{
	unsigned int noio = memalloc_noio_save();

	lookup->asked = true;
	if (lookup->key.roce)
		ask_routing_table(lookup);
	else
		ask_sa(lookup);
	memalloc_noio_restore(noio);
}

static void lookup_work(struct work_struct *work)
{
	struct cep_lookup *lookup = container_of(to_delayed_work(work), struct cep_lookup, work);

	if (lookup->asked)
		finish(lookup);
	else
		cep_lookup_ask(lookup);
}

static struct cep_lookup *lookup_create(const struct cep *cep, const struct cep_lookup_key *key,
					u32 hash)
{
	struct cep_lookup *lookup;

	if (!cep_channel_charge_lookup(cep->channel))
		return ERR_PTR(-ENOBUFS);
	lookup = cep_alloc_atomic(cep->channel, sizeof(*lookup));
	if (!lookup) {
		cep_channel_uncharge_lookup(cep->channel);
		return ERR_PTR(-ENOMEM);
	}
	*lookup = (struct cep_lookup){ .key = *key, .payer = cep->channel };
	get_net(key->net);
	INIT_LIST_HEAD(&lookup->waiters);
	INIT_DELAYED_WORK(&lookup->work, lookup_work);
	hash_add(lookups, &lookup->node, hash);
	nr_lookups++;
	return lookup;
}

/* The CEP is locked. A new look-up is left in *@fresh for cep_lookup_ask(), or else to a worker. */
int cep_lookup_join(struct cep *cep, const struct cep_lookup_key *key, struct cep_lookup **fresh)
{
	u32 hash = jhash2((const u32 *)key, sizeof(*key) / sizeof(u32), cep_hash_seed);
	struct cep_lookup *lookup;

	spin_lock(&lookups_lock);
	hash_for_each_possible(lookups, lookup, node, hash)
		if (!memcmp(&lookup->key, key, sizeof(*key)))
			break;
	if (!lookup) {
		lookup = lookup_create(cep, key, hash);
		if (!IS_ERR(lookup) && fresh)
			*fresh = lookup;
		else if (!IS_ERR(lookup))
			queue_delayed_work(cep_address_wq, &lookup->work, 0);
	}
	if (!IS_ERR(lookup)) {
		list_add_tail(&cep->held.node, &lookup->waiters);
		cep->held.lookup = lookup;
	}
	spin_unlock(&lookups_lock);
	return PTR_ERR_OR_ZERO(lookup);
}

void cep_lookup_leave(struct cep *cep)
{
	spin_lock(&lookups_lock);
	list_del_init(&cep->held.node);
	spin_unlock(&lookups_lock);
	cep->held.lookup = NULL;
}

/* Zero while the routing table may still choose any. */
u32 cep_lookup_device(const struct cep_lookup *lookup)
{
	return lookup->key.device;
}

void cep_lookup_init(void)
{
	ib_sa_register_client(&sa_client);
}

void cep_lookup_exit(void)
{
	wait_var_event(&nr_lookups, !READ_ONCE(nr_lookups));
	ib_sa_unregister_client(&sa_client);
}
