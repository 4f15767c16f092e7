# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(call test_program,mpi-check,tests/provider/programs/mpi-check.c,$(MPI_LINK),$(MPI_FLAGS))
