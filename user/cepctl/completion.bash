# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash

_cepctl() {
	local cur prev words cword command word choices

	_init_completion -n : || return
	for word in "${words[@]:1:cword-1}"; do
		[[ $command || $word == -* ]] || command=$word
	done

	case $prev in
	--state)
		choices='connecting closing resolving resolved listen req-sent req-rcvd rep-sent
			rep-rcvd established lap-sent lap-rcvd dreq-sent dreq-rcvd peer-gone
			timewait sidr-req-sent sidr-req-rcvd'
		;;
	--cause)
		choices='no-route not-rdma no-neighbour neighbours-full port-down no-sa no-path
			no-source no-memory unanswered peer-stalled peer-closed rejected gave-up
			no-listener backlog refused stalled mtu service-taken stale peer-dead
			peer-restarted killed program-died device-gone'
		;;
	--since | -S) choices='10m 1h today yesterday' ;;
	--user) choices=$(compgen -u) ;;
	--mtu) choices='256 512 1024 2048 4096' ;;
	--device | -d) choices=$(ls /sys/class/infiniband 2>/dev/null) ;;
	--source | -I | --local) choices=$("$1" ports -H | awk '$NF != "-" { print $NF }') ;;
	*)
		if [[ $cur == -* ]]; then
			choices=$("$1" ${command:+"$command"} --help 2>/dev/null |
				sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
		else
			case $command in
			'' | help) choices='doctor help history kill list ping ports probe report stats switch watch' ;;
			report) _filedir; return ;;
			switch) choices='ours stock' ;;
			ports | stats) choices=$(ls /sys/class/infiniband 2>/dev/null) ;;
			ping | probe) [[ $prev == -* ]] || choices=$(compgen -A hostname) ;;
			esac
		fi
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
	__ltrim_colon_completions "$cur"
}

complete -F _cepctl cepctl
