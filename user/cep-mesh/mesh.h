/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEP_MESH_H
#define CEP_MESH_H

#include <stdbool.h>
#include <json-c/json.h>
#include <infiniband/cep_job.h>

#define EXIT_USAGE 2

enum pattern { PATTERN_RING, PATTERN_ALLTOALL, PATTERN_RANDOM };

struct options {
	enum pattern pattern;
	const char *pattern_name;
	char *settings;
	const char *oob_address;
	const char *hold;
	unsigned int messages, size, degree, seed, timeout_s;
	bool json;
};

struct mesh {
	struct options options;
	struct cep_job *job;
	struct cep_job_info info;
	/* This rank's findings, each an object with "from" and "to". */
	json_object *results;
	bool failed;
};

void options_parse(struct options *options, int argc, char **argv);
void channel_supply(struct mesh *mesh);
void traffic_run(struct mesh *mesh);
/* Collective. Rank 0 prints the report, and learns of every failure. */
void report(struct mesh *mesh);

/* Returns its argument, or exits if that is NULL. */
void *must(void *allocated);
void complain(const struct mesh *mesh, const char *text);

#endif
