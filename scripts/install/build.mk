# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make install and make uninstall; see Documentation/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
LIBEXECDIR ?= $(PREFIX)/libexec
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
LOADER = $(LIBEXECDIR)/ib-cep/load-cm

# modprobe, udev and initramfs-tools read a package's directories or the administrator's.
packaged = $(filter /usr,$(PREFIX))
RULESDIR ?= $(if $(packaged),/lib,/etc)
INITRAMFSDIR ?= $(if $(packaged),/usr/share,/etc)/initramfs-tools
# dracut reads only this one.
DRACUTDIR ?= /usr/lib/dracut

KERNEL_RELEASE = $(or $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h 2>/dev/null),\
	$(error No kernel headers in $(KDIR): install them, or set KDIR))

# The lists below call one of these with a mode, a source and a destination.
define newline


endef
substitutions = $(foreach name,VERSION PREFIX LIBDIR INCLUDEDIR RULESDIR LOADER,\
	-e 's|@$(name)@|$($(name))|g')
put_file = @echo '  INSTALL $(DESTDIR)$(3)' && $(if $(filter %.in,$(2)),sed $(substitutions),cat) $(2) | \
	install -D -m $(1) /dev/stdin '$(DESTDIR)$(3)'$(newline)
remove_file = @rm -f '$(DESTDIR)$(3)'$(newline)
# into(ACTION, MODE, SOURCES, DIRECTORY)
into = $(foreach file,$(3),$(call $(1),$(2),$(file),$(4)/$(notdir $(file:.in=))))

define user_files
$(call into,$(1),755,build/bin/cepctl build/bin/cep-mesh,$(BINDIR))
$(call into,$(1),644,$(LIBUCM) build/lib/libucm-job.so.1,$(LIBDIR))
$(call into,$(1),644,$(PROVIDER),$(LIBDIR)/libfabric)
$(call into,$(1),644,$(wildcard scripts/install/*.pc.in),$(LIBDIR)/pkgconfig)
$(call into,$(1),644,$(wildcard user/*/include/infiniband/*.h),$(INCLUDEDIR)/infiniband)
$(call into,$(1),644,uapi/rdma/ib_user_cep.h,$(INCLUDEDIR)/rdma)
$(call $(1),644,user/cepctl/completion.bash,$(DATADIR)/bash-completion/completions/cepctl)
$(call $(1),644,user/cepctl/alerts.yml,$(DATADIR)/ib-cep/alerts.yml)
endef

define rule_files
$(call $(1),755,scripts/install/load-cm,$(LOADER))
$(call $(1),644,scripts/install/depmod.conf,$(RULESDIR)/depmod.d/ib-cep.conf)
$(call $(1),644,scripts/install/modprobe.conf.in,$(RULESDIR)/modprobe.d/ib-cep.conf)
$(call $(1),644,scripts/install/udev.rules,$(RULESDIR)/udev/rules.d/60-ib-cep.rules)
$(call $(1),755,scripts/install/initramfs-hook.in,$(INITRAMFSDIR)/hooks/ib-cep)
$(call $(1),755,scripts/install/dracut-module.in,$(DRACUTDIR)/modules.d/50ib-cep/module-setup.sh)
endef

# A staged tree is indexed by whoever unpacks it, and only root can write the cache.
refresh_libraries = $(if $(DESTDIR),,@[ "$$(id -u)" != 0 ] || PATH=$$PATH:/sbin ldconfig)

.PHONY: install install-user install-modules install-rules check-kernel
.PHONY: uninstall uninstall-user uninstall-modules

# Nothing is copied until the kernel has been accepted and everything is built.
install: install-modules
	@$(MAKE) --no-print-directory install-user
install-modules: | $(if $(filter install,$(MAKECMDGOALS)),user)

find_ofed = scripts/install/find-ofed.sh $(KERNEL_RELEASE) '$(DESTDIR)'

check-kernel:
	@$(if $(OFA_DIR),:,$(find_ofed) >/dev/null)

modules: check-kernel
modules: export OFA_DIR ?= $(shell $(find_ofed) 2>/dev/null)

# Not in build/man, where sudo would leave files that the owner of the tree cannot remove.
among_man_pages = @set -e; pages=$$(mktemp -d); trap 'rm -r "$$pages"' EXIT; \
	$(MAKE_MAN_PAGES) "$$pages"; cd "$$pages";

install-user: user
	$(call user_files,put_file)
	@echo '  INSTALL $(DESTDIR)$(MANDIR)'
	$(among_man_pages) $(if $(PROVIDER),,rm -f man7/fi_cep.7;) for section in man?; do \
		install -D -m 644 -t '$(abspath $(DESTDIR)$(MANDIR))'/$$section $$section/*; done
	$(refresh_libraries)

install-rules:
	$(call rule_files,put_file)

install-modules: check-kernel
	@$(MAKE) --no-print-directory modules
	$(call rule_files,put_file)
	@echo '  INSTALL $(DESTDIR)/lib/modules/$(KERNEL_RELEASE)/updates'
	@DESTDIR='$(DESTDIR)' scripts/install/modules.sh install $(KERNEL_RELEASE) $(KDIR)
	@$(if $(DESTDIR),:,echo) "The CM changes at the next boot, or now with 'cepctl switch ours'."

uninstall: uninstall-modules uninstall-user

uninstall-user:
	$(call user_files,remove_file)
	@rm -df '$(DESTDIR)$(DATADIR)/ib-cep'
	$(among_man_pages) printf '$(abspath $(DESTDIR)$(MANDIR))/%s\0' man?/* | xargs -0 rm -f
	$(refresh_libraries)

uninstall-modules:
	$(call rule_files,remove_file)
	@rm -df '$(DESTDIR)$(dir $(LOADER))' '$(DESTDIR)$(DRACUTDIR)/modules.d/50ib-cep'
	@DESTDIR='$(DESTDIR)' scripts/install/modules.sh uninstall
