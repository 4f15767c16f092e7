# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make deb and make rpm: packages, into build/deb and build/rpm.

SOURCE_NAME := ib-cep-$(VERSION)
SOURCE_TOP := COPYING LICENSES Documentation Kbuild Makefile kernel scripts uapi user
NOT_SOURCE := *.o *.ko *.mod *.mod.c .*.cmd .*.d *.checked modules.order __pycache__
pack_source = tar -c $(NOT_SOURCE:%=--exclude='%') --transform='s|^|$(SOURCE_NAME)/|S' \
	--owner=0 --group=0 $(SOURCE_TOP)
fill_in = python3 scripts/packaging/release.py $(VERSION)

DEB_TREE := build/deb/$(SOURCE_NAME)
DKMS_SOURCE := /usr/src/$(SOURCE_NAME)
# There, rpm knows nothing of what is installed.
on_debian = $(wildcard /etc/debian_version)

.PHONY: deb rpm deb-packages rpm-packages install-dkms

# A second make sees what has just been installed.
deb rpm:
	@$(if $(on_debian),scripts/setup.sh build $@)
	@$(MAKE) --no-print-directory $@-packages

deb-packages:
	rm -rf build/deb
	mkdir -p build/deb
	$(pack_source) | tar -x -C build/deb
	cp -r scripts/packaging/debian $(DEB_TREE)
	echo @DEB_CHANGELOG@ >$(DEB_TREE)/debian/changelog
	$(fill_in) $(addprefix $(DEB_TREE)/debian/,changelog control ib-cep-dkms.prerm)
	cd $(DEB_TREE) && MAKEFLAGS= MAKELEVEL= dpkg-buildpackage --build=binary --no-sign \
		$(if $(PROVIDER),,--build-profiles=pkg.ib-cep.nolibfabric)
	@ls build/deb/*.deb

rpm-packages:
	rm -rf build/rpm
	mkdir -p build/rpm/SOURCES
	$(pack_source) -z -f build/rpm/SOURCES/$(SOURCE_NAME).tar.gz
	cp scripts/packaging/ib-cep.spec build/rpm/SOURCES
	$(fill_in) build/rpm/SOURCES/ib-cep.spec
	MAKEFLAGS= MAKELEVEL= rpmbuild -ba $(if $(on_debian),--nodeps) \
		$(if $(PROVIDER),,--without libfabric) \
		--define '_topdir $(CURDIR)/build/rpm' --define '_srcrpmdir %_topdir' \
		--define '_rpmdir %_topdir' --define '_rpmfilename %%{NVRA}.rpm' \
		build/rpm/SOURCES/ib-cep.spec
	@ls build/rpm/*.rpm

# For both kinds of package, from a tree in which no module has been built.
install-dkms: install-rules
	$(call put_file,644,scripts/packaging/dkms.conf.in,$(DKMS_SOURCE)/dkms.conf)
	$(call put_file,755,scripts/packaging/dkms-sync.in,$(LIBEXECDIR)/ib-cep/dkms-sync)
	cp -r --parents Kbuild kernel uapi scripts/packaging/dkms-hook.sh \
		$(addprefix scripts/install/,consumer-files.sh find-ofed.sh refresh-initramfs.sh) \
		'$(DESTDIR)$(DKMS_SOURCE)'
