# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

LIBUCM_JOB := build/lib/libucm-job.so.1
JOB_INCLUDE := -Iuser/job/include
JOB_PMIX_SOURCE := user/job/bootstrap/libpmix.c
JOB_SOURCES := $(filter-out $(JOB_PMIX_SOURCE),$(wildcard user/job/*/*.c))

# PMIx is optional: without it the library speaks PMI-1 and takes callbacks.
PMIX ?= $(shell pkg-config --exists pmix && echo yes)
ifeq ($(PMIX),yes)
JOB_SOURCES += $(JOB_PMIX_SOURCE)
JOB_PMIX_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags pmix))
JOB_PMIX_LINK := $(shell pkg-config --libs-only-L --libs-only-l pmix)
endif

JOB_PRIVATE_INCLUDE := $(JOB_INCLUDE) -iquote user/job
JOB_FLAGS := $(JOB_PRIVATE_INCLUDE) $(JOB_PMIX_FLAGS) -pthread
JOB_LINK := $(LIBUCM) -libverbs -libumad -lnuma -lxxhash $(JOB_PMIX_LINK)

$(call library,libucm-job.so.1,$(JOB_SOURCES),user/job/libucm-job.map,\
	$(JOB_LINK) $$(RPATH),$(JOB_FLAGS))

include user/examples/job/build.mk
