# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

$(call test_program,cepctl-crowded,$(wildcard user/cepctl/*.c) tests/cepctl/crowded_cm.c,\
	$(LIBUCM) -libverbs $$(CEPCTL_LIBS),$$(CEPCTL_FLAGS) -DCEP_VERSION=\"\")

STAGED_WRAPS := -Wl,--wrap=fopen,--wrap=glob,--wrap=access,--wrap=geteuid,--wrap=read_cm_ids \
		-Wl,--wrap=getifaddrs,--wrap=freeifaddrs,--wrap=stat,--wrap=klogctl
$(call test_program,cepctl-staged,$(wildcard user/cepctl/*.c tests/cepctl/staged_*.c),\
	$(LIBUCM) -libverbs $$(CEPCTL_LIBS) $$(STAGED_WRAPS),\
	$$(CEPCTL_FLAGS) -iquote user/cepctl -DCEP_VERSION=\"\" -fsanitize=address,undefined)
