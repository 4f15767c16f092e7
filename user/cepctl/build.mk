# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

CEPCTL_PACKAGES := json-c libkmod smartcols
CEPCTL_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags $(CEPCTL_PACKAGES)))
CEPCTL_LIBS := $(shell pkg-config --silence-errors --libs $(CEPCTL_PACKAGES))

$(call program,cepctl,$(wildcard user/cepctl/*.c),$(LIBUCM) -libverbs $(CEPCTL_LIBS),\
	$(CEPCTL_FLAGS) -DCEP_VERSION=\"$(VERSION)\")
