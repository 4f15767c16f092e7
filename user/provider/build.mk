# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The libfabric provider is optional, and needs libfabric's headers for providers.
LIBFABRIC ?= $(shell pkg-config --exists libfabric && $(CC) $$(pkg-config --cflags libfabric) \
	-include rdma/providers/fi_prov.h -E -x c /dev/null >/dev/null 2>&1 && echo yes)
ifeq ($(LIBFABRIC),yes)
PROVIDER := build/lib/libfabric/libcep-fi.so
PROVIDER_SOURCES := $(wildcard user/provider/*.c)
PROVIDER_FLAGS := $(JOB_INCLUDE) $(shell pkg-config --cflags libfabric) -pthread \
	-DCEP_MAJOR=$(word 1,$(subst ., ,$(VERSION))) -DCEP_MINOR=$(word 2,$(subst ., ,$(VERSION)))
PROVIDER_RPATH := $(subst /../lib,/..,$(RPATH))
# libfabric unloads providers at exit, when an endpoint's thread may still run.
PROVIDER_LINK := -shared -Wl,-z,defs -Wl,-z,nodelete $(LIBUCM_JOB) -libverbs \
	$(shell pkg-config --libs libfabric)

$(eval $(call product,lib/libfabric/libcep-fi.so,$(PROVIDER_SOURCES),\
	$(PROVIDER_LINK) $$(PROVIDER_RPATH),-fPIC -fvisibility=hidden $(PROVIDER_FLAGS),user))
endif
