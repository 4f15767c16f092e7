# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""QEMU guests with soft-RoCE, joined by a switch that can watch and disturb their traffic."""


class RigError(Exception):
    """A guest, a command or a build did not do what was expected."""
