// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: mpi-check CHECK...
 *
 * What hpcc and NetPIPE leave out. Each rank's partner is the one half the job away.
 */
#include <err.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define LONG_MESSAGE (600 << 10)
#define PATIENCE_S 60

#define require(condition) do {						\
	if (!(condition))						\
		errx(1, "rank %d, line %d: %s", rank, __LINE__, #condition);	\
} while (0)

static int rank, ranks, partner;
static bool leads;

static uint32_t *map(void *at)
{
	uint32_t *words = mmap(at, LONG_MESSAGE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);

	require(words != MAP_FAILED);
	return words;
}

static void fill(uint32_t *words, int len, uint32_t seed)
{
	for (uint32_t i = 0; i < len / sizeof(*words); i++)
		words[i] = seed << 24 | i;
}

static bool is_filled(const uint32_t *words, int len, uint32_t seed)
{
	for (uint32_t i = 0; i < len / sizeof(*words); i++)
		if (words[i] != (seed << 24 | i))
			return false;
	return true;
}

/* A registration that outlived its pages would move the data of an earlier round. */
static void check_remap(void)
{
	uint32_t *words = map(NULL);

	for (int round = 1; round <= 4; round++) {
		if (leads) {
			fill(words, LONG_MESSAGE, round);
			require(!mprotect(words, LONG_MESSAGE, PROT_READ));
			MPI_Send(words, LONG_MESSAGE, MPI_BYTE, partner, 0, WORLD);
			require(!mprotect(words, LONG_MESSAGE, PROT_READ | PROT_WRITE));
		} else {
			MPI_Recv(words, LONG_MESSAGE, MPI_BYTE, partner, 0, WORLD, MPI_STATUS_IGNORE);
			require(is_filled(words, LONG_MESSAGE, round));
		}
		require(!(round == 2 ? madvise(words, LONG_MESSAGE, MADV_DONTNEED) :
				       munmap(words, LONG_MESSAGE)));
		if (round % 2)
			map(words);
	}
}

static void receive_probed(uint32_t *words, int len)
{
	MPI_Message message;
	MPI_Status status;
	int count;

	MPI_Probe(MPI_ANY_SOURCE, 2, WORLD, &status);
	MPI_Get_count(&status, MPI_BYTE, &count);
	require(status.MPI_SOURCE == partner && count == len);
	MPI_Mprobe(partner, MPI_ANY_TAG, WORLD, &message, &status);
	require(status.MPI_TAG == 1);
	MPI_Recv(words, len, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
	require(status.MPI_TAG == 2 && is_filled(words, len, 2));
	MPI_Mrecv(words, len, MPI_BYTE, &message, &status);
	require(is_filled(words, len, 1));
}

static void check_probe(void)
{
	uint32_t *words[] = { map(NULL), map(NULL) };
	MPI_Request requests[2];
	MPI_Status status;
	int cancelled;

	MPI_Irecv(words[0], 4, MPI_BYTE, partner, 1, WORLD, requests);
	MPI_Cancel(requests);
	MPI_Wait(requests, &status);
	MPI_Test_cancelled(&status, &cancelled);
	require(cancelled);
	for (int len = 8; len <= LONG_MESSAGE; len *= 32) {
		MPI_Barrier(WORLD);
		if (!leads) {
			receive_probed(words[0], len);
			continue;
		}
		fill(words[0], len, 1);
		fill(words[1], len, 2);
		MPI_Isend(words[0], len, MPI_BYTE, partner, 1, WORLD, &requests[0]);
		MPI_Issend(words[1], len, MPI_BYTE, partner, 2, WORLD, &requests[1]);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
}

/* As the first check, it covers connecting too. The receiver calls nothing until it has the data. */
static void check_busy(void)
{
	uint32_t *words = map(NULL);
	const volatile uint32_t *last = &words[LONG_MESSAGE / sizeof(*words) - 1];
	time_t deadline = time(NULL) + PATIENCE_S;
	MPI_Request request;

	if (leads) {
		fill(words, LONG_MESSAGE, 1);
		MPI_Send(words, LONG_MESSAGE, MPI_BYTE, partner, 0, WORLD);
		return;
	}
	MPI_Irecv(words, LONG_MESSAGE, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
	while (!*last && time(NULL) < deadline)
		usleep(1000);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	require(time(NULL) < deadline && is_filled(words, LONG_MESSAGE, 1));
}

static void check_alltoall(void)
{
	int *numbers = calloc(2 * (size_t)ranks, sizeof(*numbers));

	require(numbers);
	for (int i = 0; i < ranks; i++)
		numbers[i] = rank * ranks + i;
	MPI_Alltoall(numbers, 1, MPI_INT, numbers + ranks, 1, MPI_INT, WORLD);
	for (int i = 0; i < ranks; i++)
		require(numbers[ranks + i] == i * ranks + rank);
	free(numbers);
}

/* The last rank is killed, while the others wait for it in a receive or a long send. */
static void check_death(void)
{
	uint32_t *words = map(NULL);
	int victim = ranks - 1, err;

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	if (rank == victim) {
		for (int i = 0; i < victim; i++)
			MPI_Recv(NULL, 0, MPI_BYTE, i, 1, WORLD, MPI_STATUS_IGNORE);
		raise(SIGKILL);
	}
	MPI_Send(NULL, 0, MPI_BYTE, victim, 1, WORLD);
	err = rank % 2 ? MPI_Send(words, LONG_MESSAGE, MPI_BYTE, victim, 2, WORLD) :
			 MPI_Recv(words, 4, MPI_BYTE, victim, 2, WORLD, MPI_STATUS_IGNORE);
	printf("rank %d: the call %s\n", rank, err == MPI_SUCCESS ? "succeeded" : "failed");
	exit(1);
}

static void run(const char *name)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} checks[] = {
		{ "alltoall", check_alltoall }, { "busy", check_busy }, { "death", check_death },
		{ "probe", check_probe }, { "remap", check_remap },
	};
	size_t i = 0;

	while (strcmp(checks[i].name, name) != 0)
		require(++i < sizeof(checks) / sizeof(*checks));
	checks[i].run();
	MPI_Barrier(WORLD);
	if (!rank)
		printf("%s: ok\n", name);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	require(ranks % 2 == 0);
	partner = (rank + ranks / 2) % ranks;
	leads = rank < partner;
	for (int i = 1; i < argc; i++)
		run(argv[i]);
	return MPI_Finalize();
}
