#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# In a root that has only the files of Debian's essential packages: installs /shared/base.
set -eu

mkdir -p /var/lib/dpkg /etc/dpkg/dpkg.cfg.d
touch /var/lib/dpkg/status
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d

# Indexing and packing the modules that no guest needs would take minutes under emulation.
{
	echo force-unsafe-io
	printf 'path-exclude=%s\n' '/usr/share/doc/*' '/usr/share/locale/*' '/usr/share/man/*' \
		'/usr/src/*/vmlinux' '/boot/System.map*' '*/modules/*/kernel/*.ko*'
	printf 'path-include=%s\n' '/usr/share/doc/libucm*' '/usr/share/man/man?/*cep*' \
		'/usr/share/man/man?/libucm*' '/usr/share/man/man?/*.[18].gz'
	printf 'path-include=*/modules/*/kernel/%s.ko*\n' 'drivers/infiniband/core/*' \
		'drivers/infiniband/sw/rxe/*' 'drivers/nvme/common/*' 'drivers/nvme/host/*' \
		'*/virtio' '*/virtio_[rp][ic]*' '*/virtio_blk' '*/virtio_net' '*/virtio_console' \
		'*failover' '*udp_tunnel' '*/crc*' '*/t10-pi' '*/9p' '*/9pnet' '*/9pnet_virtio' \
		'*/netfs' '*/fscache' '*/ext4' '*/jbd2' '*/mbcache' '*/configfs' '*/autofs4'
} >/etc/dpkg/dpkg.cfg.d/small

ldconfig
ln -s mawk /usr/bin/awk
cd /shared/base
# The sandbox has only one user to own files.
export FAKEROOTDONTTRYCHOWN=1
fakeroot-sysv sh -ec '
	dpkg --force-depends --install base-passwd_*.deb
	dpkg --force-depends --install base-files_*.deb
	dpkg --force-depends --unpack ./*.deb
	dpkg --force-depends --configure --pending'
