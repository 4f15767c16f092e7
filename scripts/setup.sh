#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: setup.sh LIST...
#
# Installs the Debian packages of scripts/packages/LIST that are missing.
set -euo pipefail

cd "$(dirname "$0")/packages"

apt_get() {
	local sudo=()

	((EUID == 0)) || sudo=(sudo)
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -q -o DPkg::Lock::Timeout=600 "$@"
}

wanted=$(sed -e 's/[[:space:]]*#.*//' -e '/^$/d' "${@:?name a package list}" | sort -u)
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
mapfile -t missing < <(grep -vxFf <(echo "$installed") <<<"$wanted")

# The rig downloads kernels through apt, so it needs the index in any case.
if ((${#missing[@]})) || ! compgen -G '/var/lib/apt/lists/*_Packages*' >/dev/null; then
	apt_get update
fi
if ((${#missing[@]})); then
	echo "Installing ${missing[*]}"
	apt_get install -y --no-install-recommends "${missing[@]}"
fi
