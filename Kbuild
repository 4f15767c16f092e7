# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

subdir-ccflags-y += -I$(src)/uapi -I$(src)/kernel/include -I$(src)/kernel

# OFA_DIR is a vendor's RDMA stack, which takes the place of the kernel's.
export RDMA_TREE := $(or $(OFA_DIR),$(srctree))
export RDMA_SYMVERS := $(or $(OFA_DIR),$(objtree))/Module.symvers
ifneq ($(OFA_DIR),)
$(if $(wildcard $(filter /%,$(RDMA_SYMVERS))),,\
	$(error OFA_DIR must be the full path of a directory with a Module.symvers))
# No other flags come before the kernel's own directories.
NOSTDINC_FLAGS += -I$(OFA_DIR)/include -I$(OFA_DIR)/include/uapi
# The vendor's headers rely on what this one says of the kernel.
subdir-ccflags-y += $(addprefix -include ,$(wildcard $(OFA_DIR)/include/linux/compat-2.6.h))
KBUILD_EXTRA_SYMBOLS += $(RDMA_SYMVERS)
endif

obj-m += kernel/
ifeq ($(CEP_TESTS),1)
obj-m += tests/
endif
