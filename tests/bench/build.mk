# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(call test_program,connbench,$(wildcard tests/bench/connbench*.c),\
	$(LIBUCM) -libverbs -lrdmacm -lbsd -pthread)

.PHONY: bench
bench:
	@scripts/setup.sh build demo mpi test bench
	@$(PYTHON) tests/bench/bench.py $(if $(KERNEL),--kernel=$(KERNEL)) $(BENCH)
	$(if $(BENCH),,@$(MAKE) --no-print-directory bench-job)
