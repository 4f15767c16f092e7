/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_BOOTSTRAP_BOOTSTRAP_H
#define JOB_BOOTSTRAP_BOOTSTRAP_H

#include <pthread.h>
#include <infiniband/cep_job.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"

/* For the last commands to a launcher that may be gone. */
#define TEARDOWN_TIMEOUT_MS 5000

struct bootstrap {
	pthread_mutex_t lock;	/* one call to the launcher at a time; nests in nothing */
	struct cep_job_bootstrap ops;
	const char *launcher;
	/* Optional: lists the ranks that the launcher knows to be dead. */
	void (*list_dead)(void *context, char *list, size_t room);
	void (*close)(void *context);
	bool collect;		/* the barrier under way should bring all values along */
	int barrier_error;
};

int bootstrap_open(struct bootstrap *bootstrap, const struct cep_job_options *options,
		   const struct settings *settings);
void bootstrap_close(struct bootstrap *bootstrap);
int bootstrap_put(struct bootstrap *bootstrap, const char *key, const void *value, size_t len);
int bootstrap_barrier(struct bootstrap *bootstrap, int timeout_ms, bool collect);
ssize_t bootstrap_get(struct bootstrap *bootstrap, uint32_t rank, const char *key, void *value,
		      size_t room);

/* The first of these variables that is set, or NULL; and the same as a number, or 0. */
const char *launcher_variable(const char *const names[]);
uint32_t launcher_number(const char *const names[]);
#define VARIABLES(...) ((const char *const []){ __VA_ARGS__, NULL })

int alone_open(struct bootstrap *bootstrap);
int pmi1_open(struct bootstrap *bootstrap, const struct settings *settings);
/* Missing from a build without libpmix. */
__attribute__((weak)) int libpmix_open(struct bootstrap *bootstrap,
				       const struct settings *settings);

#endif
