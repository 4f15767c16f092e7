// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sends a pattern's messages, checks those that arrive, and notes each pair's result. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "mesh.h"

/* One direction between this rank and a peer. */
struct flow {
	bool open;
	unsigned int queued, done;
	uint64_t started_us, first_us;
};

struct traffic {
	struct mesh *mesh;
	struct flow *out, *in;		/* by rank */
	unsigned int open_flows;
	unsigned char *message;
};

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static void seed(unsigned short state[3], uint32_t a, uint32_t b, uint32_t c)
{
	uint32_t parts[] = { a, b, c };

	memset(state, 0, 3 * sizeof(*state));
	for (int i = 0; i < 3; i++) {
		state[0] ^= parts[i];
		state[1] ^= parts[i] >> 16;
		nrand48(state);
		nrand48(state);
	}
}

/* Every rank can work out every other's choice. A job of one rank talks to itself. */
static bool sends_to(const struct mesh *mesh, uint32_t from, uint32_t to)
{
	uint64_t ranks = mesh->info.ranks;
	unsigned short state[3];

	if (mesh->options.pattern == PATTERN_RING || ranks == 1)
		return to == (from + 1) % ranks;
	if (mesh->options.pattern == PATTERN_ALLTOALL)
		return to != from;
	seed(state, mesh->options.seed, from, 0);
	for (unsigned int i = 0; i < mesh->options.degree; i++)
		if (to == (from + 1 + nrand48(state) % (ranks - 1)) % ranks)
			return true;
	return false;
}

static void compose(struct traffic *traffic, uint32_t from, uint32_t to, unsigned int index)
{
	unsigned short state[3];

	seed(state, from, to, index);
	for (unsigned int i = 0; i < traffic->mesh->options.size; i++)
		traffic->message[i] = nrand48(state) >> 16;
}

static void add_failure(struct mesh *mesh, uint32_t from, uint32_t to, const char *error)
{
	json_object *failure = must(json_object_new_object());

	json_object_object_add(failure, "from", json_object_new_int64(from));
	json_object_object_add(failure, "to", json_object_new_int64(to));
	json_object_object_add(failure, "error", json_object_new_string(error));
	json_object_array_add(mesh->findings.failures, failure);
	mesh->failed = true;
}

static bool close_flow(struct traffic *traffic, struct flow *flow)
{
	bool was_open = flow->open;

	flow->open = false;
	traffic->open_flows -= was_open;
	return was_open;
}

static void add_delivery(struct mesh *mesh, uint32_t peer, uint64_t latency_us)
{
	struct cep_job_qp qp = { .size = sizeof(qp) };
	unsigned int used = 0;

	for (unsigned int i = 0; !cep_job_query_qp(mesh->job, peer, i, &qp); i++)
		used += !!qp.sends;
	findings_add_delivery(&mesh->findings, latency_us, used);
	if (qp.method)
		json_object_object_add(mesh->findings.methods, qp.method, NULL);
}

static void end_out(struct traffic *traffic, uint32_t peer, const char *error)
{
	struct mesh *mesh = traffic->mesh;

	if (!close_flow(traffic, &traffic->out[peer]))
		return;
	if (error)
		add_failure(mesh, mesh->info.rank, peer, error);
	else
		add_delivery(mesh, peer, traffic->out[peer].first_us);
}

static void end_in(struct traffic *traffic, uint32_t peer, const char *error)
{
	if (close_flow(traffic, &traffic->in[peer]) && error)
		add_failure(traffic->mesh, peer, traffic->mesh->info.rank, error);
}

static void send_more(struct traffic *traffic, uint32_t peer)
{
	struct flow *flow = &traffic->out[peer];
	struct mesh *mesh = traffic->mesh;

	while (flow->open && flow->queued < mesh->options.messages) {
		int err;

		compose(traffic, mesh->info.rank, peer, flow->queued);
		flow->started_us = flow->started_us ?: now_us();
		err = cep_job_send(mesh->job, peer, traffic->message, mesh->options.size, NULL,
				   CEP_JOB_SEND_SIGNAL);
		if (err == -EAGAIN)
			return;
		if (err)
			end_out(traffic, peer, cep_job_last_error());
		flow->queued++;
	}
}

static void on_received(struct traffic *traffic, const struct cep_job_event *event)
{
	struct flow *flow = &traffic->in[event->peer];
	struct mesh *mesh = traffic->mesh;

	compose(traffic, event->peer, mesh->info.rank, flow->done);
	if (flow->done == mesh->options.messages || !sends_to(mesh, event->peer, mesh->info.rank))
		add_failure(mesh, event->peer, mesh->info.rank, "a message too many arrived");
	else if (event->len != mesh->options.size ||
		 memcmp(event->data, traffic->message, event->len) != 0)
		end_in(traffic, event->peer, "a message arrived damaged or out of order");
	else if (++flow->done == mesh->options.messages)
		end_in(traffic, event->peer, NULL);
}

static void on_event(struct traffic *traffic, const struct cep_job_event *event)
{
	struct flow *out = &traffic->out[event->peer];

	if (event->type == CEP_JOB_EVENT_RECEIVED) {
		on_received(traffic, event);
	} else if (event->type == CEP_JOB_EVENT_WRITABLE) {
		send_more(traffic, event->peer);
	} else if (event->type == CEP_JOB_EVENT_SENT && !event->status) {
		if (!out->done++)
			out->first_us = now_us() - out->started_us;
		if (out->done == traffic->mesh->options.messages)
			end_out(traffic, event->peer, NULL);
	} else if (event->type == CEP_JOB_EVENT_FAILED ||
		   event->type == CEP_JOB_EVENT_DISCONNECTED) {
		const char *error = event->status ? event->message : "the peer disconnected early";

		end_out(traffic, event->peer, error);
		end_in(traffic, event->peer, error);
	}
}

static void take_events(struct traffic *traffic, int timeout_ms)
{
	const struct cep_job_event *event;

	while (traffic->open_flows && !cep_job_get_event(traffic->mesh->job, &event, timeout_ms)) {
		on_event(traffic, event);
		cep_job_put_event(traffic->mesh->job, event);
	}
}

void traffic_run(struct mesh *mesh)
{
	uint32_t rank = mesh->info.rank, ranks = mesh->info.ranks;
	struct traffic traffic = {
		.mesh = mesh, .message = must(malloc(mesh->options.size + 1)),
		.out = must(calloc(ranks, sizeof(struct flow))),
		.in = must(calloc(ranks, sizeof(struct flow))),
	};

	for (uint32_t peer = 0; peer < ranks; peer++) {
		traffic.out[peer].open = sends_to(mesh, rank, peer);
		traffic.in[peer].open = sends_to(mesh, peer, rank);
		traffic.open_flows += traffic.out[peer].open + traffic.in[peer].open;
	}
	/* Each starts with its neighbour, so that not all connect to rank 0 at once. */
	for (uint64_t i = 1; i <= ranks; i++) {
		send_more(&traffic, (rank + i) % ranks);
		take_events(&traffic, 0);
	}
	take_events(&traffic, (int)mesh->options.timeout_s * 1000);
	for (uint32_t peer = 0; traffic.open_flows && peer < ranks; peer++) {
		char error[96];

		snprintf(error, sizeof(error), "rank %u: silent for %u s", peer,
			 mesh->options.timeout_s);
		end_out(&traffic, peer, error);
		end_in(&traffic, peer, error);
	}
	free(traffic.message);
	free(traffic.out);
	free(traffic.in);
}
