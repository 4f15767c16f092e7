/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_SIM_INTERNAL_H
#define JOB_SIM_INTERNAL_H

#include <assert.h>
#include <bsd/sys/queue.h>
#include <stdlib.h>
#include <string.h>

#include "sim.h"

#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))

/* Unlike the rest of this tree, verbs returns a positive errno. */
#define VERBS_EINVAL EINVAL

/* One lock guards the whole simulation; LOCKED() holds it to the end of the scope. */
int sim_lock(void);
void sim_unlock(int *unused);
#define LOCKED() int locked __attribute__((cleanup(sim_unlock), unused)) = sim_lock()

struct sim_context {
	struct verbs_context verbs;
	int process;
};

extern __thread int sim_node, sim_process;
extern enum sim_fault sim_faults[SIM_PROCESSES];

static inline struct sim_device *device_of(struct ibv_context *context)
{
	return (struct sim_device *)context->device;
}

static inline int process_of(struct ibv_context *context)
{
	return container_of(context, struct sim_context, verbs.context)->process;
}

static inline void *memory_at(uint64_t address)
{
	return (void *)(uintptr_t)address;	/* NOLINT(performance-no-int-to-ptr) */
}

/* Counted, so that leaks show. */
void *sim_alloc(size_t size);
void sim_free(void *object);

struct sim_device *sim_device_by_index(int index);
struct sim_device *sim_device_by_gid(const void *gid, int *port);
/* Passes a copy of @bytes to @deliver, now or once released. Only datagrams suffer loss. */
void sim_carry(bool datagram, void (*deliver)(void *bytes, size_t len), const void *bytes,
	       size_t len);

void devices_remove(void);
void queues_install(struct verbs_context *verbs);
void queues_progress(void);
void queues_kill(int process);
void cm_kill(int process);

#endif
