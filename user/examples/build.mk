# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(foreach name,client server peer sidr callbacks,\
	$(call test_program,example-$(name),user/examples/$(name).c user/examples/link.c,\
		$(LIBUCM) -libverbs))
