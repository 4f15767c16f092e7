/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_BASE_TABLE_H
#define JOB_BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Items found both by index and by key, with 32-bit links and no allocation
 * an item, which is what keeps an address vector small. Each item starts with a
 * uint32_t for the table's use. The owner sets the first five fields.
 */
struct table {
	size_t item_size;
	size_t key_offset, key_size;	/* compared as bytes, so a key has no padding */
	uint32_t limit;
	uint32_t expected;

	struct table_chunk **chunks;
	uint32_t chunk_count;
	uint32_t first_open_chunk;	/* all before it are full */
	uint32_t *buckets;
	uint32_t bucket_count;
	uint32_t count;
};

#define TABLE_OF(type, key, most) ((struct table){				\
	.item_size = sizeof(type), .key_offset = offsetof(type, key),		\
	.key_size = sizeof(((type *)NULL)->key), .limit = (most),		\
})

void table_free(struct table *table);
bool table_has(const struct table *table, uint32_t index);
/* An unused slot holds zeroes, or what was last removed from it. */
void *table_item(const struct table *table, uint32_t index);
int table_find(const struct table *table, const void *item);
/* Returns the lowest unused index; the next table_add() takes it and cannot fail. */
int table_reserve(struct table *table);
int table_add(struct table *table, const void *item);
void table_remove(struct table *table, uint32_t index);

#endif
