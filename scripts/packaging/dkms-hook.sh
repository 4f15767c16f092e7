#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage, from dkms.conf: dkms-hook.sh build|install|remove BUILT INSTALLED
#
# Carries the header and Module.symvers for kernel consumers through DKMS's
# steps, which know only of modules.
set -eu

case $1 in
build) scripts/install/consumer-files.sh "$2" ;;
install) rm -rf "$3" && cp -r "$2" "$3" ;;
remove) rm -rf "$3" ;;
esac
