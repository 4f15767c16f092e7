# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(foreach source,$(wildcard user/examples/job/job-*.c),\
	$(call test_program,$(basename $(notdir $(source))),$(source),\
		build/lib/libucm-job.so.1 -libverbs,-Iuser/job/include))

# Not part of "make user", which needs no MPI.
MPI_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags ompi-c))
MPI_LINK := $(shell pkg-config --silence-errors --libs ompi-c)
$(call test_program,mpi-hello,user/examples/job/mpi-hello.c,$(MPI_LINK),$(MPI_FLAGS))
