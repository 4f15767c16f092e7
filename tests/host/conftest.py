# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Programs that hold the modules, built when a test first asks for them."""

from functools import cache

import pytest

from rig import host


@pytest.fixture(scope="session")
def built():
    @cache
    def build(name):
        host.run("make", "-s", f"-j{host.CPUS}", f"build/tests/bin/{name}", cwd=host.CHECKOUT)
        return host.BUILD / "tests/bin" / name

    return build
