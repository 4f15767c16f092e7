# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

cep-driver_SOURCES := $(wildcard tests/guest/programs/driver/*.c)
cep-driver_LINK := -ljson-c

$(call test_program,cep-abi32,tests/guest/programs/cep-abi.c,,-m32)

cep-crowd_SOURCES := $(wildcard tests/guest/programs/crowd/*.c)
cep-race_SOURCES := $(wildcard tests/guest/programs/race/*.c)
