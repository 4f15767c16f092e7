# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""cepctl list, on a mock CM with very many connections."""

import json
import re
import subprocess

import pytest

from rig import host

ESCAPED_OWNER = r'\x1b[2J"\x0a\xff'


def test_parts_of_a_long_listing_join_up(programs):
    def listing(*options):
        return host.run(programs / "cepctl-crowded", "list", *options, CEPS="9000")

    heading, *rows = listing().splitlines()
    ceps = json.loads(listing("--json"))

    assert [int(row.split()[5]) for row in rows] == list(range(1, 9001))
    assert {row.index(f"{ESCAPED_OWNER}/7") for row in rows} == {heading.index("OWNER")}
    assert [cep["local_qpn"] for cep in ceps] == list(range(1, 9001))
    assert {cep["owner"] for cep in ceps} == {ESCAPED_OWNER}


def test_the_worst_of_many_peers_are_exported(programs):
    def peers(*options):
        metrics = host.run(programs / "cepctl-crowded", "stats", "--prometheus", *options,
                           CEPS="9000")
        return list(map(int, re.findall(r'^ib_cep_peer_sent_total.*"lid:(\d+)"', metrics, re.M)))

    assert peers("--peers") == list(range(9000, 8980, -1))
    assert peers("--top=2") == [9000, 8999]


def test_a_report_counts_all_and_lists_a_part(programs):
    report = json.loads(host.run(programs / "cepctl-crowded", "report", "-", CEPS="9000"))

    assert (report["summary"]["ESTABLISHED"], len(report["list"])) == (9000, 1024)


@pytest.mark.full
@pytest.mark.parametrize("style", ["--no-header", "--json"])
def test_a_million_need_little_memory(programs, style):
    lines = subprocess.run(f"ulimit -v 65536; CEPS=1000000 ./cepctl-crowded list {style} | wc -l",
                           shell=True, cwd=programs, check=True, capture_output=True).stdout

    assert int(lines) == 1_000_000
