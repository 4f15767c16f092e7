# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs take turns at the guests."""

from concurrent.futures import ThreadPoolExecutor

from rig.guest import eventually
from rig.host import Turn


def test_a_long_turn_is_shared_and_a_short_one_is_not(tmp_path):
    first, second, served = Turn(tmp_path), Turn(tmp_path), []

    def visit():
        second.take()
        served.append("second")
        second.give_up()

    first.take()
    first.share(after=0)
    assert [ticket.name for ticket in tmp_path.iterdir()] == ["1"]
    with ThreadPoolExecutor() as pool:
        pool.submit(visit)
        try:
            eventually((tmp_path / "2").exists, "the second run to queue", 10)
            first.share(after=3600)
            served.append("first")
            first.share(after=0)
            served.append("first again")
        finally:
            first.give_up()
    assert served == ["first", "second", "first again"]
