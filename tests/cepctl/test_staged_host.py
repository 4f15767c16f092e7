# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""cepctl's JSON and filters, on a mock CM, sysfs and trace."""

import re

import pytest

from cepctl.stage import PORT
from rig import host

ROCE = "device=1 port=1 peer=::ffff:192.0.2.1 peer_lid=0"
NO_QP = "local_qpn=0 peer_qpn=0"
TRACE = [
    "state: IDLE -> RESOLVING device=0 port=0 peer=::ffff:192.0.2.1 peer_lid=0 local_id=0x5c1e02 "
    f"peer_id=0x0 service_id=0x1061144 {NO_QP} status=0",
    f"send: REQ {ROCE} sender_id=0x5c1e02 receiver_id=0x0 service_id=0x1061144 reason=0 resend=1",
    f"receive: REJ {ROCE} sender_id=0x0 receiver_id=0x5c1e02 service_id=0x0 reason=8",
    f"state: REQ_SENT -> IDLE {ROCE} local_id=0x5c1e02 peer_id=0x0 service_id=0x1061144 "
    "local_qpn=17 peer_qpn=0 status=-111",
    "receive: APR device=2 port=1 peer=:: peer_lid=26 sender_id=0x3 receiver_id=0x2 "
    "service_id=0x0 reason=0",
    "state: LAP_SENT -> ESTABLISHED device=2 port=1 peer=fe80::77 peer_lid=26 local_id=0x2 "
    "peer_id=0x3 service_id=0xabcd local_qpn=18 peer_qpn=19 status=0",
    "drop: none device=1 port=1 peer=2001:db8::1 peer_lid=0 sender_id=0x0 receiver_id=0x0 "
    "service_id=0x0 reason=0 cause=malformed",
]
COMMANDS = ["list", "history", "watch", "ping 192.0.2.1", "probe 192.0.2.1:9", "ports", "stats",
            "probe lid:26:0xabcd", "stats --peers", "doctor", "kill --all", "report",
            "switch stock --dry-run"]
TYPES = {str: "string", int: "number", bool: "boolean", list: "array", dict: "object"}
# Their keys are data: the names of messages, reasons, causes, parameters and so on.
COUNTS = {"sent", "resent", "received", "repeats", "timeouts", "rejects_sent", "rejects_received",
          "dropped", "under_us", "parameters", "firmware", "summary"}


@pytest.fixture
def ask(stage):
    stage.write({"tracing/instances/watch/trace_pipe": "".join(
        f"{'task-1':>24} [000] d..1. 1.000001: cep_{line}\n" for line in TRACE)})
    return stage.ask


def manual():
    page = (host.CHECKOUT / "Documentation/man/cepctl.8").read_text()
    rows = re.findall(r"^(\w+)\t(\w+)\t", page, re.MULTILINE)
    assert len(rows) == len(dict(rows))
    return dict(rows)


def fields(value):
    if isinstance(value, list):
        for each in value:
            yield from fields(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield key, TYPES[type(each)]
            if key not in COUNTS:
                yield from fields(each)


@pytest.mark.parametrize("command", COMMANDS)
def test_fields_have_the_manuals_types(ask, stage, command):
    stage.variables["BUSY"] = "1"
    printed = set(fields(ask(command)))

    assert printed and printed - manual().items() == set()


def test_manual_and_source_have_the_same_fields():
    """This reaches the fields that only a real connection prints."""
    source = "".join(path.read_text() for path in host.CHECKOUT.glob("user/cepctl/*.c"))
    types = {"put_string": "string", "put_id": "string", "put_number": "number",
             "put_if_set": "number", "put_bool": "boolean", "put_array": "array",
             "put_object": "object", "json_object_object_add": "array"}
    calls = re.findall(r'\b(put_\w+|json_object_object_add)\(\w+, "(\w+)"', source)
    series = re.findall(r'SERIES\((\w+), "', source)
    sections = re.findall(r'add_section\(report, errors, "(\w+)"', source)

    assert ({(key, types[call]) for call, key in calls} | {(key, "object") for key in series}
            | {(key, "object" if key == "summary" else "array") for key in sections}
            == set(manual().items()))


def test_mock_trace_has_the_kernels_keys():
    formats = re.findall(r'".*=%.*"', (host.CHECKOUT / "kernel/trace.h").read_text())

    assert (set(re.findall(r"(\w+)=", " ".join(formats)))
            == set(re.findall(r"(\w+)=", " ".join(TRACE))))


def test_commands_spell_a_connection_alike(ask):
    def pick(found, *keys):
        return [found[key] for key in keys]

    _, _, connecting, established = ask("list")
    _, request, reject, failed, _, loaded, _ = ask("watch")
    probe = ask("probe gid:[fe80::77]:0xabcd")

    for event in (request, failed):
        keys = "device", "port", "local_id", "service_id", "ip_port"
        assert pick(event, *keys) == pick(connecting, *keys)
    keys = "peer", "service_id", "local_id", "peer_id", "local_qpn", "peer_qpn"
    assert pick(loaded, *keys) == pick(established, *keys)
    assert pick(probe, "peer", "service_id") == ["gid:fe80::77", "0x000000000000abcd"]
    assert pick(ask("probe 192.0.2.1:4420"), *keys[:2]) == pick(connecting, *keys[:2])
    assert pick(probe, "reason", "reason_code") == pick(reject, "reason", "reason_code")
    assert probe["errno"] == failed["errno"] == "ECONNREFUSED"
    assert reject["local_id"] == "0x005c1e02"
    assert ask("ports")[0]["cm"] == ask("switch stock --dry-run")["now"] == "ours"


def test_what_is_not_set_is_left_out(ask):
    *_, answer, _, drop = ask("watch")

    assert set(ask("list --state resolved")[0]) == {
        "state", "device", "port", "local", "peer", "service_id", "owner", "uid", "flags",
        "local_id", "waits_for"}
    assert set(drop) == {"time_us", "event", "device", "port", "peer", "cause"}
    assert (answer["peer"], answer["reason"], answer["reason_code"]) == ("lid:26", "LOADED", 0)


@pytest.mark.parametrize("spellings, lines", [
    ("192.0.2.1 ::ffff:c000:201 gid:192.0.2.1 192.0.2.1:4420 0x5c1e02 0X005C1E02 6036994",
     [0, 1, 2, 3]),
    ("4420 *:4420 0x1061144 0x0000000001061144 17174852 00:00:00:00:01:06:11:44", [0, 1, 3]),
    ("2001:db8::1 2001:0DB8:0:0:0:0:0:1 [2001:db8::1] 20010db8000000000000000000000001", [6]),
    ("lid:26 lid:0x1a 26 lid:26:0xabcd", [4, 5]),
    ("fe80::77 gid:fe80::77 0xABCD 19 lap-sent", [5]),
    ("rej no-listener 8 192.0.2.1:4421", [2]),
    ("roce0 roce0/1 roce0:1", [1, 2, 3, 6]),
    ("econnrefused req_sent 17", [3]),
    ("Malformed drop", [6]),
    ("192.0.2.10 lid:2 roce0/2 4421 dreq", []),
])
def test_watch_matches_by_meaning(ask, spellings, lines):
    def events(options=""):
        return [event | {"time_us": 0} for event in ask(f"watch {options}")]

    everything = events()
    for spelling in spellings.split():
        assert events(f"--match {spelling}") == [everything[line] for line in lines], spelling


@pytest.mark.parametrize("options, states", [
    ("--peer lid:26", ["ESTABLISHED"]),
    ("--peer lid:26:0xabcd", ["ESTABLISHED"]),
    ("--peer lid:26:0xabce", []),
    ("--peer gid:[fe80::77]:43981", ["ESTABLISHED"]),
    ("--peer gid:[fe80::77]:1", []),
    ("--local lid:1", ["RESOLVED", "ESTABLISHED"]),
    ("--local lid:1:0x1235", ["RESOLVED"]),
    ("--local gid:*:0x1234", ["LISTEN"]),
    ("--service 00:00:00:00:00:00:ab:cd", ["ESTABLISHED"]),
    ("--service 0xffffffffffffffff", []),
])
def test_list_filters_by_service(ask, options, states):
    assert [cep["state"] for cep in ask(f"list {options}")] == states


def test_addresses_of_other_namespaces_are_not_offered(ask, tmp_path):
    def addresses():
        return [each["address"] for each in ask("ports")[0]["addresses"]]

    def levels():
        return [each["level"] for each in ask("doctor") if "namespace" in each["finding"]]

    (tmp_path / PORT / "gids/1").write_text("::ffff:192.0.2.50")
    assert (addresses(), levels()) == (["192.0.2.2"], [])
    (tmp_path / PORT / "gids/0").write_text("::ffff:192.0.2.51")
    assert (addresses(), levels()) == ([], ["warning", "problem"])


def test_switch_names_modules_with_connections(ask, stage):
    stage.variables["BUSY"] = "1"
    stage.write({"sys/module/rdma_cm/initstate": "live"})

    reasons = [each for each in ask("switch stock --dry-run")["errors"] if "connections" in each]

    assert reasons == ["rpcrdma has connections", "nvme_rdma has connections"]


def test_switch_names_ipoib_interfaces_that_are_up(ask, stage):
    stage.write({"sys/module/ib_ipoib/initstate": "live"})
    for name, kind, flags in ("ib0", 32, 0x1002), ("ib0.8001", 32, 0x1003), ("eth9", 1, 0x1003):
        stage.write({f"sys/class/net/{name}/type": str(kind),
                     f"sys/class/net/{name}/flags": hex(flags)})

    reasons = [each for each in ask("switch stock --dry-run")["errors"] if "IPoIB" in each]

    assert reasons == ["IPoIB interface ib0.8001 is up"]
