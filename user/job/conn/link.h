/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A link is one QP of a connection, with the handshake that a method runs for it. */
#ifndef JOB_CONN_LINK_H
#define JOB_CONN_LINK_H

#include "conn/hello.h"
#include "conn/manager.h"

struct xrc_share;

struct link {
	struct cep_job_link pub;	/* the method's view */
	struct cep_job_qp info;		/* the runtime's view */
	struct conn *conn;
	void *context;			/* of the layer above */

	struct port *port;
	struct cep_job_port source;	/* the port, with our end of the path */
	struct path *path;		/* while connecting */

	struct cep_job_host *host;	/* NULL towards oneself */
	bool held;			/* by the method, until released */
	bool prepared, ready, established;
	uint32_t inline_size;
	uint8_t data_len;
	uint8_t data[CEP_JOB_DATA_MAX];	/* the prepare hook's, for the peer */

	struct {
		struct xrc_share *share;

		LIST_ENTRY(link) entry;
	} xrc;
};

void link_assign(struct link *link, const struct cep_job_port *source, struct cep_job_host *host,
		 int sl);
void link_write_hello(struct link *link, uint32_t xrc_number);
/* Takes what the other end's request or reply says of the link. */
void link_read_hello(struct link *link, const struct hello *hello);

/* Takes it from the method, which tells the other end. */
void link_release(struct link *link, bool on_purpose);
/* Flushes an RC QP. An XRC QP may serve other ranks, and must go on. */
void link_halt(struct link *link);
void link_drop_qp(struct link *link);
/* Back to before the handshake. */
void link_reset(struct link *link);
void links_reset(struct conn *conn);

static inline struct link *link_of(struct cep_job_link *pub)
{
	return container_of(pub, struct link, pub);
}

#endif
