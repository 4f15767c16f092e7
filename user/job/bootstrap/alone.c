// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A job of one, which is its own launcher. */
#include <bsd/sys/queue.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "bootstrap/bootstrap.h"

struct value {
	SLIST_ENTRY(value) entry;
	char key[2 * CEP_JOB_KEY_MAX];
	size_t len;
	uint8_t bytes[];
};

struct alone {
	SLIST_HEAD(, value) values;
	char name[sizeof("4294967295-0123456789abcdef")];
};

static int alone_put(void *context, const char *key, const void *bytes, size_t len)
{
	struct value *value = malloc(sizeof(*value) + len);
	struct alone *alone = context;

	if (!value)
		return -ENOMEM;
	snprintf(value->key, sizeof(value->key), "%s", key);
	value->len = len;
	if (len)
		memcpy(value->bytes, bytes, len);
	SLIST_INSERT_HEAD(&alone->values, value, entry);
	return 0;
}

static int alone_barrier(void *context, int timeout_ms)
{
	(void)context;
	(void)timeout_ms;
	return 0;
}

static ssize_t alone_get(void *context, uint32_t rank, const char *key, void *bytes, size_t room)
{
	struct alone *alone = context;
	struct value *value;

	(void)rank;
	SLIST_FOREACH(value, &alone->values, entry) {
		if (strcmp(value->key, key) != 0)
			continue;
		if (value->len && value->len <= room)
			memcpy(bytes, value->bytes, value->len);
		return (ssize_t)value->len;
	}
	return -ENOENT;
}

static void alone_close(void *context)
{
	struct alone *alone = context;
	struct value *value, *next;

	SLIST_FOREACH_SAFE(value, &alone->values, entry, next)
		free(value);
	free(alone);
}

int alone_open(struct bootstrap *bootstrap)
{
	struct alone *alone = calloc(1, sizeof(*alone));

	if (!alone)
		return no_memory();
	snprintf(alone->name, sizeof(alone->name), "%u-%08" PRIx32 "%08" PRIx32,
		 (unsigned int)getpid(), get_random_u32(), get_random_u32());
	bootstrap->ops = (struct cep_job_bootstrap){
		.size = sizeof(bootstrap->ops), .ranks = 1, .name = alone->name, .context = alone,
		.put = alone_put, .barrier = alone_barrier, .get = alone_get,
	};
	bootstrap->launcher = "none";
	bootstrap->close = alone_close;
	return 0;
}
