# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Documentation/states.md against the code's table."""

from rig import host


def test_states_page_is_current(built):
    page = (host.CHECKOUT / "Documentation/states.md").read_text()
    generated = page.partition("<!-- Generated")[2].partition("\n")[2]
    assert generated == host.run(built("cep-states")), "out of date: run make states"
    assert "(null)" not in generated, "tests/host/names.c lacks a name"
