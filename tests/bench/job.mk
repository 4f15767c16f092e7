# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(call test_program,job-bench,tests/bench/job-bench.c,$(LIBUCM_JOB),$(JOB_INCLUDE))
$(call test_program,job-bench-rxm,tests/bench/job-bench-rxm.c,-lfabric)

.PHONY: bench-job
bench-job: setup
	@$(PYTHON) tests/bench/job.py $(JOB_BENCH)

$(call test_program,mpi-bench,tests/bench/mpi-bench.c,$(MPI_LINK),$(MPI_FLAGS))

.PHONY: bench-mpi
bench-mpi: setup
	@$(PYTHON) tests/bench/mpi.py $(MPI_BENCH)
