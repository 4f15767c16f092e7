// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Requests to a silent host share one deadline, while a thread keeps connecting to a healthy one. */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "crowd.h"

#define REHEARSAL	500

struct healthy {
	struct cep_path_param path;
	uint64_t deadline;
	atomic_bool over;
	/* Of connects that were under way between the deadline and the last failure. */
	unsigned int connects;
	uint64_t worst;
};

static void *keep_connecting(void *argument)
{
	struct cep_channel *channel = open_channel();
	struct healthy *healthy = argument;

	do {
		uint64_t start = now(), end;
		uint32_t cep = send_req(channel, &healthy->path, (struct cep_conn_param) {});

		expect(channel, cep, CEP_EVENT_REPLY);
		check(cep_confirm(channel, cep, NULL, 0), "confirm");
		end = now();
		check(cep_destroy(channel, cep), "destroy");
		if (end < healthy->deadline) {
			if (healthy->deadline - end > 200 * MILLISECOND)
				usleep(100 * MILLISECOND);
			continue;
		}
		healthy->connects++;
		if (end - start > healthy->worst)
			healthy->worst = end - start;
	} while (!healthy->over || !healthy->connects);
	return NULL;
}

/* A deadline that leaves ample time to make all the requests, on a machine of any speed. */
static uint64_t choose_deadline(unsigned int count, const struct cep_path_param *path)
{
	struct cep_channel *channel = open_channel();
	uint64_t start = now(), each;

	for (int i = 0; i < REHEARSAL; i++)
		send_req(channel, path, (struct cep_conn_param) {});
	each = (now() - start) / REHEARSAL + 1;
	cep_close(channel);
	return now() + SECOND + 3 * each * count;
}

void expire_together(unsigned int count, char **hosts)
{
	struct cep_path_param silent = find_path(hosts[0]);
	struct healthy healthy = { .path = find_path(hosts[1]) };
	struct cep_channel *channel = open_channel();
	unsigned int failed = 0, late = 0;
	bool *seen = calloc(count + 1, 1);
	struct cep_event event;
	pthread_t thread;
	uint64_t spread;

	healthy.deadline = choose_deadline(count, &silent);
	if (!seen || pthread_create(&thread, NULL, keep_connecting, &healthy))
		errx(1, "cannot start");
	for (unsigned int i = 0; i < count; i++) {
		int64_t left = healthy.deadline - now();

		late += left <= 0;
		send_req(channel, &silent,
			 (struct cep_conn_param) { .timeout_us = left > 0 ? left : 1 });
	}

	while (failed < count) {
		check(cep_read_ahead(channel, 5 * PATIENCE), "read_ahead");
		if (now() < healthy.deadline)
			errx(1, "a request ended before its deadline");
		while (cep_next_event(channel, &event)) {
			if (event.status != -ETIMEDOUT || !(event.flags & CEP_EVENT_FINAL) ||
			    event.cep > count || seen[event.cep])
				errx(1, "CEP %u has a wrong event", event.cep);
			seen[event.cep] = true;
			failed++;
		}
	}
	spread = now() - healthy.deadline;
	healthy.over = true;
	pthread_join(thread, NULL);
	free(seen);
	printf("expired failed=%u late=%u spread_ms=%llu healthy=%u worst_ms=%llu\n", failed, late,
	       spread / MILLISECOND, healthy.connects, healthy.worst / MILLISECOND);
}
