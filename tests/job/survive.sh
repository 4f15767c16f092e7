#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# survive.sh DIRECTORY COMMAND...: runs a rank under Hydra so that its death spares the others.
#
# Even with -disable-auto-cleanup, Hydra ends the job if its own child dies of a
# signal; and it sends SIGUSR1 to the survivors, which all must be ready for.
trap '' USR1
directory=$1
shift
touch "$directory/up.${PMI_RANK:?}"
for ((rank = 0; rank < ${PMI_SIZE:?}; rank++)); do
	until [ -e "$directory/up.$rank" ]; do
		sleep 0.05
	done
done
"$@"
exit 0
