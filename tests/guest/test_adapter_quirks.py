# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Where real adapters' drivers differ from soft-RoCE, imitated by the simulated adapter."""

import time
from errno import ECONNREFUSED

import pytest

from cep import C, SECOND, confirm, connect, disconnect, drivers, send_req
from cmpeer import CmPeer
from infiniband import PACKET_LIFE_US, PARTITION, SERVICE, reach
from rig.guest import eventually
from simhca import Subnet

pytestmark = pytest.mark.kernels("6.12", full=["debug"])

PEER = dict(flags=C.CONN_PEER_TO_PEER)
MAPPING_MS = 500


def two_adapters(cluster, near, far=None, cm="native"):
    """Return a driver, and a port each of two devices with these quirks."""
    driver, = drivers(cluster, 1, cm)
    node, = Subnet(driver.guest)
    return driver, node.add_device(**near).ports[0], node.add_device(**far or near).ports[0]


def resolve(driver, here, there):
    active = driver.create()
    active.resolve(remote=dict(gid=there.gid, service_id=SERVICE), local=dict(gid=here.gid),
                   wait=True)
    return active


def test_completions_without_header_length_or_source_qp(cluster):
    """As qedr's."""
    driver, here, there = two_adapters(cluster, dict(bare_wc=1))
    send_req(reach(driver, here, there), real=False).expect("REJECTED", -ECONNREFUSED,
                                                            reason=C.REJ_NO_LISTENER)
    listener = driver.listen(dict(service_id=SERVICE))
    disconnect(active := reach(driver, here, there), connect(listener, active, real=False))

    listener = driver.listen(dict(service_id=SERVICE), flags=C.LISTEN_SIDR)
    active.sidr_query()
    listener.request("SIDR_REQUEST").sidr_respond(qpn=77)
    active.expect("SIDR_REPLY", qp=dict(remote_qpn=77))


def test_ports_that_require_a_grh(cluster):
    """As mlx5's virtual functions. The SA's path and the caller's both ask for none."""
    driver, here, there = two_adapters(cluster, dict(grh_required=1))
    listener = driver.listen(dict(service_id=SERVICE))
    for active in (resolve(driver, here, there), reach(driver, here, there)):
        passive = connect(listener, active, real=False)
        assert active.event.path.hop_limit and passive.event.path.hop_limit


@pytest.mark.parametrize("node_guid", [0, 0x1234])
def test_peers_with_equal_guids_and_qp_numbers(cluster, node_guid):
    driver, here, there = two_adapters(cluster, dict(node_guid=node_guid))
    assert driver.port("sim0").node_guid == driver.port("sim1").node_guid == node_guid
    passive, active = reach(driver, here, there), reach(driver, there, here)
    for end in (passive, active):
        end.connect(qpn=77, **PEER)

    passive.expect("REQUEST")
    passive.accept(qpn=77)
    confirm(active)
    passive.expect("ESTABLISHED")


def test_limited_members(cluster):
    driver, here, there = two_adapters(cluster, {})
    listener = driver.listen(dict(service_id=SERVICE))
    here.set_pkey(0, 0x7fff)
    connect(listener, resolve(driver, here, there), real=False)
    connect(listener, resolve(driver, there, here), real=False)

    # Two limited members of the default partition, with another in common.
    there.set_pkey(0, 0x7fff)
    for port in (here, there):
        port.set_pkey(3, PARTITION)
    there.publish(pkey=PARTITION)
    passive = connect(listener, resolve(driver, here, there), real=False)
    passive.event.check(path=dict(pkey=PARTITION, out_pkey_index=3))


def test_rewritten_communication_ids(cluster):
    """As mlx4 does under SR-IOV."""
    driver, here, there = two_adapters(cluster, dict(map_ids_ms=MAPPING_MS))
    listener = driver.listen(dict(service_id=SERVICE))
    passive = connect(listener, active := reach(driver, here, there), real=False)
    assert passive.event.remote_id == 0 != active.event.local_id
    disconnect(active, passive)
    send_req(active, real=False)
    listener.request().reject(data=b"no")
    active.expect("REJECTED", -ECONNREFUSED, data=b"no")
    listener.destroy()

    # The first peer to connect is refused, which dooms the mapping of its ID.
    passive, active = reach(driver, here, there), reach(driver, there, here)
    refusals = len(there.packets("REJ", "rx"))
    send_req(active, real=False, timeout_us=3200 * SECOND, **PEER)
    there.wait_for("REJ", "rx", refusals + 4)
    send_req(passive, real=False, **PEER).expect("REQUEST")
    passive.accept(qpn=passive.event.qp.local_qpn)
    confirm(active)
    passive.expect("ESTABLISHED")
    time.sleep(2 * MAPPING_MS / 1000)
    disconnect(active, passive)


@pytest.mark.full
def test_no_resend_follows_its_own_reject(cluster):
    """Some adapters ask their firmware for each address handle."""
    driver, here, there = two_adapters(cluster, dict(ah_us=50_000), dict(ah_us=0))
    count, created = 24, here.counters.ahs_created
    there.fault("drop", "REQ", "rx", count=None)
    for number in range(count):
        send_req(reach(driver, here, there, hop_limit=1, flow_label=number + 1), real=False)
    eventually(lambda: here.counters.ahs_created > created + 3, "resends with their own handles")
    driver.close()
    here.wait_for("REJ", "tx", count)
    eventually(lambda: here.counters.ahs_live == 1, "the resends' handles to go")
    time.sleep(0.2)

    withdrawn = set()
    for packet in here.packets(direction="tx"):
        assert packet.local_comm_id not in withdrawn
        if packet.kind == "REJ":
            withdrawn.add(packet.local_comm_id)
    assert len(withdrawn) == count


@pytest.mark.full
def test_few_address_handles_serve_many_destinations(cluster):
    """Linux frees each with its message. Each service level is a destination of its own."""
    driver, here, there = two_adapters(cluster, dict(max_ah=8))
    listener = driver.listen(dict(service_id=SERVICE))
    for level in range(16):
        connect(listener, reach(driver, here, there, sl=level), real=False, zero=C.ZERO_CM_RETRIES)
    assert here.counters.ahs_created >= 16
    eventually(lambda: here.counters.ahs_live <= 2, "most handles to be left to programs")


def test_reconnect_after_destroy_is_not_stale(cluster):
    """An SRP target destroys its ID, and the initiator returns with the same QP number."""
    driver, here, there = two_adapters(cluster, {}, cm="ours")
    target = CmPeer(driver.guest)
    listener = target.listen(there.device, SERVICE, auto=True)
    lost = [port.fault("drop", "DREQ", count=None) for port in (here, there)]

    for _ in range(3):
        active = driver.create()
        active.set_path(service_id=SERVICE,
                        path=here.path_to(there, packet_life_us=PACKET_LIFE_US))
        active.connect(qpn=77)
        passive = listener.next_request()
        confirm(active)
        passive.expect("RTU")
        passive.do("destroy")
        active.destroy()
    assert all(fault.hits for fault in lost)
    assert not there.packets("REJ")
