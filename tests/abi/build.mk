# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

.PHONY: abi-baseline
abi-baseline: user
	python3 -B tests/abi/interface.py
