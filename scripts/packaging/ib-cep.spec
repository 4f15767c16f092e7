# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make rpm fills in the versions and the changelog.

%bcond_without libfabric

%global module_version @VERSION@
%global dkms_sync %{_libexecdir}/ib-cep/dkms-sync
%global directories PREFIX=%{_prefix} LIBDIR=%{_libdir} RULESDIR=%{_prefix}/lib
%global settings %{directories} RPATH= WERROR= %{!?with_libfabric:LIBFABRIC=no}

Name:           ib-cep
Version:        @PACKAGE_VERSION@
Release:        1%{?dist}
Summary:        InfiniBand Communication Manager
License:        GPL-2.0-only OR Linux-OpenIB
Source0:        ib-cep-%{module_version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  python3
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libbsd)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libkmod)
BuildRequires:  pkgconfig(libnl-3.0)
BuildRequires:  pkgconfig(libtraceevent)
BuildRequires:  pkgconfig(libtracefs)
BuildRequires:  pkgconfig(libxxhash)
BuildRequires:  pkgconfig(numa)
BuildRequires:  pkgconfig(pmix)
BuildRequires:  pkgconfig(smartcols)
%if %{with libfabric}
BuildRequires:  pkgconfig(libfabric)
%endif

%description
ib_cep sets up RDMA connections on InfiniBand and RoCE.

%package dkms
Summary:        Kernel modules of the InfiniBand Communication Manager
BuildArch:      noarch
Requires:       diffutils
Requires:       dkms
Requires:       gawk
Requires:       gcc
Requires:       kmod
Requires:       make
Requires(preun): dkms
Recommends:     ib-cep-tools

%description dkms
ib_cep sets up RDMA connections on InfiniBand and RoCE. With it comes an ib_cm
that takes the place of the stock one under rdma_cm and storage over RDMA, from
the next boot. Whenever they cannot be loaded, the stock one is.

%package tools
Summary:        Operator's tool of the InfiniBand Communication Manager
Requires:       libucm%{?_isa} = %{version}-%{release}
Recommends:     iproute

%description tools
cepctl lists connections and past failures, shows counters and messages, tries
listeners, finds faults, and switches between this CM and the stock one.

%package -n libucm
Summary:        Library of the InfiniBand Communication Manager

%description -n libucm
libucm connects the queue pairs of RDMA programs through the ib_cep module.

%package -n libucm-devel
Summary:        Development files for libucm
Requires:       libucm%{?_isa} = %{version}-%{release}
Requires:       pkgconfig(libibverbs)

%description -n libucm-devel
Headers, manual pages and examples for libucm. It can be installed and linked
beside UCX, which has an unrelated library of the same name.

%package -n libucm-job
Summary:        Connection on first use for the ranks of a parallel job
Requires:       libucm%{?_isa} = %{version}-%{release}

%description -n libucm-job
libucm-job lets the ranks of a job address each other by number, and connects
two of them when they first need it.

%package -n libucm-job-devel
Summary:        Development files for libucm-job
Requires:       libucm-devel%{?_isa} = %{version}-%{release}
Requires:       libucm-job%{?_isa} = %{version}-%{release}

%description -n libucm-job-devel
Headers for libucm-job. The manual pages of its calls are in libucm-devel.

%if %{with libfabric}
%package -n libfabric-cep
Summary:        Provider for libfabric that connects through libucm-job
Requires:       libucm-job%{?_isa} = %{version}-%{release}

%description -n libfabric-cep
With this provider, MPI and other users of libfabric connect their ranks
through libucm-job.
%endif

%package -n cep-mesh
Summary:        Fabric test of the InfiniBand Communication Manager
Requires:       libucm-job%{?_isa} = %{version}-%{release}

%description -n cep-mesh
cep-mesh runs under a job launcher, connects its ranks and checks their data.

%prep
%autosetup -n ib-cep-%{module_version}

%build
%set_build_flags
%make_build %{settings} user

%install
%set_build_flags
make %{settings} DESTDIR=%{buildroot} install-user install-dkms
rm -r %{buildroot}%{_datadir}/initramfs-tools
mkdir -p %{buildroot}%{_localstatedir}/lib/ib-cep
# Only executable files are stripped and searched for dependencies.
find %{buildroot}%{_libdir} -name '*.so*' -exec chmod 755 {} +
cp -r user/examples examples
find examples -name build.mk -delete

%check
# The tests boot virtual machines.
LD_LIBRARY_PATH=%{buildroot}%{_libdir} %{buildroot}%{_bindir}/cepctl --version

# In an upgrade too, which then builds anew.
%preun dkms
dkms remove ib-cep/%{module_version} --all || :
find %{_localstatedir}/lib/ib-cep -name "*.log" -delete

%postun dkms
if [ "$1" = 0 ] && command -v dracut >/dev/null; then
    dracut --quiet --force --regenerate-all || :
fi

%posttrans dkms
%{dkms_sync}

# Kernels, their headers and vendors' RDMA stacks all have files here.
%transfiletriggerin dkms -- /lib/modules %{_prefix}/lib/modules %{_usrsrc}
cat >/dev/null
%{dkms_sync}

# Of this kind, rpm 4.18 heeds only the first prefix.
%transfiletriggerpostun dkms -- /lib/modules
[ ! -x %{dkms_sync} ] || %{dkms_sync}

%transfiletriggerpostun dkms -- %{_usrsrc}
[ ! -x %{dkms_sync} ] || %{dkms_sync}

%files dkms
%license COPYING LICENSES
%doc Documentation/CHANGELOG.md Documentation/install.md
%{_usrsrc}/ib-cep-%{module_version}/
%{_libexecdir}/ib-cep/
%dir %{_localstatedir}/lib/ib-cep
%{_prefix}/lib/depmod.d/ib-cep.conf
%{_prefix}/lib/modprobe.d/ib-cep.conf
%{_prefix}/lib/udev/rules.d/60-ib-cep.rules
%dir %{_prefix}/lib/dracut
%dir %{_prefix}/lib/dracut/modules.d
%{_prefix}/lib/dracut/modules.d/50ib-cep/
%{_mandir}/man4/cep.4*
%{_mandir}/man7/ib_cep.7*
%{_mandir}/man9/*.9*

%files tools
%doc Documentation/*.md
%{_bindir}/cepctl
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/cepctl
%{_datadir}/ib-cep/
%{_mandir}/man8/cepctl.8*

%files -n libucm
%license COPYING LICENSES
%doc Documentation/CHANGELOG.md
%{_libdir}/libucm.so.1

%files -n libucm-devel
%doc examples
%{_includedir}/infiniband/cep.h
%{_includedir}/rdma/ib_user_cep.h
%{_libdir}/pkgconfig/libucm.pc
%{_mandir}/man3/*.3*
%{_mandir}/man7/libucm.7*

%files -n libucm-job
%doc Documentation/job.md Documentation/job-settings.md
%{_libdir}/libucm-job.so.1

%files -n libucm-job-devel
%{_includedir}/infiniband/cep_job*.h
%{_libdir}/pkgconfig/libucm-job.pc
%{_mandir}/man7/libucm-job.7*

%if %{with libfabric}
%files -n libfabric-cep
%{_libdir}/libfabric/
%{_mandir}/man7/fi_cep.7*
%endif

%files -n cep-mesh
%{_bindir}/cep-mesh
%{_mandir}/man1/cep-mesh.1*

%changelog
@RPM_CHANGELOG@
