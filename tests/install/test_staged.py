# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""make install and its manual pages, in directories of the test's own."""

import os
import re
import shutil

import pytest

from abi import interface
from rig import host


def make(*arguments):
    return host.run("make", "-s", *arguments, cwd=host.CHECKOUT)


def files(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir())


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    root = tmp_path_factory.mktemp("stage")
    make("install-user", "install-rules", f"DESTDIR={root}", "PREFIX=/opt/cep")
    return root


def test_a_program_builds_with_pkg_config_and_links_ucx_too(stage, tmp_path):
    (tmp_path / "both.c").write_text("""
        #include <stdio.h>
        #include <infiniband/cep.h>
        #include <ucm/api/ucm.h>
        #include <ucp/api/ucp.h>

        int main(void)
        {
            ucm_set_external_event(0);
            return printf("%s %s", cep_state_name(CEP_STATE_LISTEN), ucp_get_version_string()) < 0;
        }
    """)
    flags = host.run("pkg-config", "--cflags", "--libs", "libucm",
                     PKG_CONFIG_PATH=f"{stage}/opt/cep/lib/pkgconfig")
    host.run("gcc", "-Wall", "-Werror", "both.c", "-o", "both", "-lucp", "-lucm", "-lucs",
             *flags.replace("/opt/cep", f"{stage}/opt/cep").split(), cwd=tmp_path)

    assert re.fullmatch(r"LISTEN [\d.]+",
                        host.run(tmp_path / "both", LD_LIBRARY_PATH=f"{stage}/opt/cep/lib"))
    assert not {"libucm.so", "libucm.so.0", "libucm.a"} & {path.name for path in stage.rglob("*")}


def test_the_tools_find_their_libraries_under_any_prefix(stage):
    assert host.run(stage / "opt/cep/bin/cepctl", "--version").startswith("cepctl ")


def test_no_path_is_left_unfilled_or_points_into_the_stage(stage):
    for path in (stage / name for name in files(stage)):
        if not path.read_bytes().startswith(b"\x7fELF"):
            assert not re.search(rf"@[A-Z]+[@ ]|{stage}", path.read_text()), path


def test_every_call_has_a_manual_page(stage):
    calls = {name for library in stage.glob("opt/cep/lib/*.so.1")
             for name, _ in interface.exported(library)}
    for header in stage.glob("opt/cep/include/infiniband/*.h"):
        calls |= set(re.findall(r"^static inline .*\b(cep_\w+)\(", header.read_text(), re.M))

    assert len(calls) > 50
    assert calls - {page.stem for page in stage.glob("opt/cep/share/man/man3/*.3")} == set()


def test_manual_pages_format_without_warnings(stage):
    pages = sorted(stage.glob("opt/cep/share/man/*/*"))

    assert host.run("groff", "-man", "-Tutf8", "-ww", "-z", *pages) == ""


def test_uninstall_takes_all_of_ours_and_nothing_else(stage, tmp_path):
    root = shutil.copytree(stage, tmp_path / "root")
    others = ["opt/cep/lib/libucm.so.0", "opt/cep/share/man/man3/cep_unrelated.3"]
    for name in others:
        (root / name).touch()

    make("uninstall", f"DESTDIR={root}", "PREFIX=/opt/cep")

    assert files(root) == others


def test_installing_writes_nothing_into_a_built_tree(stage, tmp_path):
    """It runs as root, in a tree that belongs to someone else."""
    def times():
        return {path: path.stat().st_mtime_ns for name in ("bin", "lib", "man")
                for path in (host.BUILD / name).rglob("*")}

    before = times()

    make("install-user", f"DESTDIR={os.path.relpath(tmp_path, host.CHECKOUT)}")

    assert times() == before
    assert "usr/local/share/man/man8/cepctl.8" in files(tmp_path)
