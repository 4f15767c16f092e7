# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

.PHONY: bench
bench: setup
	@$(PYTHON) tests/bench/bench.py $(if $(KERNEL),--kernel=$(KERNEL)) $(BENCH)
	$(if $(BENCH),,@$(MAKE) --no-print-directory bench-job)
