# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# User-space build. Each directory describes its products in a build.mk:
#
#   $(call library,SONAME,SOURCES,VERSION_MAP,LINK,FLAGS)	build/lib/SONAME
#   $(call program,NAME,SOURCES,LINK,FLAGS)			build/bin/NAME
#   $(call test_program,NAME,SOURCES,LINK,FLAGS)		build/tests/bin/NAME
#
# Paths are relative to the top of the tree. LINK holds linker arguments; those
# under build/, such as $(LIBUCM), are built first. FLAGS apply to compiling and
# linking. Each product has its own objects, so a source can be built twice
# with different flags.

CFLAGS ?= -O2 -g
WERROR ?= -Werror
RPATH ?= -Wl,-rpath,'$$ORIGIN/../lib'
TEST_RPATH := -Wl,-rpath,'$$ORIGIN/../../lib'
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Iuapi -Iuser/libucm/include \
	      -Wall -Wextra -Wno-missing-field-initializers -Wmissing-prototypes \
	      -Wstrict-prototypes $(WERROR)
LIBUCM := build/lib/libucm.so.1

# quiet(ACTION): prefix for a command that makes $@; V=1 shows the command.
quiet = @mkdir -p $(@D)$(if $(V),; set -x;, && $(if $(findstring s,$(firstword -$(MAKEFLAGS))),,\
	printf '  %-4s %s\n' $(1) $@ &&))
objects = $(patsubst %.c,build/obj/$(1)/%.o,$(2))

# product(PATH under build/, SOURCES, LINK, FLAGS, GOAL)
define product
$(5): build/$(1)

build/$(1): $(call objects,$(1),$(2)) $(filter build/%,$(3))
	$$(call quiet,LD) $$(CC) $$(CFLAGS) $(4) $$(LDFLAGS) -o $$@ $(call objects,$(1),$(2)) \
		-Wl,--as-needed -Wl,-rpath-link,build/lib $(3)

build/obj/$(1)/%.o: %.c user/user.mk $(lastword $(filter %.mk,$(MAKEFILE_LIST)))
	$$(call quiet,CC) $$(CC) $(4) $$(BASE_FLAGS) $$(CPPFLAGS) $$(CFLAGS) -MMD -MP -c -o $$@ $$<

compile-flags::
	@for source in $(2); do echo $$$$source $(4) $$(BASE_FLAGS); done

DEPENDENCY_FILES += $(patsubst %.o,%.d,$(call objects,$(1),$(2)))
endef

library_link = -shared -Wl,-z,defs -Wl,-soname,$(1) -Wl,--version-script,$(2)
library = $(eval $(call product,lib/$(1),$(2),$(call library_link,$(1),$(strip $(3))) $(4),\
	-fPIC $(5),user))$(eval build/lib/$(1): $(3))
program = $(eval $(call product,bin/$(1),$(2),$(3) $$(RPATH),$(4),user))
test_program = $(eval $(call product,tests/bin/$(1),$(2),$(3) $$(TEST_RPATH),$(4),test-programs))

.PHONY: user test-programs compile-flags
user:
test-programs: user

include $(sort $(wildcard user/*/build.mk)) $(sort $(wildcard tests/*/build.mk scripts/*/build.mk))

# Each tests/guest/programs/NAME.c is a program. A build.mk may add to it
# through NAME_SOURCES, NAME_LINK and NAME_FLAGS.
GUEST_LINK := $(LIBUCM) -libverbs -lrdmacm -pthread
$(foreach name,$(basename $(notdir $(wildcard tests/guest/programs/*.c))),\
	$(call test_program,$(name),\
		tests/guest/programs/$(name).c $($(name)_SOURCES),\
		$($(name)_LINK) $(GUEST_LINK),$($(name)_FLAGS)))

-include $(DEPENDENCY_FILES)
