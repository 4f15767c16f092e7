#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage, in a guest that has just booted: guest-setup.sh NAME ETH0_V4 ETH0_V6 ETH1_V4 ETH1_V6
set -euo pipefail

cd /proc/sys
echo "$1" >kernel/hostname
# Addresses are usable at once, and an idle network is silent.
for interface in all default eth0 eth1; do
	echo 0 >"net/ipv6/conf/$interface/accept_dad"
	echo 0 >"net/ipv6/conf/$interface/router_solicitations"
done

ip -batch - <<-END
	address add $2/24 dev eth0
	address add $3/64 dev eth0 nodad
	address add $4/24 dev eth1
	address add $5/64 dev eth1 nodad
	link set lo up
	link set eth0 up
	link set eth1 up
END

mkdir /run/modprobe.d
# Older kernels' rxe needs this, and does not say so.
modprobe -q crc32_generic || true
modprobe rdma_rxe
rdma link add rxe0 type rxe netdev eth0
echo 7 >kernel/printk
