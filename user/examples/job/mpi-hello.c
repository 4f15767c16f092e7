// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A plain MPI program, which knows nothing of ib_cep. Each rank greets every other.
 * With a file's name as its argument, it then stays connected while that file exists.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char (*hosts)[MPI_MAX_PROCESSOR_NAME], (*greetings)[MPI_MAX_PROCESSOR_NAME];
	int rank, ranks, len;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	greetings = calloc(2 * (size_t)ranks, sizeof(*greetings));
	if (!greetings)
		return MPI_Abort(MPI_COMM_WORLD, 1);
	hosts = greetings + ranks;
	for (int i = 0; i < ranks; i++)
		MPI_Get_processor_name(greetings[i], &len);
	MPI_Alltoall(greetings, sizeof(*greetings), MPI_CHAR, hosts, sizeof(*hosts), MPI_CHAR,
		     MPI_COMM_WORLD);

	printf("rank %d has heard from", rank);
	for (int i = 0; i < ranks; i++)
		printf("%s %d on %s", i ? "," : "", i, hosts[i]);
	puts("");
	fflush(stdout);
	free(greetings);

	while (argc > 1 && !access(argv[1], F_OK))
		usleep(100000);
	return MPI_Finalize();
}
