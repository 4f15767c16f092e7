#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: check-kernel.sh RELEASE [ROOT]
#
# Fails if that kernel's RDMA core is a vendor's. Its modules have their own
# structures and symbol versions, so ours could not serve them.

PATH=$PATH:/usr/sbin:/sbin

refuse() {
	echo "ib-cep cannot be installed for Linux $1: $2." >&2
	echo "It works only with the kernel's own RDMA modules. Nothing was changed." >&2
	exit 1
}

ib_core=$(modinfo -b "${2:-/}" -k "$1" -n ib_core 2>/dev/null)
case $ib_core in
'' | */"$1"/kernel/* | '(builtin)') ;;
*) refuse "$1" "its ib_core is a vendor's, $ib_core" ;;
esac

if [ -z "${2:-}" ] && [ "$1" = "$(uname -r)" ] && grep -qs O /sys/module/ib_core/taint; then
	refuse "$1" "the ib_core that runs was built outside the kernel"
fi
