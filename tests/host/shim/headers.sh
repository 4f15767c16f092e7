#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Usage: headers.sh LINUX_SOURCE DIRECTORY
#
# Fills DIRECTORY with the kernel headers that kernel/ includes. Those that hold
# only data structures and arithmetic are links into Linux's source. The rest
# are empty, since kernel.h stands in for them.
set -eu

source=$1/include
out=$2

linked='bitfield bits build_bug const container_of err hash hashtable jhash kconfig kref list
	llist log2 math minmax overflow poison rculist typecheck unaligned/packed_struct'
rdma='ib_addr ib_cache ib_cm ib_mad ib_pack ib_sa ib_sysfs ib_verbs iba rdma_cm rdma_counter
	restrack signature'
# The C library has these.
uapi='^(rdma/|uapi/|vdso/|asm/(bitsperlong|byteorder|errno|types)|'
uapi=$uapi'linux/(errno|in|in6|ioctl|limits|socket|stddef|types)\.h)'

mkdir -p "$out/linux/unaligned"
for directory in rdma uapi vdso; do
	ln -sfn "$source/$directory" "$out/$directory"
done
for name in $linked; do
	ln -sf "$source/linux/$name.h" "$out/linux/$name.h"
done

{
	find kernel/ -name '*.[ch]' -exec cat {} +
	for name in $linked; do cat "$source/linux/$name.h"; done
	for name in $rdma; do cat "$source/rdma/$name.h"; done
} | sed -n 's/^#include <\(.*\)>.*/\1/p' | sort -u | grep -Ev "$uapi" | while read -r name; do
	[ -e "$out/$name" ] || install -D -m 644 /dev/null "$out/$name"
done
