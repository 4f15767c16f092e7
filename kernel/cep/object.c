// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/sched/mm.h>

#include "account.h"
#include "object.h"
#include "protocol/ip.h"

static struct kmem_cache *cep_cache;

int cep_objects_init(void)
{
	cep_cache = kmem_cache_create("ib_cep", sizeof(struct cep), 0, 0, NULL);
	return cep_cache ? 0 : -ENOMEM;
}

void cep_objects_exit(void)
{
	kmem_cache_destroy(cep_cache);
}

/* A user's memory is charged, and so cannot come from the reserves. */
static gfp_t atomic_flags(const struct ib_cep_channel *channel)
{
	return (channel->account ? GFP_NOWAIT | __GFP_ACCOUNT : GFP_ATOMIC) | __GFP_NOWARN;
}

/* Memory that a peer's message makes a channel hold. */
void *cep_alloc_atomic(const struct ib_cep_channel *channel, size_t size)
{
	struct mem_cgroup *previous = set_active_memcg(channel->memcg);
	void *memory = kmalloc(size, atomic_flags(channel));

	set_active_memcg(previous);
	return memory;
}

/* For calls. @data goes after @room bytes that the caller fills. */
struct cep_bytes *cep_bytes_alloc(const struct cep *cep, size_t room, const void *data, size_t len)
{
	struct cep_bytes *copy = kmalloc(struct_size(copy, bytes, room + len), cep_call_gfp(cep));

	if (!copy)
		return NULL;
	copy->len = room + len;
	if (len)
		memcpy(copy->bytes + room, data, len);
	return copy;
}

struct cep_ip_ends *cep_ip_ends_copy(const struct cep *cep, const struct cep_ip_ends *ip)
{
	struct cep_ip_ends *copy = cep_alloc_atomic(cep->channel, sizeof(*copy));

	if (copy)
		*copy = *ip;
	return copy;
}

/* Only zeroed memory, for which the channel has been charged. */
struct cep *cep_alloc(struct ib_cep_channel *channel, bool atomic)
{
	gfp_t gfp = atomic ? atomic_flags(channel) : channel->account ? GFP_KERNEL_ACCOUNT :
		    channel->flags & IB_CEP_CHANNEL_RECLAIM ? GFP_NOIO : GFP_KERNEL;
	struct mem_cgroup *previous = set_active_memcg(channel->memcg);
	struct cep *cep = kmem_cache_zalloc(cep_cache, gfp);

	set_active_memcg(previous);
	return cep;
}

void cep_free(struct cep *cep)
{
	if (cep->addr.left_dest)
		cep_dest_drop(cep->addr.dest);
	else
		cep_dest_put(cep->addr.dest);
	cep_dest_put(cep->addr.alternate_dest);
	kfree(cep->conn.alternate);
	kfree(cep->addr.ip);
	cep_owner_put(cep->owner);
	kfree(cep->tx.data);
	kfree(cep->discriminator);
	cep_channel_uncharge(cep->channel);
	kmem_cache_free(cep_cache, cep);
}

/* Takes the binding's destination, and leaves the old one there for the caller to put. */
void cep_bind(struct cep *cep, struct cep_binding *binding)
{
	binding->dest = xchg(&cep->addr.dest, binding->dest);
	cep->addr.pkey_index = binding->pkey_index;
	cep->addr.remote_cm_qpn = CEP_CM_QPN;
	cep->addr.outbound_lid = 0;
	cep->addr.heard_on_alternate = false;
}

/* Few connections have one. The room stays until the CEP is freed. */
int cep_reserve_alternate(struct cep *cep)
{
	if (!cep->conn.alternate)
		WRITE_ONCE(cep->conn.alternate,
			   cep_alloc_atomic(cep->channel, sizeof(*cep->conn.alternate)));
	return cep->conn.alternate ? 0 : -ENOMEM;
}

void cep_bind_as_alternate(struct cep *cep, struct cep_binding *binding)
{
	binding->dest = xchg(&cep->addr.alternate_dest, binding->dest);
	cep->addr.alternate_pkey_index = binding->pkey_index;
	cep->addr.reloading = cep->conn.state == CEP_STATE_LAP_SENT ||
			 cep->conn.state == CEP_STATE_LAP_RCVD;
	cep->addr.heard_on_alternate = false;
}

/* As cep_bind(), for the path that a locked CEP will connect by. */
void cep_adopt_path(struct cep *cep, struct cep_binding *binding)
{
	struct cep_conn *conn = &cep->conn;

	conn->terms = (struct cep_terms){};
	conn->path = binding->route;
	conn->pkey = binding->pkey;
	conn->path_mtu = binding->mtu;
	conn->inbound_lid = 0;
	conn->has_alternate = false;
	cep->addr.has_path = true;
	if (cep->addr.ip)
		kfree(xchg(&cep->addr.ip, NULL));
	cep_bind(cep, binding);
}

/* Whether the kernel writes and strips the IP header of this CEP's requests. */
bool cep_uses_ip(const struct cep *cep)
{
	return !cep_obeys(&cep->conn, UNCHECKED) && cep_service_is_ip(cep->conn.service_id);
}
