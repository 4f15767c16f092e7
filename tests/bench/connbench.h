/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the user-space benchmark's driver and its contenders, a file each, know of one another. */
#ifndef CONNBENCH_H
#define CONNBENCH_H

#include <stdbool.h>
#include <stdint.h>
#include <infiniband/verbs.h>

#define SERVICE		"7000"
#define READ_DEPTH	1

struct settings {
	const char *address;
	unsigned int count;
	unsigned int window;
	unsigned int hosts;
	unsigned int answer_delay_ms;
	bool made_up_qps;
	bool resolve_once;
	bool hold;
	bool on_cue;
	bool in_steps;
};

/* Either end of a connection. */
struct conn {
	uint32_t serial;	/* travels as the request's private data */
	uint32_t cep;
	struct rdma_cm_id *id;
	struct ibv_qp *qp;
	struct ibv_qp *far_qp;	/* the floor has both ends */
	bool passive;
	bool connected;
};

/* connect() and disconnect() return when all @count are through; serve() never returns. */
struct contender {
	const char *name;
	int (*open)(void);	/* returns the CM's descriptor */
	void (*connect)(struct conn *conns, unsigned int count);
	void (*disconnect)(struct conn *conns, unsigned int count);
	void (*listen)(void);
	void (*serve)(void);
	void (*close)(void);
};

extern const struct contender on_verbs, on_libucm, on_librdmacm;
extern struct settings settings;
extern struct ibv_pd *pd;
extern struct ibv_qp_init_attr qp_shape;

void *need(void *object, const char *what);
void must(int result, const char *what);

void use_device(struct ibv_context *context);
void use_first_device(void);
struct ibv_qp *make_qp(void);
void flush_qp(struct ibv_qp *qp);

void aim(const struct conn *conn, void *ipv4);
uint32_t made_up_qpn(const struct conn *conn);

struct conn *note_request(const void *private_data);
void note_established(struct conn *conn);
void note_ended(bool in_good_order);

#endif
