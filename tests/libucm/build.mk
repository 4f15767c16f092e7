# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(call test_program,libucm-units,tests/libucm/units.c $(wildcard user/libucm/*.c),-libverbs,\
	-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)

CHANNEL_WRAPS := -Wl,--wrap=open,--wrap=ioctl
$(call test_program,libucm-channel,tests/libucm/channel.c $(wildcard user/libucm/*.c),\
	-libverbs $$(CHANNEL_WRAPS),\
	-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
