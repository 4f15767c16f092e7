#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: rdma.sh initramfs|system
#
# Makes rxe0, as a driver would an adapter's device. On the kernel's command line:
#   rig.address=ADDRESS  eth0's
#   rig.early            the initramfs does it, and loads rdma_cm
#   rig.nvme=OPTIONS     the same, and it attaches a disk
set -eu

address='' early='' nvme=''
read -r words </proc/cmdline
for word in $words; do
	case $word in
	rig.address=*) address=${word#*=} ;;
	rig.early) early=yes ;;
	rig.nvme=*) early=yes nvme=${word#*=} ;;
	esac
done
case $1:$early in initramfs: | system:yes) exit ;; esac

/sbin/modprobe -a virtio_pci virtio_net crc32_generic rdma_rxe
ip address add "$address/24" dev eth0
ip link set eth0 up
rdma link add rxe0 type rxe netdev eth0
[ -z "$early" ] || /sbin/modprobe rdma_cm
if [ -n "$nvme" ]; then
	/sbin/modprobe nvme_rdma
	until echo "$nvme" >/dev/nvme-fabrics; do sleep 1; done
fi
