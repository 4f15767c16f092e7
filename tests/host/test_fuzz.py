# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Coverage-guided fuzzing of both modules, from an empty corpus."""

import pytest

import checked


@checked.ONE_PROCESS
def test_seeded_fuzzing(built):
    checked.seeded_fuzz(built)


@pytest.mark.soak
def test_long_fuzzing(built):
    checked.fuzz(built, "-max_total_time=60")
