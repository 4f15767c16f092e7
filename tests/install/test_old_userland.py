# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""User space builds on a system of RHEL 8's age. It needs micromamba, so it runs only by name."""

import re
import shutil

import pytest

from rig import apt, host

# RHEL 8's own versions. The other libraries are Debian 11's, with rdma-core 33.
TOOLS = ("gcc_impl_linux-64=8.5", "sysroot_linux-64=2.28", "json-c=0.13.1")
LIBRARIES = ("libbsd-dev", "libibumad-dev", "libibverbs-dev", "libkmod-dev", "libnl-3-dev",
             "libnuma-dev", "libpmix-dev", "libsmartcols-dev", "libtraceevent-dev",
             "libtracefs-dev", "libxxhash-dev")
MULTIARCH = "x86_64-linux-gnu"


def install_tools(root):
    host.run("micromamba", "create", "-q", "-y", "-p", root / "env", "--override-channels",
             "-c", "conda-forge", *TOOLS)


def unpack_libraries(root):
    archive = apt.suites(apt.OLDEST_RELEASE)
    apt.merge_usr(root)
    archive.unpack([package for package in archive.needed_for(*LIBRARIES)
                    if not re.match("libc6|libc-|linux-libc|libcrypt|libnsl", package)], root)
    apt.confine_links(root)


@pytest.mark.extra
def test_old_userland(tmp_path):
    tools = host.cached("old-tools", install_tools) / "env"
    root = host.cached(f"old-libraries-{apt.OLDEST_RELEASE}", unpack_libraries)
    libraries = root / "usr/lib" / MULTIARCH
    for name in ("kernel", "uapi", "user"):
        shutil.copytree(host.CHECKOUT / name, tmp_path / name)
    shutil.copy(host.CHECKOUT / "Makefile", tmp_path)
    (tmp_path / "build").mkdir()

    # Debian puts PMIx in place with update-alternatives, which has not run.
    headers = (tools / "include", tools / "include/json-c", libraries / "pmix2/include",
               root / "usr/include", root / "usr/include" / MULTIARCH)
    host.run("make", "-s", f"-j{host.CPUS}", "user", f"CC={tools}/bin/x86_64-conda-linux-gnu-gcc",
             "CPPFLAGS=" + " ".join(f"-idirafter {path}" for path in headers),
             f"LDFLAGS=-L{tools}/lib -L{libraries} -L{libraries}/pmix2/lib "
             "-Wl,--allow-shlib-undefined",
             cwd=tmp_path, PKG_CONFIG_SYSROOT_DIR=str(root),
             PKG_CONFIG_LIBDIR=f"{libraries}/pkgconfig:{tools}/lib/pkgconfig")

    built = sorted((tmp_path / "build").glob("[bl]i[nb]/*"))
    assert [path.name for path in built] == ["cep-mesh", "cepctl", "libucm-job.so.1", "libucm.so.1"]
    symbols = host.run("objdump", "-T", *built)
    assert "PMIx_Init" in symbols
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols))) <= 28
    assert "Usage" in host.run(tmp_path / "build/bin/cepctl", "--help")
