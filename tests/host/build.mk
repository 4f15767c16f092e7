# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# kernel/protocol on the host. The CM field definitions are links into Debian's
# kernel source; shim.h stands in for every other kernel header.

HOST_INCLUDE := build/host/include
HOST_LINKED := $(addprefix $(HOST_INCLUDE)/rdma/,iba.h ibta_vol1_c12.h)
HOST_EMPTY := $(addprefix $(HOST_INCLUDE)/,rdma/ib_mad.h \
	$(addprefix linux/,bitfield.h bitops.h math64.h minmax.h unaligned.h))
HOST_FLAGS := -include tests/host/shim.h -Ikernel -Itests/host -isystem $(HOST_INCLUDE) \
	-fno-strict-aliasing
PROTOCOL := $(wildcard kernel/protocol/*.c)

$(HOST_LINKED):
	$(call quiet,LN) ln -sf "$$($(PYTHON) -c \
		'from rig import kernels; print(kernels.source())')/include/rdma/$(@F)" $@

$(HOST_EMPTY):
	$(call quiet,GEN) touch $@

compile-flags:: | $(HOST_LINKED) $(HOST_EMPTY)

# host_program(NAME, SOURCES, LINK, FLAGS): built on demand, by tests/host/conftest.py.
define host_program
$(call product,tests/bin/$(1),$(2),$(3),$(HOST_FLAGS) $(4),host-programs)
$(call objects,tests/bin/$(1),$(2)): | $(HOST_LINKED) $(HOST_EMPTY)
$(call objects,tests/bin/$(1),$(2)): CPPFLAGS += -Wno-unused-parameter \
	-Wno-missing-field-initializers -Wno-sign-compare
endef

$(eval $(call host_program,cep-states,tests/host/states.c tests/host/names.c $(PROTOCOL)))
$(eval $(call host_program,cep-sim,$(wildcard tests/host/sim/*.c) tests/host/names.c \
	$(filter-out %/table.c,$(PROTOCOL))))
$(eval $(call host_program,cep-fuzz,tests/host/fuzz.c $(PROTOCOL)))

# Not position-independent: clang 14's ASan cannot start if that moves the program too far.
# Comparisons and stack depth are not traced: addresses would get into a seeded run.
build/tests/bin/cep-fuzz: override CC := clang
build/tests/bin/cep-fuzz: override LDFLAGS := -no-pie
build/tests/bin/cep-fuzz: override CFLAGS := -O1 -g -Wno-missing-prototypes \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	-fno-sanitize-coverage=trace-cmp,stack-depth -fprofile-instr-generate -fcoverage-mapping

.PHONY: host-programs states
states: build/tests/bin/cep-states
	sed -i '/^<!-- Generated/q' Documentation/states.md
	$< >> Documentation/states.md
