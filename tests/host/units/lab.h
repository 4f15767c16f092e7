/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The setting of a unit test: one node with the modules, and a peer that the test plays. */
#ifndef UNITS_LAB_H
#define UNITS_LAB_H

#include "protocol/wire.h"
#include "selftest/selftest.h"
#include "shim/packet.h"

#define UNIT		SELFTEST
#define SERVICE		0x1234
#define PEER_QPN_BASE	0x100000	/* plus the peer's communication ID */

#define expect_equal(got, wanted) lab_expect_equal(got, wanted, SHIM_HERE ": " #got)

/* A packet that the node has sent. */
struct sent {
	struct shim_packet packet;
	struct cep_msg msg;
	u64 time;
};

struct lab {
	struct shim_node node, peer;
	struct ib_cep_channel *channel;		/* without a handler */
	void (*answer)(const struct sent *sent);	/* must not sleep */
	struct sent *sent;
	u32 nr_sent;
	u32 next_qpn;
};

extern struct lab lab;

void lab_expect_equal(s64 got, s64 wanted, const char *what);

/* Between these two, a test can change the devices. lab_open() does both. */
void lab_prepare(enum cep_link link);
void lab_start(void);
void lab_open(enum cep_link link);
void lab_close(void);		/* destroys what is left of the CEPs made by the calls below */

/* With no @channel, on the lab's. */
struct ib_cep *lab_create(struct ib_cep_channel *channel);
struct ib_cep *lab_adopt(struct ib_cep *cep);
void lab_destroy(struct ib_cep *cep);
void lab_destroy_all(void);
struct cep_path lab_path(void);
struct ib_cep *lab_connect_by(struct ib_cep_channel *channel, struct cep_path path, u64 service_id);
struct ib_cep *lab_connect(u64 service_id);
struct ib_cep *lab_establish(struct ib_cep_channel *channel, struct cep_path path);
struct ib_cep *lab_listen(struct ib_cep_channel *channel, u32 device);
struct ib_cep *lab_take_request(struct ib_cep *listener);	/* or NULL */
struct ib_cep *lab_accept(struct ib_cep *listener, struct cep_msg req);	/* until established */
struct cep_event lab_event(struct ib_cep *cep, enum cep_event_type type);
u32 lab_count(enum cep_message kind);
const struct sent *lab_last(enum cep_message kind);
struct cep_counters *lab_counters(void);

struct cep_port_details lab_port(void);
struct cep_event lab_resolve(struct cep_resolve_param param);	/* the outcome */
struct ib_cep *lab_start_resolve(struct cep_resolve_param param);
struct cep_resolve_param lab_toward_ip(struct in6_addr ip, u16 port);
/* The newest record with this cause, which must exist; or how many there are. */
struct cep_failure lab_failure(enum cep_cause cause);
u32 lab_failures(void);

/* The peer's side. */
struct cep_msg peer_req(u32 id);
struct cep_msg peer_answer(const struct cep_msg *to, enum cep_message kind);
struct shim_packet peer_packet(struct cep_msg msg);
void peer_deliver(const struct shim_packet *packet);	/* and lets the node deal with it */
void peer_send(struct cep_msg msg);
void peer_accepts(const struct sent *sent);		/* for lab.answer */

/* program.c: a process with the device node open. */
struct program {
	struct task_struct *process;
	struct file *file;
};

struct program program_start(u32 uid, u64 capabilities);
void program_exit(struct program *program);
int program_ioctl(struct program *program, unsigned int request, void *argument);
int program_run(struct program *program, enum cep_op op, u32 cep, void *param);
u32 program_create(struct program *program);

#endif
