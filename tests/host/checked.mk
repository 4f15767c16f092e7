# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The fuzzer and the unit tests. They share their objects of kernel/, so their
# coverage adds up.

UNIT_SOURCES := $(wildcard tests/host/units/*.c) $(addprefix tests/host/selftest/,main.c connect.c)

$(call host_program,cep-fuzz,checked,$(wildcard tests/host/fuzz/*.c),-fsanitize=fuzzer)
$(call host_program,cep-units,checked,$(UNIT_SOURCES))

# Only new paths through kernel/ make an input worth keeping.
UNINSTRUMENTED := -fno-sanitize=fuzzer-no-link -fno-profile-instr-generate -fno-coverage-mapping
build/obj/host-checked/tests/%.o: MODULE_FLAGS = $(UNINSTRUMENTED)
