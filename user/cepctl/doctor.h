/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_DOCTOR_H
#define CEPCTL_DOCTOR_H

#include "host.h"

/* The doctor's own path queries are for these services, so that no cached path answers them. */
#define DOCTOR_SERVICES		0x0063657000000000ULL
#define DOCTOR_SERVICE_MASK	0xffffffff00000000ULL

enum level { OK, WARNING, PROBLEM };

/* @fix is a shell command, or NULL. */
void finding(enum level level, const char *subject, const char *what, const char *fix);

void check_modules(void);
/* Of an active InfiniBand port. @channel may be NULL. */
void check_subnet(struct cep_channel *channel, const struct host_port *port, const char *name);
void check_ceps(struct cep_channel *channel);
void check_history(struct cep_channel *channel, uint64_t since_us);

#endif
