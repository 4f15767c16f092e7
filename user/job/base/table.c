// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "base/hash.h"
#include "base/table.h"

/* Growing by chunks wastes at most one of them, where doubling wastes half. */
#define CHUNK_ITEMS 1024
#define ITEMS_PER_BUCKET_MAX 2
#define BUCKETS_MIN 16
#define BUCKETS_HINT_MAX (1U << 20)
#define END UINT32_MAX

struct table_chunk {
	uint64_t used[CHUNK_ITEMS / 64];
	uint64_t count;
	char items[];
};

void table_free(struct table *table)
{
	for (uint32_t i = 0; i < table->chunk_count; i++)
		free(table->chunks[i]);
	free(table->chunks);
	free(table->buckets);
}

bool table_has(const struct table *table, uint32_t index)
{
	uint32_t chunk = index / CHUNK_ITEMS, slot = index % CHUNK_ITEMS;

	return chunk < table->chunk_count && table->chunks[chunk]->used[slot / 64] >> slot % 64 & 1;
}

void *table_item(const struct table *table, uint32_t index)
{
	return table->chunks[index / CHUNK_ITEMS]->items + index % CHUNK_ITEMS * table->item_size;
}

static uint32_t *next_of(const struct table *table, uint32_t index)
{
	return table_item(table, index);
}

static const void *key_of(const struct table *table, const void *item)
{
	return (const char *)item + table->key_offset;
}

static uint32_t *bucket_of(const struct table *table, const void *item)
{
	uint64_t hash = hash_bytes(key_of(table, item), table->key_size);

	return &table->buckets[hash & (table->bucket_count - 1)];
}

int table_find(const struct table *table, const void *item)
{
	if (!table->count)
		return -ENOENT;
	for (uint32_t i = *bucket_of(table, item); i != END; i = *next_of(table, i))
		if (!memcmp(key_of(table, table_item(table, i)), key_of(table, item),
			    table->key_size))
			return (int)i;
	return -ENOENT;
}

static void chain(struct table *table, uint32_t index)
{
	uint32_t *bucket = bucket_of(table, table_item(table, index));

	*next_of(table, index) = *bucket;
	*bucket = index;
}

static int grow_buckets(struct table *table)
{
	uint32_t count = MAX(table->bucket_count * 2, BUCKETS_MIN);
	uint32_t *buckets;

	while (count < MIN(table->expected / ITEMS_PER_BUCKET_MAX, BUCKETS_HINT_MAX))
		count *= 2;
	buckets = reallocarray(table->buckets, count, sizeof(*buckets));
	if (!buckets)
		return -ENOMEM;
	memset(buckets, 0xff, count * sizeof(*buckets));
	table->buckets = buckets;
	table->bucket_count = count;
	for (uint32_t i = 0; i < table->chunk_count * CHUNK_ITEMS; i++)
		if (table_has(table, i))
			chain(table, i);
	return 0;
}

static int add_chunk(struct table *table)
{
	struct table_chunk **chunks;

	chunks = reallocarray(table->chunks, table->chunk_count + 1, sizeof(void *));
	if (!chunks)
		return -ENOMEM;
	table->chunks = chunks;
	chunks[table->chunk_count] = calloc(1, sizeof(**chunks) + CHUNK_ITEMS * table->item_size);
	if (!chunks[table->chunk_count])
		return -ENOMEM;
	table->chunk_count++;
	return 0;
}

int table_reserve(struct table *table)
{
	const struct table_chunk *chunk;
	unsigned int word = 0;

	if (table->count == table->limit)
		return -ENOMEM;
	if (table->count / ITEMS_PER_BUCKET_MAX >= table->bucket_count && grow_buckets(table))
		return -ENOMEM;
	while (table->first_open_chunk < table->chunk_count &&
	       table->chunks[table->first_open_chunk]->count == CHUNK_ITEMS)
		table->first_open_chunk++;
	if (table->first_open_chunk == table->chunk_count && add_chunk(table))
		return -ENOMEM;

	chunk = table->chunks[table->first_open_chunk];
	while (chunk->used[word] == UINT64_MAX)
		word++;
	return (int)(table->first_open_chunk * CHUNK_ITEMS + word * 64 +
		     __builtin_ctzll(~chunk->used[word]));
}

static void flip_used(struct table *table, uint32_t index, int change)
{
	struct table_chunk *chunk = table->chunks[index / CHUNK_ITEMS];

	chunk->used[index % CHUNK_ITEMS / 64] ^= 1ULL << index % 64;
	chunk->count += change;
	table->count += change;
}

int table_add(struct table *table, const void *item)
{
	int index = table_reserve(table);

	if (index < 0)
		return index;
	memcpy(table_item(table, index), item, table->item_size);
	flip_used(table, index, 1);
	chain(table, index);
	return index;
}

void table_remove(struct table *table, uint32_t index)
{
	uint32_t *link = bucket_of(table, table_item(table, index));

	while (*link != index)
		link = next_of(table, *link);
	*link = *next_of(table, index);
	flip_used(table, index, -1);
	table->first_open_chunk = MIN(table->first_open_chunk, index / CHUNK_ITEMS);
}
