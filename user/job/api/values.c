// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The program's own values, which the launcher stores. */
#include <stdio.h>

#include "api/job.h"

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

/* The prefix keeps the caller's keys apart from the library's. */
static int user_key(struct cep_job *job, const char *key, char name[CEP_JOB_KEY_MAX + 3])
{
	if (!key || !*key || strlen(key) > CEP_JOB_KEY_MAX || key[strspn(key, KEY_CHARACTERS)])
		return fail(-EINVAL, "a key is 1 to %d letters, digits, '-' or '_'",
			    CEP_JOB_KEY_MAX);
	snprintf(name, CEP_JOB_KEY_MAX + 3, "u.%s", key);
	return job_enter_any(job) ?: job_leave(job, 0);
}

int cep_job_publish(struct cep_job *job, const char *key, const void *value, size_t len)
{
	char name[CEP_JOB_KEY_MAX + 3];

	if (len > CEP_JOB_VALUE_MAX)
		return fail(-EMSGSIZE, "a value is at most %d bytes", CEP_JOB_VALUE_MAX);
	return user_key(job, key, name) ?: bootstrap_put(&job->bootstrap, name, value, len);
}

ssize_t cep_job_lookup(struct cep_job *job, uint32_t rank, const char *key, void *value,
		       size_t room)
{
	char name[CEP_JOB_KEY_MAX + 3];

	if (rank >= job->bootstrap.ops.ranks)
		return fail(-ENOENT, "there is no rank %u", rank);
	return user_key(job, key, name) ?: bootstrap_get(&job->bootstrap, rank, name, value, room);
}
