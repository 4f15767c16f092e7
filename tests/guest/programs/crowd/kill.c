// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One process after another opens the device, connects, and dies of SIGKILL. */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "crowd.h"

enum stage { ASKED, ANSWERED, CONNECTED };

struct victim {
	struct cep_path_param path;
	struct cep_channel *channel;
	enum stage last;
};

static int live(void *argument)
{
	struct cep_conn_param param = { .timeout_us = PATIENCE, .ack_timeout_us = MILLISECOND };
	struct victim *victim = argument;
	uint32_t cep;

	victim->channel = open_channel();
	cep = send_req(victim->channel, &victim->path, param);
	if (victim->last >= ANSWERED)
		expect(victim->channel, cep, CEP_EVENT_REPLY);
	if (victim->last == CONNECTED)
		check(cep_confirm(victim->channel, cep, NULL, 0), "confirm");
	return kill(getpid(), SIGKILL);
}

void connect_and_kill(unsigned int count, char **hosts)
{
	static const enum stage stages[] = { CONNECTED, ASKED, CONNECTED, ANSWERED };
	static char stack[1 << 16] __attribute__((aligned(16)));
	struct victim victim = { .path = find_path(hosts[0]) };
	uint64_t start = now();
	int status;

	for (unsigned int i = 0; i < count; i++) {
		victim.last = stages[i % 4];
		/* It has its own files, but borrows this memory: copying that is slow to emulate. */
		if (clone(live, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, &victim) < 0 ||
		    wait(&status) < 0)
			err(1, "cycle %u", i);
		if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
			errx(1, "cycle %u ended with status %#x", i, status);
		/* Frees the library's memory. The descriptor was never open in this process. */
		cep_close(victim.channel);
		if (i % 10000 == 9999)
			printf("progress cycles=%u seconds=%llu\n", i + 1, (now() - start) / SECOND);
	}
	printf("killed cycles=%u seconds=%llu\n", count, (now() - start) / SECOND);
}
