/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_SIM_INTERNAL_H
#define JOB_SIM_INTERNAL_H

#include <assert.h>
#include <bsd/sys/queue.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "sim.h"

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

/* Whether the PD has a region with this key that covers the range and allows @access. */
bool sim_mr_allows(const struct ibv_pd *pd, uint32_t key, uint64_t address, size_t len, int access);

struct sim_device *sim_device_by_index(int index);
int sim_device_index(const struct sim_device *device);
int sim_device_count(void);

/* One end of a packet's way. */
struct sim_end {
	struct sim_device *device;	/* NULL if the way leads nowhere */
	int port, gid_index;
	bool arrives;
	int mtu;			/* the largest payload that does */
};

static inline struct sim_port *sim_port_of(const struct sim_end *end)
{
	return &end->device->ports[end->port];
}

/* Returns the negative errno with which verbs would refuse the address vector, or 0. */
int sim_route(struct sim_device *device, const struct ibv_ah_attr *ah, struct sim_end *to);
/* On any of the port's interfaces if @netdev is negative. Returns the index, or -1. */
int sim_find_gid(const struct sim_port *port, const void *raw, int type, int netdev);
bool sim_gid_entry(const struct sim_device *device, int port, int index,
		   struct ibv_gid_entry *entry);
uint32_t sim_ifindex(const struct sim_device *device, int port, int netdev);
bool sim_pkeys_match(uint16_t a, uint16_t b);
/* As the subnet administrator would. Returns the LID of a GID, or 0 if it knows no path. */
uint16_t sim_sa_find_lid(const struct sim_port *from, const void *gid);

/* The interface that has an IPoIB address, or NULL; and its port. */
const struct sim_netdev *sim_find_ipoib(const void *ip, const struct sim_port **port);
uint16_t sim_ipoib_pkey(const struct sim_port *port, const struct sim_netdev *netdev);

/* Passes a copy of @bytes to @deliver, now or once released. Only datagrams suffer loss. */
void sim_carry(bool datagram, void (*deliver)(void *bytes, size_t len), const void *bytes,
	       size_t len);

void devices_remove(void);
void queues_install(struct verbs_context *verbs);
void queues_progress(void);
void queues_kill(int process);
void cm_kill(int process);
void cm_forget_paths(void);

#endif
