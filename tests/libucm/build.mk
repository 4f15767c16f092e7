# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(call test_program,libucm-units,tests/libucm/units.c $(wildcard user/libucm/*.c),-libverbs,\
	-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
