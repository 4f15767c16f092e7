#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# In an image: makes it a node that runs the rig's agent, and rdma.sh from either kind of initramfs.
set -eu

put() {
	install -D -m "$1" /dev/stdin "$2"
}

DRIVERS="virtio_pci virtio_blk virtio_net ext4 crc32c_generic crc32_generic rdma_rxe nvme_rdma"

install /shared/rig-agent /usr/local/sbin
install /shared/rdma.sh /usr/local/sbin/rig-rdma
env | grep -E '^(PATH|HOME|KCFLAGS|CCACHE_|DEBIAN_)' >/etc/rig.env
echo node >/etc/hostname
rm -f /var/lib/man-db/auto-update
touch /etc/.updated /var/.updated
systemctl mask getty.target timers.target e2scrub_reap.service rdma-ndd.service

put 644 /etc/systemd/system/rig.service <<'END'
[Service]
EnvironmentFile=/etc/rig.env
LimitMEMLOCK=infinity
TimeoutStartSec=infinity
ExecStartPre=/sbin/modprobe -a virtio_console 9pnet_virtio
ExecStartPre=/bin/mount -t 9p -o trans=virtio,msize=512000,X-mount.mkdir shared /shared
ExecStartPre=/usr/local/sbin/rig-rdma system
ExecStart=/bin/sh -c 'until [ -e /dev/vport*p1 ]; do sleep 0.1; done; exec rig-agent /dev/vport*p1'
StandardOutput=kmsg
[Install]
WantedBy=multi-user.target
END
systemctl enable rig.service

printf '%s\n' MODULES=list COMPRESS=zstd COMPRESSLEVEL=1 RESUME=none FSTYPE=ext4 |
	put 644 /etc/initramfs-tools/conf.d/rig
put 755 /etc/initramfs-tools/hooks/rig <<END
#!/bin/sh -e
[ "\$1" != prereqs ] || exit 0
. /usr/share/initramfs-tools/hook-functions
manual_add_modules $DRIVERS
copy_exec /usr/bin/rdma
copy_file script /usr/local/sbin/rig-rdma
END
put 755 /etc/initramfs-tools/scripts/init-premount/rig <<'END'
#!/bin/sh
[ "$1" = prereqs ] || /usr/local/sbin/rig-rdma initramfs
END

put 644 /etc/dracut.conf.d/rig.conf <<END
compress="zstd -1"
drivers="$DRIVERS"
omit_dracutmodules+=" i18n terminfo resume usrmount qemu virtfs virtiofs overlay-root "
END
echo '/usr/local/sbin/rig-rdma initramfs' | put 755 /usr/lib/dracut/modules.d/60rig/hook.sh
put 755 /usr/lib/dracut/modules.d/60rig/module-setup.sh <<'END'
install() {
	inst_multiple ip rdma sleep /usr/local/sbin/rig-rdma
	inst_hook pre-trigger 50 "$moddir/hook.sh"
}
END
