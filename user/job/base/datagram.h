/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A UD QP that takes care of its own buffers, address handles and errors. */
#ifndef JOB_BASE_DATAGRAM_H
#define JOB_BASE_DATAGRAM_H

#include <infiniband/cep_job.h>

#define DATAGRAM_MAX 216

struct datagram_qp;

struct datagram_attr {
	const struct cep_job_port *port;
	unsigned int sends, receives;
	void (*receive)(void *arg, const void *message, size_t len);
	void *arg;
};

/* Returns NULL with errno set. */
struct datagram_qp *datagram_open(const struct datagram_attr *attr);
void datagram_close(struct datagram_qp *dqp);
uint32_t datagram_qpn(const struct datagram_qp *dqp);

/* Call datagram_readable(), with the QP as @arg, whenever the descriptor is readable. */
int datagram_fd(const struct datagram_qp *dqp);
void datagram_readable(void *arg);

/*
 * Never waits, and may lose the message. Returns -EAGAIN if it had no room for it;
 * otherwise 0, or why the last address handle for that destination could not be made.
 */
int datagram_send(struct datagram_qp *dqp, const struct ibv_ah_attr *to, uint32_t qpn,
		  const void *message, size_t len);

#endif
