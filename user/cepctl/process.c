// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Signals, the clock and memory. */
#include <time.h>

#include "cepctl.h"

atomic_int interrupted;

static struct cep_channel *_Atomic blocked_channel;
static atomic_uint blocked_cep;

static void note_interrupt(int signal)
{
	int saved = errno;

	interrupted = signal;
	if (blocked_cep)
		cep_cancel(blocked_channel, blocked_cep);
	errno = saved;
}

/* libucm's blocking calls sit out signals. A @cep of zero ends the arrangement. */
void cancel_on_interrupt(struct cep_channel *channel, uint32_t cep)
{
	blocked_channel = channel;
	blocked_cep = cep;
}

/* Waits end with EINTR, so that a command can tidy up. A second signal kills. */
void catch_interrupts(void)
{
	struct sigaction action = { .sa_handler = note_interrupt, .sa_flags = SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
	sigaction(SIGPIPE, &action, NULL);
}

uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

void *must(void *allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
	return allocated;
}
