# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What has hurt operators elsewhere. The stalled adapter is in test_infiniband_adapter.py."""

from errno import ECONNREFUSED, EDQUOT

import pytest

from cep import C, PORT, Driver, connect, drivers, exchange, send_req
from crowd import ALICE, Cgroup, figures, kilobytes, trusted, tune
from rig.guest import eventually
from tiers import needs_debug, on_host


def sizes(usual, soak, *extra):
    return pytest.mark.parametrize("count", [
        usual, pytest.param(soak, marks=pytest.mark.soak),
        *(pytest.param(count, marks=pytest.mark.extra) for count in extra)])


def serve(guest, backlog=0, prefix=""):
    guest.serve(f"exec {prefix} cep-crowd serve {backlog}").wait_for("listening")


@sizes(2000, 50_000)
def test_silent_requests_expire_together(cluster, count):
    client, server = cluster.guests(2, "native")
    silent = cluster.phantom()
    serve(server)
    log = client.dmesg()

    crowd = client.start(f"cep-crowd expire {count} {silent.ipv4} {server.ipv4}")
    result = figures(crowd, "expired", 400)
    crowd.wait()

    assert result.healthy and result.late < count / 10
    observer = Driver(client)
    assert observer.counters().timeouts[C.MSG_REQ] == count
    requests = cluster.switch.messages("REQ", where=lambda sent: sent.destination == silent.ipv4)
    print(f"figures: requests_on_the_wire={len(requests)}")
    assert requests
    observer.wait_until_empty()
    assert client.dmesg() == log


@sizes(200, 5000, 100_000)
@pytest.mark.time_limit(3000)
def test_connect_and_kill_returns_everything(cluster, count):
    # Each cycle is one wake-up after another, and those between CPUs are slow to emulate.
    guest = cluster.guest("native", cpus=1 if count > 1000 else 2)
    cgroup, limit = Cgroup(guest, "cycles"), 1000
    alice = f"{cgroup.enter} {trusted(ALICE)}"
    serve(guest, 16, alice)
    observer = Driver(guest)

    def settled():
        return [(entry.state, entry.pending) for entry in observer.entries()] == [("LISTEN", 0)]

    def cycle(cycles):
        figures(guest.run(f"{alice} cep-crowd kill {cycles} {guest.ipv4}", 2900), "killed")
        eventually(lambda: settled() and not observer.port().sends_in_flight, "the CEPs to go")

    def memory():
        return cgroup.slab_bytes() // 1024, kilobytes(guest, "SUnreclaim")

    cycle(100)
    before = memory()
    observer.counters(flags=C.STATS_CLEAR)
    cycle(count)

    counters = observer.counters()
    assert counters.received[C.MSG_RTU] >= count / 2 <= counters.received[C.MSG_DREQ]
    # The least leak of each cycle, 8 bytes, would be 781 KiB at full size.
    after = eventually(lambda: (now := memory())[0] < before[0] + 128 and
                       (count < limit or now[1] < before[1] + 700) and now,
                       "the memory to come back")
    print(f"figures: KiB of slab in the cgroup and the host: {before} before, {after} after")
    assert observer.port().destinations == observer.port().address_handles == 1
    # The user's count has every CEP that is not yet freed; the listener is the only one.
    tune(guest, max_user_ceps=limit)
    assert figures(guest.run(f"{alice} cep-crowd fill {limit}"), "filled").has(made=limit - 1,
                                                                               errno=EDQUOT)


@pytest.mark.parametrize("count", [pytest.param(5, marks=pytest.mark.full),
                                   pytest.param(15, marks=pytest.mark.soak)])
@needs_debug
def test_timeout_reject_races_destroy(cluster, count):
    guest = cluster.guest("native")
    # It goes on until that many rounds have had both orders.
    figures(guest.run(f"cep-crowd collide {count} {guest.ipv4}", 500), "collided")
    observer = Driver(guest)
    observer.wait_until_empty()
    assert observer.counters().rejects_received[C.REJ_TIMEOUT] >= count


@on_host
def test_lost_disconnect_on_destroy(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    for leave in (lambda cep: cep.destroy(), lambda cep: cep.driver.close()):
        passive = connect(listener, active := client.reach(server), real=False)
        lost = cluster.switch.drop("DREQ", client.guest, count=2)
        leave(active)
        passive.expect("DISCONNECT_REQUEST")
        passive.destroy()
        assert lost.hits == 2
    Driver(client.guest).wait_until_empty()


@pytest.mark.full
def test_rebooted_peer_reuses_its_qp_numbers(cluster):
    """A new device numbers its QPs from the start, whatever the guest has done before."""
    def start_client():
        guest.add_rxe()
        return Driver(guest).resolve(f"{server.guest.eth1.ipv4}:{PORT}")

    server = Driver(cluster.guest("native"))
    guest = cluster.guest("native")
    server.guest.add_rxe()
    listener, first = server.listen(), start_client()
    stale = connect(listener, first)
    exchange(first, stale)

    guest.reset()
    second = send_req(start_client())
    assert second.qp.qpn == first.qp.qpn
    second.expect("REJECTED", -ECONNREFUSED, reason=C.REJ_STALE)
    stale.expect("DISCONNECTED")
    second.expect("CLOSED", final=True)
    exchange(second, connect(listener, second))
