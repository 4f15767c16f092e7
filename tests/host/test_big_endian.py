# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The host's test programs on s390x, under QEMU. Scenarios run there as "mixed-endian"."""

import re
import subprocess

import pytest

import checked
from rig import cross, host

pytestmark = [pytest.mark.full, pytest.mark.time_limit(1800), pytest.mark.xdist_group("s390x")]
program = cross.BIG_ENDIAN.test_program


def test_programs_are_big_endian():
    binary = program("libucm-units").with_suffix("")
    assert "big endian" in host.run("readelf", "-h", binary)


def test_units(record_property):
    for name in checked.UNITS:
        host.run(program("cep-units"), name, str(checked.SEEDS.get(name, 1)))
    record_property("cases", (len(checked.UNITS), 0))


def test_random_worlds():
    assert "runs: 1000\n" in host.run(program("cep-sim-checked"), "--runs", "1000")


@pytest.mark.parametrize("name", ["libucm-units", "libucm-channel"])
def test_libucm(name):
    assert re.search(r"[1-9]\d* passed, 0 failed", host.run(program(name)))


def test_job_layer(record_property):
    done = subprocess.run([program("job-sim-asan")], capture_output=True, text=True)
    passed = done.stdout.count("[       OK ]")
    record_property("cases", (passed, done.stdout.count("[ RUN      ]") - passed))
    assert done.returncode == 0 and passed, done.stdout[-2000:] + done.stderr
