# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Gives each scenario a cluster, on each of its kernels, and inspects the guests afterwards."""

import re
from contextlib import ExitStack

import pytest
from _pytest.runner import runtestprotocol

from rig import RigError, host, kernels
from rig.cluster import LOGS, Cluster

# Seconds after which a run lets others have the machine.
LONGEST_TURN = 90

CLUSTERS = pytest.StashKey()
TURN = pytest.StashKey()
NEXT_KERNEL = pytest.StashKey()
FAILED = pytest.StashKey()
EMULATOR_FAILED = pytest.StashKey()


def kernel_of(item):
    return item.callspec.params.get("kernel") if hasattr(item, "callspec") else None


def pytest_generate_tests(metafunc):
    if "kernel" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker("kernels")
    if marker:
        usual, more = marker.args, marker.kwargs.get("full", ())
    else:
        usual, more = (kernels.DEFAULT,), kernels.NAMES
    # What is worth running on the oldest kernel is worth running on the newest.
    if "6.1" in (*usual, *more):
        more = (*more, "newest")
    if unknown := {*usual, *more} - {*kernels.NAMES}:
        raise pytest.UsageError(f"{metafunc.definition.nodeid}: unknown kernels {unknown}")
    if metafunc.config.option.tier == "full":
        usual = dict.fromkeys((*usual, *more))
    chosen = metafunc.config.option.kernel
    metafunc.parametrize("kernel", [chosen] if chosen in (*usual, *more) else list(usual))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Host tests first, then one kernel after another, so that guests boot once."""
    if config.option.kernel:
        items[:] = [item for item in items if kernel_of(item) in (None, config.option.kernel)]
    order = (None, *reversed(kernels.NAMES))
    items.sort(key=lambda item: order.index(kernel_of(item)))


def open_clusters(session):
    """Builds for every kernel of this run, and only then queues for the machine."""
    host.progress("")
    needed = dict.fromkeys(filter(None, map(kernel_of, session.items)))
    try:
        built = {name: Cluster(name) for name in needed}
    except RigError as error:
        pytest.exit(str(error), 1)
    stack = ExitStack()
    session.config.add_cleanup(stack.close)
    session.stash[TURN] = stack.enter_context(host.turn_to_run_guests())
    session.stash[CLUSTERS] = {name: stack.enter_context(built[name]) for name in built}


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """A scenario gets a second run only if a guest's log proves that QEMU spoilt the first."""
    if not kernel_of(item):
        return None
    # Here, queueing counts neither in a scenario's duration nor against its time limit.
    if CLUSTERS not in item.session.stash:
        open_clusters(item.session)
    item.session.stash[TURN].share(LONGEST_TURN)
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    if item.stash.get(EMULATOR_FAILED, False):
        host.progress(f"QEMU failed {item.name}; running it again")
        item.stash[FAILED] = False
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item, nextitem):
    item.stash[NEXT_KERNEL] = kernel_of(nextitem)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    if not (yield).get_result().passed:
        item.stash[FAILED] = True


def keep_evidence(item, cluster):
    capture = LOGS / (re.sub(r"[^\w.-]+", "-", item.name)[:200].strip("-") + ".pcap")
    print(f"{cluster.report()}\n--- capture: {cluster.switch.write_pcap(capture)}")
    item.stash[EMULATOR_FAILED] = cluster.emulator_failed()
    cluster.abandon()


@pytest.fixture
def cluster(request, kernel):
    cluster = request.session.stash[CLUSTERS][kernel]
    yield cluster
    if request.node.stash.get(FAILED, False):
        keep_evidence(request.node, cluster)
        return
    try:
        cluster.end_scenario()
        if request.node.stash.get(NEXT_KERNEL, None) != kernel:
            cluster.retire()
    except RigError:
        keep_evidence(request.node, cluster)
        raise
