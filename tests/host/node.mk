# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The node that scenarios use in place of a guest, and the guests' programs as
# shared objects for it.

NODE_EXPORTS := -Wl,--export-dynamic-symbol='node_*'
$(call host_program,cep-node,checked,$(wildcard tests/host/node/*.c),$$(NODE_EXPORTS))

NODE_SANITIZERS := -fPIC -fsanitize=address,undefined -fno-sanitize-recover=all
NODE_WRAPS := open fopen close ioctl read poll clock_gettime sigaction pause __getdelim feof \
	puts printf
NODE_LINK := -shared -Wl,-Bsymbolic $(NODE_WRAPS:%=-Wl,--wrap=%) -libverbs -ljson-c
NODE_LIBRARIES := $(wildcard user/libucm/*.c tests/host/node/program/*.c)

node_program = $(eval $(call product,tests/bin/$(1).so,tests/guest/programs/$(1).c \
	$($(1)_SOURCES) $(NODE_LIBRARIES),$$(NODE_LINK),$$(NODE_SANITIZERS),node-programs))
$(foreach name,cep-driver cep-crowd,$(call node_program,$(name)))

# The sanitizers' run-time is the node's.
build/obj/tests/bin/cep-%.so/%.o build/tests/bin/cep-%.so: CC = clang
