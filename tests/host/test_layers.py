# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Lint fails on an include against the layering."""

import shutil

import pytest

from lint.layers import check_layers
from rig import host


@pytest.mark.parametrize("file, line, complaint", [
    ("port/tx.c", '#include "cep/engine.h"', "includes cep/engine.h, which is above it"),
    ("port/ah.c", '#include "../port/tx.h"', "includes port/tx.h, which is above it"),
    ("protocol/mra.c", '#include "module.h"', "includes module.h, which is above it"),
    ("chardev/dump.c", '#include "port/port.h"', "not among what it may use"),
    ("ib_cm/id.c", '#include "protocol/wire.h"', "not among what it may use"),
    ("cep/new.c", "", "has no place in LAYERS"),
    ("LAYERS", "cep/gone", "there is no cep/gone"),
])
def test_a_breach_is_reported(tmp_path, file, line, complaint):
    tree = shutil.copytree(host.CHECKOUT / "kernel", tmp_path / "kernel")
    assert check_layers(tree / "LAYERS") == ""
    with open(tree / file, "a") as edited:
        print(line, file=edited)
    report, = check_layers(tree / "LAYERS").splitlines()
    assert complaint in report
