#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: find-ofed.sh RELEASE [ROOT]
#
# If that kernel's ib_core is a vendor's, prints the directory with its headers and
# Module.symvers, or fails. A ROOT that lacks the kernel is only a staging directory.
set -eu

PATH=$PATH:/usr/sbin:/sbin
release=$1
root=${2:-}
[ -e "$root/lib/modules/$release/modules.dep" ] || root=

ib_core=$(modinfo -b "${root:-/}" -k "$release" -n ib_core 2>/dev/null) || exit 0
[ -f "$ib_core" ] && [ "$(modinfo -F intree "$ib_core")" != Y ] || exit 0

# Trees outlive their modules, and "default" may be any kernel's.
describes_the_modules() {
	for module in "$ib_core" "${ib_core%/*}"/ib_cm.ko*; do
		modprobe --show-exports "$module"
	done | awk 'NR == FNR { version[$2] = $1; next }
		    $2 in version { same++; if (version[$2] "" != $1 "") exit same = 0 }
		    END { exit !same }' "$1" -
}

for name in "$(uname -m)/$release" "$release" default; do
	for tree in "$root/usr/src/ofa_kernel/$name" "$root/usr/src/ofa_kernel-dkms/$name"; do
		if [ -s "$tree/Module.symvers" ] && describes_the_modules "$tree/Module.symvers"; then
			realpath "$tree"
			exit
		fi
	done
done

echo "error: the ib_core of Linux $release is a vendor's, $ib_core, and no headers in" \
	"$root/usr/src/ofa_kernel match it. Install the vendor's development package." >&2
exit 1
