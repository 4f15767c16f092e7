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

/* What one rank has found, or all together. */
struct findings {
	uint64_t connections;
	uint64_t qps;		/* the fewest that carried a pair's messages */
	json_object *methods;	/* the set of its keys */
	json_object *latencies;	/* one for each pair delivered */
	json_object *failures;	/* objects with "from", "to" and "error" */
};

struct mesh {
	struct options options;
	struct cep_job *job;
	struct cep_job_info info;
	struct findings findings;
	bool failed;
};

void options_parse(struct options *options, int argc, char **argv);
void channel_supply(struct mesh *mesh);
void traffic_run(struct mesh *mesh);
void findings_init(struct findings *findings);
void findings_free(struct findings *findings);
void findings_add_delivery(struct findings *findings, uint64_t latency_us, uint64_t qps);
/* Collective. Rank 0 prints the report, and learns of every failure. */
void report(struct mesh *mesh);

/* Returns its argument, or exits if that is NULL. */
void *must(void *allocated);
void complain(const struct mesh *mesh, const char *text);

#endif
