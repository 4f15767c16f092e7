# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

obj-$(if $(CEP_TESTS),m) += tests/
