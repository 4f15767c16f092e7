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

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

uint64_t now_us(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t epoch_us(void)
{
	return read_clock(CLOCK_REALTIME);
}

void *must(void *allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
	return allocated;
}

/* Returns the array with room for one more item. Its size doubles as it fills. */
void *grow(void *array, size_t count, size_t item_size)
{
	return count & (count - 1) ? array : must(reallocarray(array, 2 * count ?: 1, item_size));
}
