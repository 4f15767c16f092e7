/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What every layer needs to know of the job that it serves. */
#ifndef JOB_BASE_ENV_H
#define JOB_BASE_ENV_H

#include <infiniband/cep_job_message.h>

#include "base/loop.h"
#include "base/settings.h"

/* Constant once the job has started, apart from the loop. */
struct env {
	struct settings settings;
	struct cep_job_hooks hooks;
	struct cep_job_receiver receiver;
	struct loop loop;
	uint64_t key;
	uint32_t rank, local_rank;
	bool wiring_only, standalone;
	char job_name[64];	/* as an operator knows it */
	char host_name[HOST_NAME_MAX + 1];
};

__printf(3, 4) void env_log(const struct env *env, enum log_level level, const char *format, ...);

/* As peers and the caller are told it. */
static inline uint32_t env_message_size(const struct env *env)
{
	return env->wiring_only ? 0 : (uint32_t)env->settings.message_size ?: UINT32_MAX;
}

/* Names a rank of any job in 64 bits, for messages that have no room for both parts. */
static inline uint64_t rank_tag(uint64_t key, uint32_t rank)
{
	return key + rank;
}

#endif
