# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The manual shows code that is tested, and names that exist."""

import re

import pytest

from cep import C
from rig import host

MANUAL = host.CHECKOUT / "Documentation"
HEADERS = ("uapi/rdma/ib_user_cep.h", "user/libucm/include/infiniband/cep.h",
           "kernel/include/rdma/ib_cep.h")


def test_tutorial_quotes_the_examples():
    tutorial = (MANUAL / "tutorial.md").read_text()
    quotes = re.findall(r"<!-- (\S+) -->\n```c\n(.*?)```", tutorial, re.DOTALL)
    assert 0 < len(quotes) == tutorial.count("```c\n")
    for path, code in quotes:
        assert code in (host.CHECKOUT / path).read_text(), f"{path} has changed"


@pytest.mark.parametrize("page", ["tutorial.md", "features.md", "porting.md"])
def test_manual_names_what_the_headers_declare(page):
    names = r"\b((?:ib_)?cep_\w+(?=\()|CEP_\w+)"
    declared = {name for header in HEADERS
                for name in re.findall(names, (host.CHECKOUT / header).read_text())}
    named = set(re.findall(names, (MANUAL / page).read_text()))
    assert named and not named - declared - {f"CEP_{name}" for name in vars(C)}
