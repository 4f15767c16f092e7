# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What all tests share: their selection, a time limit, and the closing count."""

import faulthandler
import os
from pathlib import Path

import pytest

from rig import RigError, build, host, kernels

TIME_LIMIT = 600
TIERS = {"check": {"test"}, "test": {"test"}, "full": {"test", "full"}, "soak": {"soak"},
         "any": {"test", "full", "extra", "soak"}}

TERMINAL = pytest.StashKey()

# The passed and failed cases of each test.
tally = {}


def pytest_addoption(parser):
    parser.addoption("--tier", choices=TIERS, default="test", help="which tests to run")
    parser.addoption("--scenario", help="a file or a test, with or without test_ and .py")
    parser.addoption("--kernel", choices=("host", "mixed-endian", *kernels.NAMES),
                     help="run scenarios on this kernel alone")
    parser.addoption("--seed", type=int, default=1, help="for the scenarios that run on the host")


def pytest_configure(config):
    config.stash[TERMINAL] = os.dup(2)
    if config.option.tier == "check":
        config.option.kernel = "host"


def tier_of(item):
    return next((tier for tier in ("soak", "extra", "full") if item.get_closest_marker(tier)),
                "test")


def is_named(item, scenario):
    wanted = Path(scenario).name.removesuffix(".py") if "[" not in scenario else scenario
    names = (item.path.stem, item.originalname, item.name)
    return wanted.removeprefix("test_") in (name.removeprefix("test_") for name in names)


def pytest_collection_modifyitems(config, items):
    scenario = config.option.scenario
    tiers = TIERS[config.option.tier]
    if "full" in tiers and config.option.kernel:
        tiers = {*tiers, "extra"}
    items[:] = [item for item in items if tier_of(item) in tiers and
                (not scenario or is_named(item, scenario))]
    if scenario and not items:
        raise pytest.UsageError(f"no file or test under tests/ is called {scenario}")


@pytest.fixture(scope="session")
def announce(pytestconfig):
    """A context in which progress reaches the terminal."""
    return pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    try:
        if not session.config.option.collectonly and not hasattr(session.config, "workerinput"):
            build.programs(True)
    except RigError as error:
        pytest.exit(str(error), 1)


@pytest.fixture(scope="session")
def programs():
    """The directory of the test programs."""
    return host.BUILD / "tests/bin"


def build_host_program(name):
    build.make(f"build/tests/bin/{name}")
    return host.BUILD / "tests/bin" / name


@pytest.fixture(scope="session")
def built():
    """Returns a program that holds the modules, which is built when a test first asks for it."""
    return build_host_program


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    marker = item.get_closest_marker("time_limit")
    limit = marker.args[0] if marker else TIME_LIMIT
    # Not by a signal: xdist's workers now and then run their tests outside the main thread.
    faulthandler.dump_traceback_later(limit, exit=True, file=item.config.stash[TERMINAL])
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report):
    if report.when == "call" and report.passed:
        return "passed", ".", f"PASSED in {report.duration:.1f} s"
    return None


def show_failure(report):
    """At once, so that a long run can be diagnosed while it goes on."""
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)
    if report.when == "teardown" and tally.get(report.nodeid, (0, 0))[1]:
        print("", *(text for _, text in report.sections), sep="\n", flush=True)


@pytest.hookimpl(trylast=True)
def pytest_runtest_logreport(report):
    """A test is one case, unless it has recorded the property "cases" as (passed, failed)."""
    if report.when == "call":
        tally[report.nodeid] = dict(report.user_properties).get("cases", (int(report.passed), 0))
    passed, failed = tally.get(report.nodeid, (0, 0))
    if report.failed and not failed:
        tally[report.nodeid] = (max(passed - 1, 0), 1)
    show_failure(report)


def pytest_collectreport(report):
    if not report.passed:
        tally[report.nodeid] = (0, 1)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish(session):
    yield
    passed, failed = (sum(counts[column] for counts in tally.values()) for column in (0, 1))
    if failed and not session.exitstatus:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
    # A run that broke off must not look clean.
    print(f"{passed} passed, {failed or int(bool(session.exitstatus))} failed")
