# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Results of separate benchmark runs merge into one table."""

import json
from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture
def results(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return import_module("results").Results()


def saved(path, row, case, setting="one kernel", **totals):
    path.write_text(json.dumps({"setting": setting, "results": [
        {"row": row, "case": case, "contender": contender, "total_us": total, "x_floor": 99}
        for contender, total in totals.items()]}))
    return path


def test_later_results_win_and_ratios_follow(results, tmp_path):
    file = tmp_path / "run.json"
    results.load(saved(file, "handshake", "64 in flight", floor=10, ours=30))
    results.load(saved(file, "burst", "10000 at once", ours=50))
    results.load(saved(file, "user", "one at a time", floor=100, native=125, stock=200))
    results.load(saved(file, "handshake", "64 in flight", floor=20))
    results.save(file)

    merged = json.loads(file.read_text())["results"]
    assert [result["x_floor"] for result in merged[:3]] == [1, 1.5, 2.5]
    assert [result["share_of_stock"] for result in merged[3:]] == [0, 0.25, 1]
    assert results.table("burst").split()[-3:] == ["ours", "50", "2.5"]


def test_cold_peers_are_held_against_stock_with_or_without_a_floor(results, tmp_path):
    file = tmp_path / "run.json"
    results.load(saved(file, "peers", "client, 250 peers", floor=50, ours=80, stock=100))
    results.load(saved(file, "program_peers", "client, 250 peers", native=100, stock=150))

    assert [result["speed_up"] for result in results.of("peers")] == [2, 1.25, 1]
    assert [result["speed_up"] for result in results.of("program_peers")] == [1.5, 1]


def test_foreign_files_are_refused(results, tmp_path):
    file = tmp_path / "run.json"
    results.load(saved(file, "burst", "10000 at once", ours=50))
    with pytest.raises(ValueError, match="do not go with"):
        results.load(saved(file, "burst", "10000 at once", "another kernel", ours=1))
    for text in ("", "[]", '{"setting": "one kernel", "results": [{}]}'):
        file.write_text(text)
        with pytest.raises(ValueError, match="not written by this benchmark"):
            results.load(file)
    assert [result["total_us"] for result in results.of("burst")] == [50]
