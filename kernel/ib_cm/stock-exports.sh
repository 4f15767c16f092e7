#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: nm OBJECT | stock-exports.sh versions|script|check MODULE_SYMVERS
#
# Compares an object's exports with those of the kernel's own ib_cm.
#   versions  prints the kernel's version of each, in the form that modpost reads
#   script    the same as a linker script, for an older kbuild
#   check     fails unless the object exports them all, with those versions. Give it the
#             objects' .cmd files too, where a newer kbuild keeps the versions
set -eu

awk -v mode="$1" -v symvers="$2" '
function fail(text) {
	print "error: " text >"/dev/stderr"
	exit 1
}

# Kernels mark an export with one of these two prefixes.
sub(/^(__export_symbol_|__kstrtab_)/, "", $NF) { ours[$NF] }

$NF ~ /^__crc_/ { version[substr($NF, 7)] = "0x" substr($1, length($1) - 7) }
$1 == "#SYMVER" { version[$2] = $3 }

END {
	while ((getline <symvers) > 0) {
		if ($3 !~ /(^|\/)ib_cm$/)
			continue
		found++
		if (!($2 in ours))
			missing = missing " " $2
		else if (mode == "versions")
			print "#SYMVER", $2, $1
		else if (mode == "script")
			print "__crc_" $2 " = " $1 ";"
		# A kernel without CONFIG_MODVERSIONS lists zeros.
		else if ($1 !~ /^0x0+$/ && version[$2] "" != $1 "")
			different = different " " $2
	}
	if (!found)
		fail(symvers " lists no ib_cm module to replace: the kernel needs CONFIG_INFINIBAND=m")
	if (mode == "check" && missing)
		fail("the ib_cm of this kernel exports symbols that ours lacks:" missing)
	if (different)
		fail("rdma_cm would not load, since kbuild gave other versions to:" different)
}'
