# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The fuzzer and the unit tests. They share their objects of kernel/, so their
# coverage adds up.

$(call host_program,cep-fuzz,checked,$(wildcard tests/host/fuzz/*.c),-fsanitize=fuzzer)
$(call host_program,cep-units,checked,$(wildcard tests/host/units/*.c))
