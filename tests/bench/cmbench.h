/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the benchmark's driver and its contenders, a module each, know of one another. */
#ifndef CMBENCH_H
#define CMBENCH_H

#include <linux/module.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_verbs.h>

#include "farhosts.h"

#define CMBENCH_PORT		1
#define CMBENCH_SERVICE		0x1000ULL
/* Its listener sleeps in the callback, and then refuses. */
#define CMBENCH_SLOW_SERVICE	0x1001ULL
#define CMBENCH_SLEEP_MS	100

/* The active end of a connection. */
struct cmbench_conn {
	void *id;
	u64 started;
	u64 service;
	bool connected;
	bool answered;
};

struct cmbench_link {
	struct ib_device *device;
	const struct ib_gid_attr *sgid_attr;
	struct sa_path_rec path;	/* of the next connection */
	bool has_peer;			/* the other ends are in another guest */
	u32 hosts;			/* or at so many far hosts */
	u32 first_host;
};

/*
 * connect() and disconnect() only begin; if they return 0, cmbench_answered() or
 * cmbench_disconnected() follows. destroy() is called if connect() has set an ID, and
 * for those that cmbench_retire() has taken.
 */
struct cmbench_contender {
	struct module *owner;
	int (*connect)(struct cmbench_conn *conn);
	int (*disconnect)(struct cmbench_conn *conn);
	void (*destroy)(void *id);
};

extern struct cmbench_link cmbench_link;

int cmbench_link_open(void);
void cmbench_link_close(void);
int cmbench_link_use_far_hosts(u32 first, u32 count);
void cmbench_link_aim(u32 index);

static inline __be32 cmbench_ipv4(const union ib_gid *gid)
{
	return ((const struct in6_addr *)gid)->s6_addr32[3];
}

int cmbench_attach(const struct cmbench_contender *contender);
void cmbench_detach(void);
u32 cmbench_next_qpn(void);
u64 cmbench_index(const struct cmbench_conn *conn);
struct cmbench_conn *cmbench_find(u64 index);

void cmbench_answered(struct cmbench_conn *conn, bool accepted);
void cmbench_passive_ready(bool established);
void cmbench_disconnected(struct cmbench_conn *conn, bool answered);
bool cmbench_retire(void *id);

#endif
