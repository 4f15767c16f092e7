# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

VERSION := $(shell sed -n 's/.*CEP_VERSION "\(.*\)"/\1/p' kernel/version.h)
KDIR ?= /lib/modules/$(shell uname -r)/build

# Debian's interpreter: the one that sees the python3-* packages.
PYTHON := PYTHONPATH=$(CURDIR)/scripts /usr/bin/python3
PYTEST = $(PYTHON) -m pytest $(if $(KERNEL),--kernel=$(KERNEL)) $(PYTEST_FLAGS)
# Host tests use all CPUs. Scenarios in guests are one group, which comes last.
PARALLEL := --numprocesses=auto --dist=loadgroup

.PHONY: all help modules clean setup demo demo-ib demo-mpi shell lint check test test-full soak scenario kunit

all: user modules

include user/user.mk

help:
	@echo 'make                 the modules for the running kernel (or KDIR=), and user space'
	@echo 'make user            user space alone, into build/bin and build/lib'
	@echo 'make modules         the modules alone'
	@echo 'make install         install both [PREFIX=...] [DESTDIR=...]; also uninstall'
	@echo 'make deb             Debian packages, into build/deb'
	@echo 'make rpm             RPM packages, into build/rpm'
	@echo 'make demo            two QEMU guests connect and exchange data'
	@echo 'make demo-ib         OpenSM brings up two guests on simulated InfiniBand adapters'
	@echo 'make demo-mpi        Open MPI runs a program across two guests, over the libfabric provider'
	@echo 'make check           lint and the host tests, with no guest'
	@echo 'make test            lint, host tests, KUnit and guest scenarios'
	@echo 'make test-full       the same, and the slow scenarios'
	@echo 'make soak            the long randomised runs'
	@echo 'make scenario S=NAME one file or scenario [KERNEL=host|debug|6.12|6.1|newest]'
	@echo 'make kunit           the KUnit suites'
	@echo 'make bench           the benchmarks, beside stock ib_cm [BENCH=...]'
	@echo 'make lint            style and static checks [FILES=...]'
	@echo 'make shell           a shell in a guest [KERNEL=...] [CM=ours|native|stock]'
	@echo 'make clean           remove what was built in this checkout'

modules:
	@test -d $(KDIR) || { echo "No kernel headers in $(KDIR): install them, or set KDIR." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean:
	rm -rf build
	if test -d $(KDIR); then $(MAKE) -C $(KDIR) M=$(CURDIR) clean; fi

setup:
	@scripts/setup.sh build demo fabric mpi test

demo:
	@scripts/setup.sh build demo
	@$(PYTHON) -m rig.demo

demo-ib:
	@scripts/setup.sh build demo fabric
	@$(PYTHON) -m rig.demo_ib

demo-mpi:
	@scripts/setup.sh build demo mpi
	@$(PYTHON) -m rig.demo_mpi

shell:
	@scripts/setup.sh build demo
	@$(PYTHON) -m rig.shell $(if $(KERNEL),--kernel=$(KERNEL)) $(if $(CM),--cm=$(CM))

lint: setup
	@$(PYTHON) -m lint $(FILES)

check: lint
	@$(PYTEST) --tier=check $(PARALLEL)

test: lint
	@$(PYTEST) --tier=test $(PARALLEL)

test-full: lint
	@$(PYTEST) --tier=full $(PARALLEL)

soak: setup
	@$(PYTEST) --tier=soak $(PARALLEL)

scenario: setup
	@$(PYTEST) --tier=any --scenario='$(or $(S),$(error Name a scenario: make scenario S=NAME))'

kunit: setup
	@$(PYTEST) tests/guest/test_kunit.py
