# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The modules on the host, over tests/host/shim. They are compiled once for each
# flavour, and all programs of a flavour share the objects:
#
#   $(call host_program,NAME,FLAVOUR,SOURCES,LINK)	build/tests/bin/NAME
#
# tests/conftest.py builds a program when a test first asks for it.

HOST_INCLUDE := build/shim/include
HOST_HEADERS := $(HOST_INCLUDE)/.stamp
HOST_FLAGS := -include tests/host/shim/kernel.h -Ikernel -Ikernel/include -Itests/host \
	-isystem $(HOST_INCLUDE) -fno-strict-aliasing -fno-strict-overflow -fno-pie
HOST_WARNINGS := -Wno-unused-parameter -Wno-missing-field-initializers -Wno-sign-compare \
	-Wno-type-limits -Wno-pointer-sign
MODULE_SOURCES := $(sort $(filter-out %.mod.c,$(wildcard kernel/*.c kernel/*/*.c)))
SHIM_SOURCES := $(sort $(wildcard tests/host/shim/*.c))

HOST_CC_fast = $(CC) -O2 -g
# Comparisons and stack depth are not traced: addresses would get into a seeded run.
HOST_CC_checked = clang -O1 -gline-tables-only -fno-omit-frame-pointer \
	-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
	-fno-sanitize-coverage=trace-cmp,stack-depth -fprofile-instr-generate -fcoverage-mapping \
	-fcoverage-compilation-dir=.

$(HOST_HEADERS): tests/host/shim/headers.sh $(MODULE_SOURCES) $(wildcard kernel/*.h kernel/*/*.h)
	$(call quiet,GEN) $< "$$($(PYTHON) -c 'from rig import kernels; print(kernels.source())')" \
		$(@D) && touch $@

define host_flavour
build/obj/host-$(1)/%.o: %.c tests/host/build.mk | $(HOST_HEADERS)
	$$(call quiet,CC) $$(HOST_CC_$(1)) $(HOST_FLAGS) $$(BASE_FLAGS) $(HOST_WARNINGS) \
		$$(MODULE_FLAGS) -MMD -MP -c -o $$@ $$<

build/obj/host-$(1)/kernel/%.o: MODULE_FLAGS = -DMODULE -DCEP_HAVE_FLUSH_ACCESS \
	-DCEP_HAVE_UNSIGNED_PATH_COUNT \
	-DKBUILD_MODNAME='"$$(if $$(findstring /ib_cm/,$$@),ib_cm,ib_cep)"'
DEPENDENCY_FILES += $(patsubst %.o,%.d,$(call objects,host-$(1),$(MODULE_SOURCES) $(SHIM_SOURCES)))
endef

# Not position-independent: clang 14's ASan cannot start if that moves the program too far.
define host_link
host-programs: build/tests/bin/$(1)

build/tests/bin/$(1): $(call objects,host-$(2),$(3) $(MODULE_SOURCES) $(SHIM_SOURCES)) \
		tests/host/shim/module.lds
	$$(call quiet,LD) $$(HOST_CC_$(2)) -no-pie -Wl,-T,tests/host/shim/module.lds -o $$@ \
		$$(filter %.o,$$^) $(4)

HOST_SOURCES += $(3)
DEPENDENCY_FILES += $(patsubst %.o,%.d,$(call objects,host-$(2),$(3)))
endef

host_program = $(eval $(call host_link,$(1),$(2),$(3),$(4)))

$(foreach flavour,fast checked,$(eval $(call host_flavour,$(flavour))))

SIM_SOURCES := $(wildcard tests/host/sim/*.c) tests/host/names.c

$(call host_program,cep-states,fast,tests/host/states.c tests/host/names.c)
$(call host_program,cep-sim,fast,$(SIM_SOURCES))
$(call host_program,cep-sim-checked,checked,$(SIM_SOURCES))
$(call host_program,cep-shim-test,fast,$(wildcard tests/host/selftest/*.c))
include tests/host/checked.mk tests/host/node.mk

compile-flags:: | $(HOST_HEADERS)
	@for source in $(sort $(HOST_SOURCES) $(SHIM_SOURCES)); do \
		echo $$source $(HOST_FLAGS) $(BASE_FLAGS); done

.PHONY: host-programs states
states: build/tests/bin/cep-states
	sed -i '/^<!-- Generated/q' Documentation/states.md
	$< >> Documentation/states.md
