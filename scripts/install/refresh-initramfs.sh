#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: refresh-initramfs.sh RELEASE
#
# Makes that kernel's initramfs anew, if it has one, since whatever loads ib_cm there
# chooses the CM for the whole boot.
set -eu

PATH=$PATH:/usr/sbin:/sbin

# Debian's name, Red Hat's and SUSE's.
for image in "/boot/initrd.img-$1" "/boot/initramfs-$1.img" "/boot/initrd-$1"; do
	if [ ! -f "$image" ]; then
		continue
	elif command -v update-initramfs >/dev/null; then
		update-initramfs -u -k "$1"
	elif command -v dracut >/dev/null; then
		dracut --quiet --force "$image" "$1"
	fi
done
