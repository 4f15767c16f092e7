// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: mpi-bench DIRECTORY start|ring|pair
 *
 * Plain MPI, for tests/bench/mpi.py. Ranks meet in DIRECTORY, outside MPI, and each prints
 * lines of JSON. Sends do not block, since Open MPI's OFI path never yields in one that does.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define SMALL 8
#define LARGE (1 << 20)
#define BATCHES 5
#define SMALL_TRIPS 100
#define LARGE_TRIPS 2

static const char *directory;
static int rank, ranks;

static double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static const char *path_of(const char *stage, int number)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s.%d", directory, stage, number);
	return path;
}

/* Rank 0 looks for the others, and they for it. */
static void meet(const char *stage)
{
	for (int other = 1; !rank && other < ranks; other++)
		while (access(path_of(stage, other), F_OK))
			usleep(20000);
	if (close(creat(path_of(stage, rank), 0600)))
		err(1, "%s", path_of(stage, rank));
	while (access(path_of(stage, 0), F_OK))
		usleep(20000);
}

static void first_alltoall(double began, double initialized)
{
	int *numbers = calloc(2 * (size_t)ranks, sizeof(*numbers));

	if (!numbers)
		err(1, "calloc");
	for (int i = 0; i < ranks; i++)
		numbers[i] = rank;
	MPI_Alltoall(numbers, 1, MPI_INT, numbers + ranks, 1, MPI_INT, WORLD);
	printf("{\"began_us\": %.0f, \"initialized_us\": %.0f, \"ended_us\": %.0f}\n", began,
	       initialized, now_us());
	for (int i = 0; i < ranks; i++)
		if (numbers[ranks + i] != i)
			errx(1, "the all-to-all gave %d for %d", numbers[ranks + i], i);
	free(numbers);
	MPI_Barrier(WORLD);
}

static long pinned_kb(void)
{
	FILE *status = fopen("/proc/self/status", "re");
	char line[128];
	long kb = -1;

	while (status && fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmPin:", strlen("VmPin:")))
			kb = strtol(line + strlen("VmPin:"), NULL, 10);
	if (status)
		fclose(status);
	return kb;
}

static void transfer(char *buffer, int len, int to, int from)
{
	MPI_Request requests[2];

	MPI_Irecv(buffer + LARGE, len, MPI_BYTE, from, 0, WORLD, &requests[0]);
	MPI_Isend(buffer, len, MPI_BYTE, to, 0, WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Then it waits, with no further traffic, while its QPs are counted. */
static void ring(char *buffer)
{
	transfer(buffer, SMALL, (rank + 1) % ranks, (rank + ranks - 1) % ranks);
	printf("{\"pid\": %d, \"pinned_kb\": %ld}\n", getpid(), pinned_kb());
	while (access(path_of("counted", 0), F_OK)) {
		int found;

		MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &found, MPI_STATUS_IGNORE);
		usleep(50000);
	}
}

/* The first batch makes the connection and fills caches, and does not count. */
static void ping_pong(char *buffer, int len, int trips)
{
	for (int batch = 0; batch <= BATCHES; batch++) {
		double began = now_us();

		for (int i = 0; i < 2 * trips; i++)
			if (i % 2 == rank)
				transfer(buffer, len, !rank, MPI_PROC_NULL);
			else
				transfer(buffer, len, MPI_PROC_NULL, !rank);
		if (batch && !rank)
			printf("{\"bytes\": %d, \"one_way_us\": %.2f}\n", len,
			       (now_us() - began) / (2 * trips));
	}
}

int main(int argc, char **argv)
{
	static char buffer[2 * LARGE];
	double began;

	if (argc != 3 || !getenv("OMPI_COMM_WORLD_RANK") || !getenv("OMPI_COMM_WORLD_SIZE"))
		errx(2, "usage: mpirun mpi-bench DIRECTORY start|ring|pair");
	setlinebuf(stdout);
	directory = argv[1];
	rank = (int)strtol(getenv("OMPI_COMM_WORLD_RANK") ?: "", NULL, 10);
	ranks = (int)strtol(getenv("OMPI_COMM_WORLD_SIZE") ?: "", NULL, 10);
	meet("loaded");
	began = now_us();
	MPI_Init(&argc, &argv);
	if (!strcmp(argv[2], "start")) {
		first_alltoall(began, now_us());
	} else if (!strcmp(argv[2], "ring")) {
		ring(buffer);
	} else if (rank < 2) {
		memset(buffer, 1, sizeof(buffer));
		ping_pong(buffer, SMALL, SMALL_TRIPS);
		ping_pong(buffer, 32 << 10, 4 * LARGE_TRIPS);
		ping_pong(buffer, LARGE, LARGE_TRIPS);
	}
	return MPI_Finalize();
}
