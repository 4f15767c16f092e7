#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage, in a tree whose modules are built: consumer-files.sh DIRECTORY
#
# Writes what another module needs to build against ib_cep.
set -eu

install -D -m 644 -t "$1/include/rdma" kernel/include/rdma/ib_cep.h uapi/rdma/ib_user_cep.h
# Without ib_cm's symbols, which the kernel's own list has.
awk '$3 ~ /(^|\/)ib_cep$/' Module.symvers >"$1/Module.symvers"
chmod 644 "$1/Module.symvers"
