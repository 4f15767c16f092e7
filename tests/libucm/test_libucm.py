# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The parts of libucm that need no kernel."""

import re
import subprocess

import pytest

from rig import host


@pytest.mark.parametrize("program", ["libucm-units", "libucm-channel"])
def test_libucm_units(programs, record_property, program):
    done = subprocess.run([programs / program], capture_output=True, text=True)
    passed, failed = map(int, re.findall(r"(\d+) passed, (\d+) failed", done.stdout)[0])
    record_property("cases", (passed, failed))
    assert passed and not failed and done.returncode == 0, done.stdout + done.stderr


def test_libucm_exports_what_it_declares():
    header = (host.CHECKOUT / "user/libucm/include/infiniband/cep.h").read_text()
    declared = re.findall(r"^(?!static)[a-z][^(\n]*?\b(cep_\w+)\(", header, re.MULTILINE)
    symbols = host.run("nm", "-D", "--defined-only", host.BUILD / "lib/libucm.so.1")
    assert sorted(re.findall(r" T (\w+)@@LIBUCM_", symbols)) == sorted(declared)


def test_libucm_needs_only_libc_and_libibverbs():
    needed = re.findall(r"NEEDED +(\S+)", host.run("objdump", "-p", host.BUILD / "lib/libucm.so.1"))
    assert sorted(needed) == ["libc.so.6", "libibverbs.so.1"]
