// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The address vector. What the ranks of a node have in common is stored once, as
 * a node; a rank costs a 16-byte entry and at most 4 bytes of hash bucket.
 */
#include <limits.h>
#include <pthread.h>

#include "addr/av.h"
#include "base/abi.h"
#include "base/table.h"

#define NODE_BITS 24
#define RX_CONTEXT_BITS_MAX 16
/* A map's handle is this bit, the entry's generation and its index. */
#define MAP_MARK (1ULL << 40)

struct node_key {
	union ibv_gid gid;
	uint64_t job_key;
	uint64_t lid;		/* wide, to leave no padding */
};

struct node {
	uint32_t next;
	uint32_t entries;
	struct node_key key;
};

struct entry {
	uint32_t next;
	uint32_t endpoint;	/* with @node, the key */
	uint32_t node : NODE_BITS;
	uint32_t name_type : 8;
	uint16_t key_offset;
	uint8_t rx_contexts;
	uint8_t generation;
};

struct cep_job_av {
	pthread_rwlock_t lock;	/* guards all that changes; taken last of all locks */
	struct cep_job_av_attr attr;
	unsigned int holders;
	struct table nodes;
	struct table entries;
};

int cep_job_av_open(const struct cep_job_av_attr *attr, struct cep_job_av **av)
{
	struct cep_job_av_attr wanted = {};
	struct cep_job_av *new;
	int err = attr ? copy_in(&wanted, attr) : 0;

	if (err)
		return err;
	if (wanted.type > CEP_JOB_AV_MAP)
		return fail(-EINVAL, "unknown address vector type %u", wanted.type);
	if (wanted.rx_context_bits > RX_CONTEXT_BITS_MAX)
		return fail(-EINVAL, "rx_context_bits is above %d", RX_CONTEXT_BITS_MAX);
	new = calloc(1, sizeof(*new));
	if (!new)
		return no_memory();
	pthread_rwlock_init(&new->lock, NULL);
	new->attr = wanted;
	new->nodes = TABLE_OF(struct node, key, 1U << NODE_BITS);
	new->entries = (struct table){
		.item_size = sizeof(struct entry), .limit = INT_MAX, .expected = wanted.count,
		.key_offset = offsetof(struct entry, endpoint),
		.key_size = sizeof(uint32_t) + NODE_BITS / CHAR_BIT,
	};
	*av = new;
	return 0;
}

static unsigned int add_holders(struct cep_job_av *av, int change)
{
	unsigned int holders;

	pthread_rwlock_wrlock(&av->lock);
	av->holders += change;
	holders = av->holders;
	pthread_rwlock_unlock(&av->lock);
	return holders;
}

void av_hold(struct cep_job_av *av)
{
	add_holders(av, 1);
}

void av_release(struct cep_job_av *av)
{
	add_holders(av, -1);
}

int cep_job_av_close(struct cep_job_av *av)
{
	if (add_holders(av, 0))
		return fail(-EBUSY, "a job is still bound to the address vector");
	table_free(&av->entries);
	table_free(&av->nodes);
	pthread_rwlock_destroy(&av->lock);
	free(av);
	return 0;
}

static uint64_t handle_of(struct cep_job_av *av, uint32_t index)
{
	const struct entry *entry = table_item(&av->entries, index);

	if (av->attr.type == CEP_JOB_AV_TABLE)
		return index;
	return MAP_MARK | (uint64_t)entry->generation << 32 | index;
}

static uint64_t without_rx_context(struct cep_job_av *av, uint64_t handle)
{
	return handle & (UINT64_MAX >> av->attr.rx_context_bits);
}

static struct entry *entry_of(struct cep_job_av *av, uint64_t handle)
{
	uint32_t index = handle;

	if (!table_has(&av->entries, index) ||
	    handle_of(av, index) != without_rx_context(av, handle))
		return NULL;
	return table_item(&av->entries, index);
}

static struct node node_for(const struct cep_job_addr *addr)
{
	return (struct node){ .key = { addr->gid, addr->job_key, addr->lid } };
}

static void put_node(struct cep_job_av *av, uint32_t index)
{
	struct node *node = table_item(&av->nodes, index);

	if (!--node->entries)
		table_remove(&av->nodes, index);
}

static int insert_one(struct cep_job_av *av, const struct cep_job_addr *address,
		      uint64_t *handle)
{
	struct cep_job_addr addr;
	struct entry entry = {};
	struct node node;
	int index;

	if (copy_in(&addr, address) || addr.reserved ||
	    !(addr.lid || addr.gid.global.subnet_prefix || addr.gid.global.interface_id))
		return -EINVAL;
	node = node_for(&addr);
	index = table_find(&av->nodes, &node);
	if (index < 0)
		index = table_add(&av->nodes, &node);
	if (index < 0)
		return index;
	((struct node *)table_item(&av->nodes, index))->entries++;

	entry.node = index;
	entry.endpoint = addr.endpoint;
	entry.name_type = addr.name_type;
	entry.key_offset = addr.key_offset;
	entry.rx_contexts = addr.rx_contexts;
	index = table_find(&av->entries, &entry) < 0 ? table_reserve(&av->entries) : -EEXIST;
	if (index < 0) {
		put_node(av, entry.node);
		return index;
	}
	entry.generation = ((struct entry *)table_item(&av->entries, index))->generation + 1;
	*handle = handle_of(av, table_add(&av->entries, &entry));
	return 0;
}

int cep_job_av_insert(struct cep_job_av *av, const struct cep_job_addr *addrs,
		      size_t count, uint64_t *handles, int *errors)
{
	const char *next = (const char *)addrs;
	struct cep_job_addr first;
	int inserted = 0;

	if (!count)
		return 0;
	if (count > INT_MAX)
		return fail(-EINVAL, "too many addresses in one call");
	if (!handles && av->attr.type == CEP_JOB_AV_MAP)
		return fail(-EINVAL, "a map needs room for the handles");
	if (copy_in(&first, addrs) == -EINVAL)
		return -EINVAL;

	pthread_rwlock_wrlock(&av->lock);
	for (size_t i = 0; i < count; i++, next += addrs->size) {
		const struct cep_job_addr *addr = (const void *)next;
		uint64_t handle = CEP_JOB_AV_NONE;
		int err = addr->size == addrs->size ? insert_one(av, addr, &handle) : -EINVAL;

		inserted += !err;
		if (handles)
			handles[i] = handle;
		if (errors)
			errors[i] = err;
	}
	pthread_rwlock_unlock(&av->lock);
	return inserted;
}

static int no_such_handle(uint64_t handle)
{
	return fail(-ENOENT, "handle %#llx is not in use", (unsigned long long)handle);
}

int cep_job_av_remove(struct cep_job_av *av, const uint64_t *handles, size_t count)
{
	int err = 0;

	pthread_rwlock_wrlock(&av->lock);
	for (size_t i = 0; i < count && !err; i++)
		if (!entry_of(av, handles[i]))
			err = no_such_handle(handles[i]);
	for (size_t i = 0; i < count && !err; i++) {
		struct entry *entry = entry_of(av, handles[i]);

		if (!entry)	/* listed twice */
			continue;
		put_node(av, entry->node);
		table_remove(&av->entries, (uint32_t)handles[i]);
	}
	pthread_rwlock_unlock(&av->lock);
	return err;
}

int cep_job_av_lookup(struct cep_job_av *av, uint64_t handle,
		      struct cep_job_addr *addr, size_t *len)
{
	struct cep_job_addr found = { .size = sizeof(found) };
	const struct entry *entry;

	pthread_rwlock_rdlock(&av->lock);
	entry = entry_of(av, handle);
	if (entry) {
		const struct node *node = table_item(&av->nodes, entry->node);

		found.gid = node->key.gid;
		found.lid = node->key.lid;
		found.job_key = node->key.job_key;
		found.endpoint = entry->endpoint;
		found.name_type = entry->name_type;
		found.key_offset = entry->key_offset;
		found.rx_contexts = entry->rx_contexts;
	}
	pthread_rwlock_unlock(&av->lock);
	if (!entry)
		return no_such_handle(handle);
	if (*len)
		memcpy(addr, &found, MIN(*len, sizeof(found)));
	*len = sizeof(found);
	return 0;
}

int cep_job_av_reverse(struct cep_job_av *av, const struct cep_job_addr *addr,
		       uint64_t *handle)
{
	struct cep_job_addr wanted;
	struct node node;
	int index = copy_in(&wanted, addr);

	if (index)
		return index;
	node = node_for(&wanted);
	pthread_rwlock_rdlock(&av->lock);
	index = table_find(&av->nodes, &node);
	if (index >= 0) {
		struct entry entry = { .node = index, .endpoint = wanted.endpoint };

		index = table_find(&av->entries, &entry);
	}
	if (index >= 0)
		*handle = handle_of(av, index);
	pthread_rwlock_unlock(&av->lock);
	return index < 0 ? fail(-ENOENT, "the address is not in the vector") : 0;
}

uint64_t cep_job_av_rx_handle(struct cep_job_av *av, uint64_t handle, unsigned int rx_context)
{
	unsigned int bits = av->attr.rx_context_bits;

	if (handle == CEP_JOB_AV_NONE || rx_context >> bits)
		return CEP_JOB_AV_NONE;
	if (!bits)
		return handle;
	return (uint64_t)rx_context << (64 - bits) | without_rx_context(av, handle);
}
