/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef RACE_H
#define RACE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <infiniband/cep.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define OPS			(CEP_OP_WAIT + 1)
#define STATES			(CEP_STATE_SIDR_REQ_RCVD + 1)
#define EVENT_TYPES		(CEP_EVENT_SIDR_REPLY + 1)
#define ENDS_MAX		8
#define RECENT			32
/* All private data is made of this byte, so that any other shows a leak. */
#define FILLER			0x5a

/* Shared by all processes. */
struct tally {
	atomic_ulong succeeded[OPS];
	atomic_ulong events[EVENT_TYPES];
	atomic_ulong destroyed_in[STATES];
	atomic_ulong refused, connections, records, closes, forks, kills, tours, complaints;
};

/* An open file, which a process's threads share. They destroy each other's CEPs. */
struct file {
	int fd;
	atomic_uint recent[RECENT];
};

union params {
	uint32_t size;
	struct cep_options options;
	struct cep_resolve_param resolve;
	struct cep_path_param path;
	struct cep_conn_param conn;
	struct cep_listen_param listen;
	struct cep_answer_param answer;
	struct cep_query_param query;
	struct cep_wait_param wait;
	struct cep_event event;
};

/* What a command points to. */
struct arguments {
	union params param;
	uint32_t handles[2];
	struct cep_event events[2];
};

extern struct tally *tally;
/* Local addresses: IP ones, then InfiniBand ports. */
extern struct cep_addr ends[ENDS_MAX];
extern unsigned int nr_ends;

/* cep-race.c */
void note(struct file *file, const struct cep_command *command, int status);
void count_event(const struct cep_event *event);

/* commands.c */
void seed_thread(uint64_t seed);
uint32_t below(uint32_t limit);
bool one_in(uint32_t n);
uint32_t some_handle(struct file *file);
struct cep_command compose(struct file *file, enum cep_op op, uint32_t cep,
			   struct arguments *arguments);
void spoil(struct cep_command *command, struct arguments *arguments);

/* inspect.c */
void inspect_event(const struct cep_event *event);
void inspect_records(int fd);

/* tour.c */
void tour(struct file *file, uint32_t ceps[2]);

#endif
