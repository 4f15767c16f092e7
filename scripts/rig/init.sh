#!/busybox sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=dash
#
# The initramfs: makes a writable root out of the host's, and starts the agent.
set -e

# overlay NAME LOWER MOUNT_POINT: writes go to memory.
overlay() {
	mkdir -p "/memory/$1" "/memory/$1-work" "$3"
	mount -t overlay -o "lowerdir=$2,upperdir=/memory/$1,workdir=/memory/$1-work" "$1" "$3"
}

/busybox mkdir -p /proc /memory /host /kernel /checkout
/busybox mount -t proc proc /proc
for module in /*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done

ninep=trans=virtio,version=9p2000.L,msize=512000
for share in host kernel checkout; do
	mount -t 9p -o "$ninep,ro,cache=loose" "$share" "/$share"
done
mount -t tmpfs -o size=90% memory /memory
overlay root /kernel:/host /new
overlay checkout /checkout /new/checkout

cd /new
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t devtmpfs devtmpfs dev
mkdir -p dev/pts dev/shm shared
mount -t devpts devpts dev/pts
for directory in tmp run dev/shm; do
	mount -t tmpfs tmpfs "$directory"
done
mount -t 9p -o "$ninep" shared shared
mount -t debugfs debugfs sys/kernel/debug
mount -t tracefs tracefs sys/kernel/tracing
mount -t cgroup2 cgroup2 sys/fs/cgroup
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

until port=$(ls dev/vport*p1 2>/dev/null); do
	usleep 10000
done

ulimit -l unlimited
ulimit -n 65536
# The kernel's command line names the programs of another processor.
build=/checkout/${programs:-build}
export HOME=/tmp SHELL=/bin/bash LD_LIBRARY_PATH="$build/lib"
export PATH="$build/bin:$build/tests/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
exec /busybox switch_root /new "$build/tests/bin/rig-agent" "/$port"
