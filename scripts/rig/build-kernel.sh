#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: build-kernel.sh SOURCE CONFIG DESTINATION NAME [VARIABLE=VALUE]...
#
# Builds a kernel and lays it out in DESTINATION like an unpacked Debian one.
set -euo pipefail

source=$1 config=$2 destination=$3
objects=$destination/usr/src/linux-headers-$4
variables=("${@:5}")

kbuild() {
	make -s -C "$source" O="$objects" "${variables[@]}" "$@"
}

unset MAKEFLAGS
mkdir -p "$objects" "$destination/boot"
kbuild KCONFIG_ALLCONFIG="$config" allnoconfig
if grep ^CONFIG_ "$config" | grep -vxFf "$objects/.config"; then
	echo "$0: Kconfig refused the options above" >&2
	exit 1
fi

image=$(kbuild image_name)
kbuild -j"$(nproc)" "${image##*/}" modules
kbuild INSTALL_MOD_PATH="$destination" modules_install
cp "$objects/$image" "$destination/boot/vmlinuz-$(kbuild kernelrelease)"
find "$objects" \( -name '*.o' -o -name '.tmp_vmlinux*' \) -delete
