# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the CM asks of an adapter, and how it bears one that stalls or vanishes."""

import errno

import pytest

import cep
import every_state
from cep import C, SECOND
from infiniband import SERVICE, Pair, port_info, reach
from rig.guest import eventually


@pytest.mark.full
def test_address_handles(cluster):
    pair = Pair(cluster, lmc=1)
    here = pair.here
    listener = pair.listen()

    def handles():
        return port_info(pair.client, here).address_handles

    def made_by(action):
        before = [port.counters.ahs_created for port in (here, pair.there)]
        action()
        return [port.counters.ahs_created - old for port, old in zip((here, pair.there), before)]

    connections = []
    assert made_by(lambda: connections.extend(pair.connect(listener) for _ in range(8))) == [1, 1]
    assert made_by(lambda: pair.connect(listener, pair.reach(sl=1))) == [1, 1]
    assert made_by(lambda: pair.connect(listener, pair.reach(slid=here.lid + 1))) == [1, 1]
    # One more is ib_sa's.
    assert (handles(), here.counters.ahs_live) == (3, 4)

    for change in ({"sm_sl": 9}, {"reregister": True}, {"lid": 0x666}):
        here.configure(**change)
        eventually(lambda: handles() == 0 and here.counters.ahs_live == 1,
                   f"the handles to go after {change}")
        if "lid" in change:
            here.configure(lid=here.lid)
        cep.disconnect(*connections.pop(), timewait=False)
        assert handles() == 1


def test_sends_never_complete(cluster):
    pair = Pair(cluster)
    client, here = pair.client, pair.here
    listener = pair.listen()
    doomed = [cep.Driver(client.guest) for _ in range(2)]
    connections = [pair.connect(listener, reach(driver, here, pair.there))
                   for driver in (client, *doomed)]
    log = client.guest.dmesg()

    stuck = [here.fault(action, count=None) for action in ("withhold", "drop")]
    connecting = [cep.send_req(reach(driver, here, pair.there), real=False)
                  for driver in (client, *doomed)]
    stuck[0].wait(len(connecting))
    for endpoint in (connections[0][0], connecting[0]):
        endpoint.destroy()
    doomed[0].close()
    assert doomed[1].process.kill().returncode == -9

    cep.send_req(pair.reach(), real=False, timeout_us=SECOND).expect("FAILED", -errno.ETIMEDOUT)
    assert here.node.held.completions > len(connecting)
    assert port_info(client, here).sends_in_flight > len(connecting)
    assert len(client.guest.dmesg().splitlines()) <= len(log.splitlines()) + 3

    # When the adapter recovers, the peer is still told.
    for fault in stuck:
        fault.heal()
    here.node.release()
    for _, passive in connections:
        passive.expect("DISCONNECT_REQUEST")
    eventually(lambda: port_info(client, here).sends_in_flight == 0, "the sends to complete")

    # A send that fails counts as a lost packet.
    failed = here.fault("fail", "REQ")
    pair.connect(listener)
    assert failed.hits == 1


def test_removal_in_every_state(cluster):
    pair = Pair(cluster)
    client = pair.client
    anywhere = client.listen({"service_id": SERVICE + 2})
    ceps, registration, survivor = every_state.on_infiniband(pair)
    assert {state: endpoint.describe().state for state, endpoint in ceps.items()} == {
        state: state for state in ceps}
    assert {*ceps, "IDLE"} == {name[6:] for name in vars(C) if name.startswith("STATE_")}

    pair.near.remove()

    for endpoint in (*ceps.values(), registration):
        endpoint.expect("CLOSED", -errno.ENODEV, final=True, state="IDLE")
    assert client.wait(timeout=0) == []
    survivor.expect("DISCONNECT_REQUEST")

    # The CEPs can be used again, and a listener on any device takes the next one.
    new, _ = pair.near.node.add_device()
    pair.connect(anywhere, reach(pair.server, pair.there, new, SERVICE + 2))
    again = ceps["ESTABLISHED"]
    again.set_path(service_id=SERVICE + 3, path=new.path_to(pair.there))
    pair.connect(pair.listen(SERVICE + 3), again)
