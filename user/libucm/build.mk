# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(call library,libucm.so.1,$(wildcard user/libucm/*.c),user/libucm/libucm.map,-libverbs)
