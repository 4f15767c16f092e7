# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(foreach source,$(wildcard user/examples/job/*.c),\
	$(call test_program,$(basename $(notdir $(source))),$(source),\
		build/lib/libucm-job.so.1 -libverbs,-Iuser/job/include))
