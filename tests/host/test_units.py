# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The unit tests of tests/host/units, under ASan and UBSan."""

import pytest

import checked


@pytest.mark.parametrize("name", checked.UNITS)
@checked.ONE_PROCESS
def test_unit(built, name):
    checked.unit(built, name)


@pytest.mark.soak
def test_units_under_many_seeds(built):
    for name in checked.UNITS:
        checked.unit(built, name, seeds=20)
