# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The metrics and the example alerts, as Prometheus's own promtool sees them."""

import json
import re
import subprocess

import pytest

from rig import apt, host

RULES = host.CHECKOUT / "user/cepctl/alerts.yml"
PORT = 'device="roce0",port="1"'
PEER = f'{PORT},peer="192.0.2.9"'
# For each alert: its series, minute by minute, on a sick host and on a healthy one.
CASES = {
    "RdmaConnectsUnanswered": {f'timeouts_total{{{PORT},message="REQ"}}': ("0+1x20", "5x20")},
    "RdmaPeerLosesMessages": {f"peer_sent_total{{{PEER}}}": ("0+100x20", "0+100x20"),
                              f"peer_resent_total{{{PEER}}}": ("0+20x20", "0+2x20")},
    "RdmaPeerDied": {'last_failure_timestamp_seconds{cause="PEER_DEAD"}': ("900x20", "60x20")},
    "RdmaHostMisconfigured": {
        'last_failure_timestamp_seconds{cause="SERVICE_TAKEN"}': ("900x20", "60x20")},
    "RdmaRequestsDropped": {f'dropped_total{{{PORT},cause="no_room"}}': ("0+1x20", "5x20")},
    "RdmaSubnetAdministratorSilent": {
        'sa_silent_seconds{device="hca0",port="1"}': ("0+60x20", "0x20"),
        'paths_awaited{device="hca0",port="1"}': ("3x20", "3x20")},
}


@pytest.fixture(scope="module")
def promtool():
    program = apt.unpacked("prometheus") / "usr/bin/promtool"

    def run(*arguments, text=""):
        done = subprocess.run([program, *arguments], input=text, capture_output=True, text=True,
                              check=False)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_metrics_are_well_formed_and_have_the_alerts_series(busy, promtool):
    metrics = busy.run("stats --prometheus").stdout + busy.run("stats --peers --prometheus").stdout

    promtool("check", "metrics", text=metrics)
    series = [line.rpartition(" ")[0] for line in metrics.splitlines() if line[0] != "#"]
    assert len(series) == len(set(series))
    assert {f"ib_cep_{name}" for case in CASES.values() for name in case} <= set(series)


def test_each_alert_fires_only_when_it_should(promtool, tmp_path):
    def check(alert, inputs, firing):
        return {"interval": "1m", "name": f"{alert} {firing}",
                "input_series": [{"series": f"ib_cep_{name}", "values": values[not firing]}
                                 for name, values in inputs.items()],
                "promql_expr_test": [{
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "20m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] * firing}]}

    tests = [check(alert, inputs, firing) for alert, inputs in CASES.items() for firing in (1, 0)]
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))

    assert re.findall(r"alert: (\w+)", RULES.read_text()) == list(CASES)
    promtool("check", "rules", RULES)
    promtool("test", "rules", tmp_path / "tests.yml")
