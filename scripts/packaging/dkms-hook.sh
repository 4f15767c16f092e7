#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage, from dkms.conf: dkms-hook.sh make RELEASE ARGUMENT...
#                        dkms-hook.sh build|install|remove RELEASE BUILT INSTALLED
#        from dkms-sync: dkms-hook.sh describe RELEASE
#
# DKMS's steps know only of modules. This carries with them the files for kernel
# consumers, and a description of what the modules were built for.
set -eu

scripts=${0%/*}/..

describe() {
	ofed=$("$scripts/install/find-ofed.sh" "$1")
	cksum <"$scripts/../kernel/version.h"
	cksum "/lib/modules/$1/build/Module.symvers"
	[ -z "$ofed" ] || cksum "$ofed/Module.symvers" "$ofed"/include/rdma/*.h | LC_ALL=C sort
}

make_modules() {
	ofed=$("$scripts/install/find-ofed.sh" "$2")
	shift 2
	make -j"$(nproc)" OFA_DIR="$ofed" "$@"
}

case $1 in
make) make_modules "$@" ;;
build) "$scripts/install/consumer-files.sh" "$3" && describe "$2" >"$3/built-for" ;;
install) rm -rf "$4" && cp -r "$3" "$4" ;;
remove) rm -rf "$4" ;;
describe) describe "$2" ;;
esac
