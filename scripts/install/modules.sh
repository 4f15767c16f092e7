#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: modules.sh install RELEASE KDIR
#        modules.sh uninstall
#
# The modules' share of `make install` and `make uninstall`. Reads DESTDIR, and
# MODULE_KEY and MODULE_CERT to sign with. Loads and unloads nothing.
set -eu

PATH=$PATH:/usr/sbin:/sbin
tree=${DESTDIR:-}/lib/modules

# A staged tree is indexed by whoever unpacks it.
refresh() {
	[ -z "${DESTDIR:-}" ] || return 0
	depmod "$1"
	scripts/install/refresh-initramfs.sh "$1"
}

install_modules() {
	staged=$(mktemp -d)
	trap 'rm -rf "$staged"' EXIT
	"${STRIP:-strip}" -g -o "$staged/ib_cep.ko" kernel/ib_cep.ko
	"${STRIP:-strip}" -g -o "$staged/ib-cm.ko" kernel/ib_cm/ib_cm.ko
	if [ -n "${MODULE_KEY:-}" ]; then
		for module in "$staged"/*.ko; do
			"$2/scripts/sign-file" sha256 "$MODULE_KEY" "${MODULE_CERT:?}" "$module"
		done
	fi
	install -D -m 644 -t "$tree/$1/updates" "$staged"/*.ko
	scripts/install/consumer-files.sh "$tree/$1/ib-cep"
	refresh "$1"
}

# From every kernel, since the rules that they all share go too.
uninstall_modules() {
	for module in "$tree"/*/updates/ib_cep.ko; do
		[ -e "$module" ] || continue
		kernel=${module%/updates/*}
		rm -rf "$module" "$kernel/updates/ib-cm.ko" "$kernel/ib-cep"
		rmdir --ignore-fail-on-non-empty "$kernel/updates"
		refresh "${kernel##*/}"
	done
}

case $1 in
install) install_modules "$2" "$3" ;;
uninstall) uninstall_modules ;;
esac
