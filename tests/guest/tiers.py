# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Where scenarios run. One without a mark runs on Debian's 6.12."""

import pytest

OTHER_VERSIONS = ("6.1", "newest", "5.10", "rt")

# It needs no shell. make test-full repeats it with real QPs, and so keeps the shim honest.
on_host = pytest.mark.kernels("host", full=["6.12"])
# The same, where a guest would wait long and show nothing more.
only_on_host = pytest.mark.kernels("host")
# Under KASAN and lockdep.
checked = pytest.mark.kernels("debug")
# The same, where it meets a part of Linux that changes between versions.
checked_and_portable = pytest.mark.kernels("debug", full=OTHER_VERSIONS)
portable = pytest.mark.kernels("6.12", full=OTHER_VERSIONS)

needs_debug = pytest.mark.needs_kernel("debug")
# The debug kernel has few of Debian's modules, and no block layer.
needs_debian = pytest.mark.needs_kernel("6.12", *OTHER_VERSIONS)


def some(names, usual=(), slow=()):
    """Parameters by name: the usual for make test, the slow for make test-full, the rest extra."""
    return [pytest.param(*values, id=name, marks=() if name in usual else
                         pytest.mark.full if name in slow else pytest.mark.extra)
            for name, values in names.items()]
