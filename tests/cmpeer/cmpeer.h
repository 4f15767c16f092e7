/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A consumer of <rdma/ib_cm.h> that tests drive from user space: commands in,
 * one line an event out. See Documentation/simhca.md.
 *
 * command_lock (main.c) runs one command at a time and keeps devices and
 * endpoints from going away. Event handlers never take it.
 */
#ifndef CMPEER_H
#define CMPEER_H

#include <rdma/ib_cm.h>

#include "../compat.h"
#include "../simhca/command.h"

/* Tests number their own endpoints below this; requests are numbered from it. */
#define CMPEER_FIRST_INCOMING_ID	1000000

struct cmpeer_endpoint {
	u32 id;
	struct ib_cm_id *cm_id;
	enum ib_qp_type qp_type;
	/* Answer a REQ, REP, DREQ or SIDR request without waiting to be told. */
	bool automatic;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
};

/* main.c */
struct ib_device *cmpeer_args_device(struct args *args);
struct cmpeer_endpoint *cmpeer_args_endpoint(struct args *args);
struct cmpeer_endpoint *cmpeer_create(struct ib_device *device, u32 id,
				      bool automatic);
struct cmpeer_endpoint *cmpeer_adopt(struct ib_cm_id *cm_id);
void cmpeer_destroy(struct cmpeer_endpoint *ep);

/* commands.c */
extern const struct command cmpeer_commands[];
int cmpeer_answer(struct cmpeer_endpoint *ep, const struct ib_cm_event *event);

/* events.c */
struct cmpeer_line;
extern const struct file_operations cmpeer_events_fops;
struct cmpeer_line *cmpeer_line_start(const char *name, u32 id);
__printf(2, 3) void cmpeer_line_add(struct cmpeer_line *line,
				    const char *fmt, ...);
void cmpeer_line_end(struct cmpeer_line *line);
int cmpeer_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event);
void cmpeer_events_exit(void);

/* path.c */
extern struct ib_sa_client cmpeer_sa_client;
bool cmpeer_args_path(struct args *args, const char *prefix,
		      struct ib_device *device, struct sa_path_rec *path);
void cmpeer_line_add_path(struct cmpeer_line *line, const char *prefix,
			  struct sa_path_rec *path);
int cmpeer_cmd_resolve(struct args *args);

/* qp.c */
int cmpeer_cmd_modify_qp(struct args *args);
void cmpeer_free_qp(struct cmpeer_endpoint *ep);

#endif
