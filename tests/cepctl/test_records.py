# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""cepctl's list, kill, history, stats --peers and report, on the records of staged_records.c."""

import json
import re
import signal
from datetime import datetime, timedelta, timezone

import pytest

# A zone without summer time, in which it is now between 12:00 and 13:00.
ZONE = timezone(timedelta(hours=12 - datetime.now(timezone.utc).hour))
TZ = f"LOC{-ZONE.utcoffset(None) // timedelta(hours=1):+}"


def test_rdma_cm_listeners_get_their_real_owners(busy):
    assert busy.rows("list -lH --port 4420") + busy.rows("list -lH --port 7000") == [
        "LISTEN roce0 192.0.2.2:4420 * port 4420 - - - 0s - [nvmet_rdma] - REQ (0 unanswered)",
        "LISTEN roce0 192.0.2.2:7000 * port 7000 - - - 0s - rping/41 - REQ (1 unanswered)",
        "LISTEN roce0 192.0.2.8:7000 * port 7000 - - - 0s - other/42 - REQ (1 unanswered)"]
    target, = busy.ask("list --owner nvmet_rdma")
    assert "kernel" in target["flags"] and not {"pid", "uid", "backlog"} & target.keys()
    assert busy.ask("list --owner bash") == busy.ask("list --pid 5") == []


def test_rows_show_age_mtu_job_and_only_real_countdowns(busy):
    storage, rank, labelled = busy.rows("list -H --peer 192.0.2.4")

    assert storage.endswith("4096 2d02h - [nvme_rdma] - answer to keepalive")
    assert "1m01s secret-project/3 a-very-long-nam/60" in rank
    assert r"secret\x1b[2J solver/61" in labelled
    assert busy.rows("list -H --state req-rcvd")[0].endswith("owner to accept (9.0 s so far)")
    assert "remaining_us" not in busy.ask("list --state req-rcvd")[0]


@pytest.mark.parametrize("spellings, ids", [
    (["--owner nvme_rdma", "--owner nvme-rdma", "--owner [nvme_rdma]"], [11]),
    (["--owner a-very-long-name-indeed", "--owner /opt/bin/a-very-long-name", "--rank 3",
      "--owner a-very-long-nam/60", "--job secret-project", "--job secret-project --rank 3"], [12]),
    (["--user 1001", "--user 0x3e9"], [12, 13]),
    (["--user root --peer 192.0.2.4", "--job secret", "--rank 0", "--owner solve"], []),
])
def test_owners_in_any_spelling(busy, spellings, ids):
    for options in spellings:
        assert [int(cep["local_id"], 16) for cep in busy.ask(f"list {options}")] == ids, options


def test_kill_ends_only_established_connections_that_match(busy):
    killed = busy.root / "killed"

    assert len(busy.ask("kill --dry-run --peer 192.0.2.4")) == 3
    nothing = busy.run("kill --port 7000")
    assert (nothing.returncode, killed.exists()) == (1, False)
    assert "no established connection matches" in nothing.stderr

    assert [cep["owner"] for cep in busy.ask("kill --user 1001")] == ["a-very-long-nam"]
    assert busy.run("kill --all").returncode == 0
    assert killed.read_text().split() == ["12", "2", "11", "12"]


def test_history_in_words(busy):
    rows = [re.sub(r"\d{4}-\d\d-\d\d [\d:]{8}", "TIME", row) for row in busy.rows("history -H")]

    assert rows == [
        "TIME 1 [nvme_rdma] - to 192.0.2.7 port 4420 - 2d02h the peer answered no keepalive probe",
        "TIME 40 solver/61 secret-project/3 to 192.0.2.9 port 7000 16 20.0 s no answer to REQ "
        "(since TIME)",
        r"TIME 1 \x1b[2J/9 - from 192.0.2.3 port 7000 15 - loss in one direction: the peer's "
        "messages arrive, and ours do not",
        "TIME 1 server/70 - - port 7471 - - a native listener holds the port or service",
        "TIME 1 client/7 - to 192.0.2.1 port 7001 - - rejected: nobody listens on that service"]


def two_hours_ago(pattern, zone=ZONE):
    return (datetime.now(zone) - timedelta(hours=2)).strftime(pattern)


@pytest.mark.parametrize("spellings, ids", [
    (["--since 2h", "-S '2 hours ago'", "--since=-120min", "--since 1h59m", "--since 7200",
      "--since %H:%M", "--since '%F %T'", "--since %FT%H:%M", "--since 'today %H:%M'",
      "--since %FT%T%z"], [3, 4, 5]),
    (["--since yesterday", "--since Today", "--since %F", "--since 2d", "--since 23:00"],
     [2, 3, 4, 5]),
    (["--since 1w", "--since 1000000d", "--since @0", ""], [1, 2, 3, 4, 5]),
    (["--since now", "--since 2999-01-01", "--listening", "--device hca0"], []),
    (["--cause peer-dead", "--cause PEER_DEAD,no-route", "--state established",
      "--owner nvme-rdma", "--port 4420"], [1]),
    (["--job secret-project", "--pid 61", "--user 1001", "--peer 192.0.2.9:7000"], [2]),
])
def test_history_filters(busy, spellings, ids):
    busy.variables["TZ"] = TZ
    for options in spellings:
        found = busy.ask(f"history {two_hours_ago(options)}")
        assert [each["id"] for each in found] == ids, options


def test_since_takes_other_zones(busy):
    busy.variables["TZ"] = "LOC-9"
    for pattern in ("%FT%TZ", "'%F %T UTC'", "%FT%T+00:00"):
        assert len(busy.ask(f"history --since {two_hours_ago(pattern, timezone.utc)}")) == 3


@pytest.mark.parametrize("style", ["--json", "--no-header"])
def test_follow_prints_a_record_again_when_it_repeats(busy, style):
    follower = busy.start(f"history --follow --port 7001 {style}")
    lines = [follower.stdout.readline()]
    busy.write({"repeat": ""})
    lines.append(follower.stdout.readline())
    follower.send_signal(signal.SIGINT)

    assert (follower.communicate(timeout=60), follower.returncode) == (("", ""), 0)
    assert [json.loads(line)["count"] if style == "--json" else int(line.split()[2])
            for line in lines] == [1, 2]
    assert [each["count"] for each in busy.ask("history --port 7001")] == [2]


def test_peers_are_merged_and_the_worst_come_first(busy):
    assert busy.rows("stats --peers -H") == [
        "192.0.2.9 roce0/1 0 - 640 93.8% 40 0/1 - 40 no answer to REQ",
        "192.0.2.3 roce0/1 0 - 0 - 0 - - 1 loss in one direction: the peer's messages arrive, "
        "and ours do not",
        "192.0.2.7 roce0/1 0 - 0 - 0 - - 1 the peer answered no keepalive probe",
        "192.0.2.1 roce0/1 3 300 us 100 5.0% 0 0/8 2s ago 0 -",
        "192.0.2.4 roce0/1 0 50 us 500 0.0% 0 0/64 0s ago 0 -",
        "lid:26 hca0/1 0 - 7 0.0% 0 0/64 0s ago 0 -"]
    assert [peer["peer"] for peer in busy.ask("stats hca0 --top 1")] == ["lid:26"]


def test_report_keeps_secrets_but_tells_peers_apart(busy):
    assert busy.run("report").returncode == 0
    written = (busy.root / "cepctl-report.json").read_text()
    report = json.loads(written)

    assert not re.search(r'192\.0\.2|fe80|secret|"uid"', written)
    assert (report["errors"], report["parameters"]) == ([], {"window": "64"})
    worst = report["peers"][0]["peer"]
    assert report["history"][1]["peer"] == f"{worst}:7000" != report["history"][0]["peer"]
    assert worst in [finding["subject"] for finding in report["doctor"]]
    assert report["kernel_log"] == [f"<4>ib_cep: {worst} asks for too large an MTU"]
    assert report["history"][1]["job"] == report["list"][-2]["job"] == "job-1"

    again = busy.run("report")
    assert again.returncode == 1 and "File exists" in again.stderr
    assert (busy.root / "cepctl-report.json").read_text() == written
    assert busy.ask("report --unredacted")["peers"][0]["peer"] == "192.0.2.9"


def test_between_an_upgrade_and_the_switch(busy):
    busy.variables["OLD_MODULE"] = "1"
    report = busy.ask("report")

    assert "'cepctl switch ours'" in busy.run("history").stderr
    assert [error.partition(":")[0] for error in report["errors"]] == ["peers", "history"]
    assert report["list"] and report["doctor"] and report["stats"]
