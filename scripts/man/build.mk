# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

.PHONY: man
man:
	@rm -rf build/man
	@PYTHONPATH=scripts python3 -B -m man $(VERSION) build/man
