/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CROWD_H
#define CROWD_H

#include <stdbool.h>
#include <infiniband/cep.h>

#define MILLISECOND	1000ULL
#define SECOND		1000000ULL
#define PATIENCE	(60 * SECOND)

/* cep-crowd.c. All of these end the program if they fail. */
int check(int result, const char *what);
uint64_t now(void);
struct cep_channel *open_channel(void);
uint32_t made_up_qpn(void);
struct cep_path_param find_path(const char *host);
uint32_t listen_for_all(struct cep_channel *channel, uint32_t backlog);
uint32_t send_req(struct cep_channel *channel, const struct cep_path_param *path,
		  struct cep_conn_param param);
struct cep_event expect(struct cep_channel *channel, uint32_t cep, enum cep_event_type type);

/* The scenarios. */
void expire_together(unsigned int count, char **hosts);
void connect_and_kill(unsigned int count, char **hosts);
void collide(unsigned int count, char **hosts);

#endif
