# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""kernel/protocol among many simulated nodes. The checks are in sim/checks.c."""

import re
import subprocess

import pytest

# A cell is emptied, or made to lead to a third state; and what the checks then say.
FAULTS = {
    "ESTABLISHED:REP": "fails though few messages were lost",
    "REQ_SENT:MRA": "fails though few messages were lost",
    "REQ_SENT:CROSSED_REQ": "fails though few messages were lost",
    "REP_SENT:DREQ": "ignores the peer's DREQ",
    "REP_SENT:REJ": "ignores the peer's REJ",
    "REP_SENT:CANCEL": "an attempt cannot be cancelled",
    "ESTABLISHED:STALE": "a stale connection stays",
    "TIMEWAIT:RTU": "lets the peer believe in a connection",
    "TIMEWAIT:TIMER": "the world never comes to rest",
    "DREQ_RCVD:DESTROY": "an attempt never ends",
    "LAP_RCVD:DEVICE_GONE": "a CEP outlives its device",
    "REP_RCVD:CONFIRM:REQ_SENT": "gives up later than asked",
    "DREQ_SENT:DREP:IDLE": "released without timewait",
    "REP_SENT:TIMER:IDLE": "released without timewait",
    "REQ_RCVD:REJECT:REQ_RCVD": "an event comes out of order",
    "REP_SENT:RTU:REP_SENT": "an event comes out of order",
    "ESTABLISHED:DISCONNECT:TIMEWAIT": "leaves without telling its peer",
    "SIDR_REQ_SENT:SIDR_REP:SIDR_REQ_SENT": "the wrong event is final",
}


@pytest.fixture
def simulate(built):
    def run(*arguments, status=0):
        done = subprocess.run(["nice", built("cep-sim"), *map(str, arguments)],
                              capture_output=True, text=True)
        assert done.returncode == status, done.stdout[-2000:] + done.stderr
        return done.stdout

    return run


def figures(output):
    print(output)
    return {name: int(value) for name, value in re.findall(r"^(.+): (\d+)$", output, re.MULTILINE)}


@pytest.mark.parametrize("runs, rare_cells", [
    (50_000, 8), pytest.param(1_000_000, 0, marks=pytest.mark.soak)])
def test_random_worlds(simulate, runs, rare_cells):
    output = simulate("--runs", runs)
    seen = figures(output)
    assert seen["runs"] == runs
    assert min(seen["connections"], seen["lost"], seen["repeated"], 4 * seen["restarts"]) > runs
    # Listeners exchange no messages, and are not simulated as CEPs.
    assert len(re.findall(r"unvisited (?!.*LISTEN)", output)) <= rare_cells


def test_a_seed_decides_a_run(simulate):
    def trace(seed, runs):
        return re.findall(r"^ +\d+ .*", simulate("--seed", seed, "--runs", runs, "--trace"), re.M)

    assert trace(7, 1) != trace(8, 1)
    assert trace(7, 1) + trace(8, 1) == trace(7, 2)


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_fault_is_caught_and_replays(simulate, fault):
    failure = simulate("--runs", 50_000, "--plant", fault, status=1)
    assert FAULTS[fault] in failure
    replay = failure.partition("Replay it with ")[2].split()
    assert simulate(*replay, "--plant", fault, status=1).endswith(failure)
    simulate(*replay)


def job(simulate, trouble, ranks):
    """The simulation itself fails unless exactly those attempts succeed that have a way."""
    seen = figures(simulate("--job", trouble, "--ranks", ranks))
    wanted = ranks * (ranks - 1).bit_length() + ranks - 1
    assert (seen["connections"] == wanted) == (trouble != "leaf")
    assert bool(seen["lost"]) == (trouble != "none")
    assert seen["messages"] < 8 * wanted
    return seen


SIZES = [1000, pytest.param(10_000, marks=pytest.mark.soak)]


def test_job_of_10000_nodes_starts(simulate):
    # Rank 0's consumer alone needs 2 s.
    assert job(simulate, "none", 10_000)["last connected us"] < 2_500_000


@pytest.mark.parametrize("ranks", SIZES)
def test_job_starts_with_loss(simulate, ranks):
    assert job(simulate, "loss", ranks)["last connected us"] < 4_500_000


@pytest.mark.parametrize("ranks", SIZES)
def test_job_outlasts_a_spine_switch(simulate, ranks):
    assert 3_000_000 < job(simulate, "spine", ranks)["last connected us"] < 7_000_000


@pytest.mark.parametrize("ranks", SIZES)
def test_dead_leaf_switch_delays_nobody_else(simulate, ranks):
    seen = job(simulate, "leaf", ranks)
    assert seen["last connected us"] < 2_500_000
    assert 20_000_000 <= seen["last failed us"] <= 20_100_000
