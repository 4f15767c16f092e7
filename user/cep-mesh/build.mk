# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(call program,cep-mesh,$(wildcard user/cep-mesh/*.c),build/lib/libucm-job.so.1 -ljson-c,\
	-Iuser/job/include -DCEP_VERSION=\"$(VERSION)\")
