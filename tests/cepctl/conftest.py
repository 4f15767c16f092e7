# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

import pytest

from cepctl.stage import Stage


@pytest.fixture
def stage(programs, tmp_path):
    return Stage(programs / "cepctl-staged", tmp_path)


@pytest.fixture
def busy(stage):
    stage.variables["BUSY"] = "1"
    return stage
