# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

CEPCTL_PACKAGES := json-c libkmod libnl-3.0 libtracefs smartcols
CEPCTL_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(CEPCTL_PACKAGES)))
CEPCTL_LIBS = $(shell pkg-config --libs $(CEPCTL_PACKAGES))

$(call program,cepctl,$(wildcard user/cepctl/*.c),$(LIBUCM) -libverbs $$(CEPCTL_LIBS),\
	$$(CEPCTL_FLAGS) -DCEP_VERSION=\"$(VERSION)\")
