# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

MAKE_MAN_PAGES = PYTHONPATH=scripts python3 -B -m man $(VERSION)

.PHONY: man
man:
	@rm -rf build/man
	@$(MAKE_MAN_PAGES) build/man
