# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

subdir-ccflags-y += -I$(src)/uapi -I$(src)/kernel/include -I$(src)/kernel

obj-m += kernel/
ifeq ($(CEP_TESTS),1)
obj-m += tests/
endif
