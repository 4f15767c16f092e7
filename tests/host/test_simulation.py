# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The modules among many simulated nodes. The checks are in sim/check_*.c."""

import os
import re
import subprocess

import pytest

# Huge pages speed up a large job. The sanitized build would leave its coverage behind.
ENVIRONMENT = {**os.environ, "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
               "LLVM_PROFILE_FILE": os.devnull}

# A cell is emptied, or made to lead to a third state; and what the checks then say.
FAULTS = {
    "ESTABLISHED:REP": "fails though few messages were lost",
    "REQ_SENT:MRA": "fails though few messages were lost",
    "REQ_SENT:CROSSED_REQ": "fails though few messages were lost",
    "REP_SENT:DREQ": "ignores the peer's DREQ",
    "REP_SENT:REJ": "ignores the peer's REJ",
    "REP_SENT:CANCEL": "a call that the state allows fails",
    "ESTABLISHED:STALE": "a stale connection stays",
    "TIMEWAIT:RTU": "lets the peer believe in a connection",
    "TIMEWAIT:TIMER": "timewait lasts too long",
    "DREQ_RCVD:DESTROY": "an attempt never ends",
    "REP_RCVD:DEVICE_GONE": "a CEP outlives its device",
    "REP_RCVD:CONFIRM:REP_RCVD": "an event comes out of order",
    "DREQ_SENT:DREP:IDLE": "released without timewait",
    "REP_SENT:TIMER:IDLE": "released without timewait",
    "REQ_RCVD:REJECT:REQ_RCVD": "an attempt never ends",
    "REP_SENT:RTU:REP_SENT": "an event comes out of order",
    "ESTABLISHED:DISCONNECT:TIMEWAIT": "leaves without telling its peer",
    "SIDR_REQ_SENT:SIDR_REP:SIDR_REQ_SENT": "the wrong event is final",
}


@pytest.fixture
def simulate(built):
    def run(*arguments, status=0, program="cep-sim"):
        done = subprocess.run(["nice", built(program), *map(str, arguments)],
                              capture_output=True, text=True, env=ENVIRONMENT)
        assert done.returncode == status, done.stdout[-2000:] + done.stderr
        return done.stdout

    return run


def figures(output):
    print(output)
    return {name: int(value) for name, value in re.findall(r"^(.+): (\d+)$", output, re.MULTILINE)}


def soak(*values, tier=pytest.mark.soak):
    return pytest.param(*values, marks=[tier, pytest.mark.time_limit(1800)])


@pytest.mark.parametrize("runs, rare_cells", [(15_000, 8), soak(500_000, 0)])
def test_random_worlds(simulate, runs, rare_cells):
    output = simulate("--runs", runs)
    seen = figures(output)
    assert seen["runs"] == runs
    for name in "with ib_cm", "on RoCE", "lost", "repeated", "preemptions":
        assert seen[name] > runs / 2, name
    for name in "restarts", "address changes", "injected failures":
        assert seen[name] > runs / 4, name
    assert output.count("unvisited") <= rare_cells


@pytest.mark.parametrize("runs", [500, soak(5_000), soak(50_000, tier=pytest.mark.extra)])
def test_random_worlds_under_sanitizers(simulate, runs):
    """Another compiler, and the same worlds."""
    assert simulate("--runs", runs, program="cep-sim-checked") == simulate("--runs", runs)


def test_a_seed_decides_a_run(simulate):
    def trace(seed, runs):
        return re.findall(r"^ +\d+ .*", simulate("--seed", seed, "--runs", runs, "--trace"), re.M)

    assert trace(7, 1) != trace(8, 1)
    assert [line for seed in range(20) for line in trace(seed, 1)] == trace(0, 20)


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_fault_is_caught_and_replays(simulate, fault):
    failure = simulate("--runs", 15_000, "--plant", fault, status=1)
    assert FAULTS[fault] in failure
    replay = failure.partition("Replay it with ")[2].split()
    assert simulate(*replay, "--plant", fault, status=1).endswith(failure)
    simulate(*replay)


def job(simulate, trouble, ranks, *options):
    """The simulation itself fails unless exactly those attempts succeed that have a way."""
    seen = figures(simulate("--job", trouble, "--ranks", ranks, *options))
    wanted = ranks * (ranks - 1).bit_length() + ranks - 1
    assert (seen["connections"] == wanted) == (trouble != "leaf")
    assert bool(seen["lost"]) == (trouble != "none")
    assert seen["messages"] < (12 if trouble == "leaf" else 8) * wanted
    return seen


def busiest_consumer_us(ranks):
    """Rank 0 takes 200 us for each accept, and the last rank may start after 100 ms."""
    return 200 * ranks + 100_000


SIZES = [400, soak(10_000, tier=pytest.mark.extra)]


@pytest.mark.parametrize("ranks", SIZES)
def test_job_starts(simulate, ranks):
    assert job(simulate, "none", ranks)["last connected us"] < 3 * busiest_consumer_us(ranks)


def test_job_outlasts_a_full_backlog(simulate):
    assert job(simulate, "none", 400, "--backlog", 2)["past the backlog"] > 0


@pytest.mark.parametrize("ranks", [400, soak(10_000)])
def test_job_starts_with_loss(simulate, ranks):
    seen = job(simulate, "loss", ranks)
    assert seen["last connected us"] < 3 * busiest_consumer_us(ranks) + 1_000_000


@pytest.mark.parametrize("ranks", SIZES)
def test_job_outlasts_a_spine_switch(simulate, ranks):
    assert 3_000_000 < job(simulate, "spine", ranks)["last connected us"] < 7_000_000


@pytest.mark.parametrize("ranks", SIZES)
def test_dead_leaf_switch_delays_nobody_else(simulate, ranks):
    seen = job(simulate, "leaf", ranks)
    assert seen["last connected us"] < 3 * busiest_consumer_us(ranks)
    assert 20_000_000 <= seen["last failed us"] <= 20_150_000
