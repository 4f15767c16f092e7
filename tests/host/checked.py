# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The seeded runs of the fuzzer and the unit tests. Each is made once, and leaves a profile."""

import re
import tempfile
from functools import cache
from pathlib import Path

import pytest

from rig import host

# For the tests whose profiles add up to the coverage.
ONE_PROCESS = pytest.mark.xdist_group("profiles")

UNITS = [name for path in sorted((host.CHECKOUT / "tests/host/units").glob("*.c"))
         for name in re.findall(r"^UNIT\((\w+)\)", path.read_text(), re.MULTILINE)]
# The first two take what to try from the seed, and the third has a hash collision under its last.
# The fourth is slow, and the same under any.
SEEDS = {"each_allocation_of_a_load_can_fail": 48, "connects": 4,
         "flood_cannot_push_the_rest_out_of_the_history": 11,
         "unmatched_senders_cannot_fill_the_destinations": 1}
# Weighing inputs by entropy costs more than running them.
FUZZ_OPTIONS = ["-max_len=3072", "-len_control=0", "-entropic=0", "-verbosity=0", "-print_funcs=0",
                "-timeout=60", f"-artifact_prefix={host.BUILD}/"]

profiles = tempfile.TemporaryDirectory(prefix="cep-profiles-")


def run(name, *command):
    profile = Path(profiles.name) / f"{name}.profraw"
    host.run("nice", *command, LLVM_PROFILE_FILE=str(profile))
    return profile


def fuzz(built, *options):
    return run("".join(options), built("cep-fuzz"), *FUZZ_OPTIONS, *options)


@cache
def seeded_fuzz(built):
    return fuzz(built, "-seed=1", "-runs=2500")


@cache
def unit(built, name, seeds=3):
    return run(f"{name}-{seeds}", built("cep-units"), name, str(SEEDS.get(name, seeds)))
