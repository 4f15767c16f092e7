# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Gives each scenario a cluster, on each of its kernels, and inspects the guests afterwards."""

import re
from contextlib import ExitStack

import pytest
from _pytest.runner import runtestprotocol

from node import Nodes
from rig import RigError, cross, host, kernels
from rig.cluster import LOGS, Cluster

# Seconds after which a run lets others have the machine.
LONGEST_TURN = 90
# Not a kernel: the modules over the shim.
HOST = "host"
# The same, with the first and third nodes big-endian. Each scenario of HOST runs there too.
MIXED = "mixed-endian"
ORDER = (None, HOST, MIXED, "debug", "6.12", "6.1", "newest", "5.10", "rt", "arm64", "arm64-64k")

CLUSTERS = pytest.StashKey()
TURN = pytest.StashKey()
NEXT_KERNEL = pytest.StashKey()
FAILED = pytest.StashKey()
EMULATOR_FAILED = pytest.StashKey()


def kernel_of(item):
    return item.callspec.params.get("kernel") if hasattr(item, "callspec") else None


def needs_guests(item):
    return kernel_of(item) in kernels.NAMES


def pytest_generate_tests(metafunc):
    if "kernel" in metafunc.fixturenames:
        metafunc.parametrize("kernel", [HOST, MIXED, *(
            pytest.param(name, marks=pytest.mark.xdist_group("guests")) for name in kernels.NAMES)])


def kernels_for(item, option, slow):
    marker, needs = map(item.get_closest_marker, ("kernels", "needs_kernel"))
    possible = needs.args if needs else kernels.NATIVE
    usual = marker.args if marker else (possible[0] if needs else kernels.DEFAULT,)
    more = marker.kwargs.get("full", ()) if marker else ()
    if unknown := {*usual, *more} - {HOST, *possible}:
        raise pytest.UsageError(f"{item.nodeid} cannot run on {unknown}")
    if HOST in usual:
        more = (*more, MIXED)
    if option.kernel:
        return {option.kernel} & {*usual, *more, *possible}
    return (*usual, *more) if slow else usual


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """What make test runs comes first: host tests, then one kernel after another."""
    def runs(item, slow):
        return not kernel_of(item) or kernel_of(item) in kernels_for(item, config.option, slow)

    def is_slow(item):
        return not runs(item, slow=False) or any(map(item.get_closest_marker, ("full", "extra")))

    items[:] = [item for item in items if runs(item, slow=config.option.tier == "full")]
    items.sort(key=lambda item: (is_slow(item), ORDER.index(kernel_of(item))))
    if config.option.tier == "soak":
        # The guests take longest and often wait, so the host tests run beside them.
        items.sort(key=needs_guests, reverse=True)


def open_clusters(session):
    """Builds for every kernel of this run, and only then queues for the machine."""
    host.progress("")
    needed = dict.fromkeys(map(kernel_of, filter(needs_guests, session.items)))
    kmemleak = session.config.option.tier in ("full", "soak")
    built = {name: Cluster(name, kmemleak=kmemleak) for name in needed}
    stack = ExitStack()
    session.config.add_cleanup(stack.close)
    session.stash[TURN] = stack.enter_context(host.turn_to_run_guests())
    session.stash[CLUSTERS] = {name: stack.enter_context(built[name]) for name in built}


def wait_for_turn(session):
    try:
        if CLUSTERS not in session.stash:
            open_clusters(session)
        session.stash[TURN].share(LONGEST_TURN)
    except RigError as error:
        session.shouldfail = str(error)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """A scenario gets a second run only if a guest's log proves that QEMU spoilt the first."""
    if not needs_guests(item):
        return None
    # Here, queueing counts neither in a scenario's duration nor against its time limit.
    if not item.session.shouldfail:
        wait_for_turn(item.session)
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
    item.stash[EMULATOR_FAILED] = cluster.emulator_failed()
    print(f"{cluster.report()}\n--- capture: {cluster.switch.write_pcap(capture)}")
    cluster.abandon()


@pytest.fixture
def real_cluster(request, kernel):
    if CLUSTERS not in request.session.stash:
        pytest.fail(request.session.shouldfail, pytrace=False)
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


@pytest.fixture
def simulated_cluster(request, kernel, built, tmp_path):
    builders = (cross.BIG_ENDIAN.test_program, built) if kernel == MIXED else (built,)
    with Nodes(builders, tmp_path, request.config.option.seed) as nodes:
        yield nodes
        if request.node.stash.get(FAILED, False):
            print(nodes.report())
        else:
            nodes.end_scenario()


@pytest.fixture
def cluster(request, kernel):
    return request.getfixturevalue("real_cluster" if kernel in kernels.NAMES else
                                   "simulated_cluster")
