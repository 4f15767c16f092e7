# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make deb: Debian packages, into build/deb.

DEB_TREE := build/deb/ib-cep-$(VERSION)
DEB_MAINTAINER ?= ib-cep maintainers <root@localhost>
SOURCE_TOP := COPYING LICENSES Documentation Kbuild Makefile kernel scripts uapi user
NOT_SOURCE := *.o *.ko *.mod *.mod.c .*.cmd .*.d *.checked modules.order __pycache__

.PHONY: deb
deb:
	@scripts/setup.sh build deb
	rm -rf build/deb
	mkdir -p $(DEB_TREE)
	tar -c $(NOT_SOURCE:%=--exclude='%') $(SOURCE_TOP) | tar -x -C $(DEB_TREE)
	cp -r scripts/packaging/debian $(DEB_TREE)
	printf '%s\n\n  * Built from the source tree.\n\n -- %s  %s\n' \
		'ib-cep ($(VERSION)) unstable; urgency=medium' '$(DEB_MAINTAINER)' \
		"$$(date -R $${SOURCE_DATE_EPOCH:+-d @$$SOURCE_DATE_EPOCH})" >$(DEB_TREE)/debian/changelog
	sed -i 's|@MAINTAINER@|$(DEB_MAINTAINER)|' $(DEB_TREE)/debian/control
	cd $(DEB_TREE) && MAKEFLAGS= MAKELEVEL= dpkg-buildpackage --build=binary --no-sign
	@ls build/deb/*.deb
