# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Each allocation of each sequence fails in turn, and the sequence must still end as it should.

A call may fail with ENOMEM, and must then work when it is repeated. A failure in the background
may cost a resend and nothing else. Each round has a traffic class of its own, so that it makes
its destinations and address handles afresh.
"""

from errno import ECONNREFUSED, ENOMEM, ETIMEDOUT

import pytest

from cep import (C, PORT, SECOND, Cep, CepError, Driver, answer, connect, disconnect, made_up_qpn,
                 send_req)
from cmpeer import CmPeer
from control import Refused
from crowd import tune
from infiniband import SERVICE
from scarcity import Scarcity
from simhca import Subnet
from tiers import needs_debug

QUICK = "timewait_max_us=1000"
SECOND_ADDRESS = "192.0.2.200"
ALTERNATES = dict(flags=C.OPT_ALTERNATES)

pytestmark = needs_debug


class Persistent(Driver):
    def call(self, verb, check=True, **arguments):
        reply = super().call(verb, False, **arguments)
        if reply.result == -ENOMEM:
            reply = super().call(verb, False, **arguments)
        if check and reply.result < 0:
            raise CepError(verb, reply)
        return reply


class Sequences:
    """Both ends are in one guest, on two addresses or two ports."""

    def __init__(self, scarcity):
        self.scarcity, self.guest = scarcity, scarcity.guest
        scarcity.load(parameters=QUICK)
        self.guest.run(f"ip address add {SECOND_ADDRESS}/32 dev eth0")
        self.guest.defer(f"ip address del {SECOND_ADDRESS}/32 dev eth0")
        self.guest.wait_until("grep -qs :c000:02c8 /sys/class/infiniband/rxe0/ports/1/gids/[0-7]")
        self.driver = Persistent(self.guest)
        self.driver.entries()  # its open must not meet the first failure
        self.rounds = 0

    def sweep(self, sequence):
        def play(_):
            self.rounds += 1
            for cep in sequence():
                cep.destroy()
            self.driver.wait_until_empty()

        count = self.scarcity.sweep(play)
        assert count, f"nothing failed in {sequence.__name__}"
        return count

    def fresh_class(self, variant=0):
        return dict(traffic_class=self.rounds % 63 * 4 + 4 + variant, sl=self.rounds // 63)

    def reach(self, here=None, there=SECOND_ADDRESS):
        return self.driver.resolve(f"{there}:{PORT}", local=here or self.guest.ipv4,
                                   **self.fresh_class())

    def serve(self, listener, active, respond):
        """Answer until the active side hears; a lost answer makes the request come again."""
        requests = []
        while (event := self.driver.wait([listener, active])[0]).cep != active.handle:
            requests.append(Cep(self.driver, event.cep, event))
            respond(requests[-1])
        return event, requests

    def connection(self):
        listener, active = self.driver.listen(), self.reach()
        send_req(active, real=False, data=b"request")
        passive = listener.request(data=b"request")
        passive.delay(time_us=SECOND, data=b"wait")
        answer(passive, real=False, data=b"reply")
        active.expect("REPLY", data=b"reply")
        active.confirm(data=b"ready")
        active.expect("ESTABLISHED")
        passive.expect("ESTABLISHED", data=b"ready")
        active.disconnect(data=b"leaving")
        passive.expect("DISCONNECT_REQUEST", data=b"leaving")
        passive.disconnect(data=b"gone")
        for cep in (active, passive):
            cep.expect("DISCONNECTED")
            cep.expect("CLOSED", final=True)
        return listener, active, passive

    def destroy_while_connected(self):
        listener, active = self.driver.listen(), self.reach()
        passive = connect(listener, active, real=False)
        active.destroy()
        passive.expect("DISCONNECT_REQUEST")
        return listener, passive

    def rejection(self):
        listener, active = self.driver.listen(), send_req(self.reach(), real=False)
        event, requests = self.serve(listener, active,
                                     lambda request: request.reject(data=b"no", check=False))
        event.check(type="REJECTED", status=-ECONNREFUSED, data=b"no")
        return listener, active, *requests

    def query(self):
        listener, active = self.driver.create(), self.reach()
        listener.sidr_register(local=f"*:{PORT}")
        active.sidr_query(data=b"who", timeout_us=8 * SECOND)
        event, requests = self.serve(listener, active,
                                     lambda request: request.sidr_respond(qpn=77, data=b"me"))
        event.check(type="SIDR_REPLY", status=0, data=b"me", qp=dict(remote_qpn=77))
        return listener, active, *requests

    def peer_to_peer(self):
        ends = self.reach(), self.reach(SECOND_ADDRESS, self.guest.ipv4)
        passive, active = ends
        qpn = made_up_qpn()
        for cep, number in zip(ends, (qpn, made_up_qpn())):
            cep.set_discriminator(data=b"pair")
            cep.connect(qpn=number, flags=C.CONN_PEER_TO_PEER, data=b"pair")
        passive.expect("REQUEST", data=b"pair")
        passive.accept(qpn=qpn)
        active.expect("REPLY")
        active.confirm()
        for cep in ends:
            cep.expect("ESTABLISHED")
        return ends

    def silence(self):
        active = send_req(self.reach(there=self.phantom.ipv4), real=False, timeout_us=SECOND // 2,
                          cm_retries=2)
        active.expect("FAILED", -ETIMEDOUT, final=True)
        return [active]

    def two_services(self):
        """A destination's second service needs a queue."""
        ends = [self.driver.resolve(f"{self.phantom.ipv4}:{port}", **self.fresh_class())
                for port in (PORT, PORT + 1)]
        tune(self.guest, resend_min_us=SECOND)
        for end in ends:
            send_req(end, real=False, timeout_us=600 * SECOND)
        tune(self.guest, resend_min_us=SECOND // 100)
        return ends

    def redirected(self):
        """Only a message to another QP than the first is sure to need a new send buffer."""
        here, there = self.device
        active = self.driver.create()
        active.set_path(service_id=SERVICE, path=here.path_to(there), remote_cm_qpn=2)
        send_req(active, real=False, timeout_us=SECOND // 10, cm_retries=1)
        active.expect("FAILED", -ETIMEDOUT, final=True)
        return [active]

    def alternate_path(self):
        here, there = self.device
        listener = self.driver.listen(dict(service_id=SERVICE), ALTERNATES)
        active = self.driver.resolve(dict(gid=there.gid, service_id=SERVICE),
                                     local=dict(gid=here.gid), flags=C.RESOLVE_GRH,
                                     **self.fresh_class())
        passive = connect(listener, active, real=False)
        active.set_alternate(path=there.path_to(here, hop_limit=1, **self.fresh_class(1)),
                             data=b"spare")
        passive.expect("ALTERNATE_REQUEST", data=b"spare")
        passive.alternate_respond(data=b"loaded")
        active.expect("ALTERNATE_REPLY", data=b"loaded")
        disconnect(active, passive)
        return listener, active, passive

    def alternate_in_request(self):
        here, there = self.device
        listener = self.driver.listen(dict(service_id=SERVICE), ALTERNATES)
        active = self.driver.create()
        active.set_path(service_id=SERVICE,
                        path=here.path_to(there, hop_limit=1, **self.fresh_class()))
        active.set_alternate(path=there.path_to(here, hop_limit=1, **self.fresh_class(1)))
        passive = connect(listener, active, real=False)
        assert active.describe().qp.flags & passive.describe().qp.flags & C.QP_ALTERNATE
        return listener, active, passive

    def observation(self):
        self.driver.counters()
        idle = self.driver.create()
        assert self.driver.wait([idle] * 100, timeout=0) == []
        return [idle]


def sweep_loading(scarcity, module):
    def load(_):
        loaded = scarcity.load(module, check=False)
        if loaded.returncode:
            assert "Cannot allocate memory" in loaded.stderr and scarcity.status.failures
        else:
            scarcity.guest.rmmod(module)

    return scarcity.sweep(load)


def sweep_opening(scarcity):
    def open_device(_):
        opened = scarcity.guest.run(": </dev/infiniband/cep", user=1001, check=False)
        assert ("Cannot allocate memory" in opened.stderr) == bool(scarcity.status.failures)

    return scarcity.sweep(open_device)


def sweep_new_device(sequences, node):
    """A port that cannot be served says so, and does not keep the other from working."""
    def add(_):
        device = node.add_device()
        served = [port for port in sequences.driver.call("list_ports").ports
                  if port.name == device.name and not port.status]
        assert len(served) == 2 - sequences.scarcity.status.failures
        device.remove()

    return sequences.scarcity.sweep(add)


def sweep_ib_cm(sequences):
    """Its callers see ENOMEM as a refused command, and try again."""
    scarcity, device = sequences.scarcity, sequences.device
    here, there = device
    scarcity.load("ib_cm")
    peer = CmPeer(sequences.guest)

    def persist(call, *arguments, **options):
        try:
            return call(*arguments, **options)
        except Refused as refusal:
            assert "Cannot allocate memory" in str(refusal)
            return call(*arguments, **options)

    def connection():
        path = here.path_to(there, hop_limit=1, **sequences.fresh_class())
        listener = persist(peer.listen, device, SERVICE)
        active = persist(peer.connect, device, SERVICE, path, data=b"request", timeout=18,
                         retries=15, qpn=made_up_qpn())
        passive = listener.next_request()
        persist(passive.do, "accept", data=b"reply", qpn=made_up_qpn())
        active.expect("REP")
        persist(active.do, "rtu", data=b"ready")
        passive.expect("RTU")
        persist(active.do, "disconnect")
        passive.expect("DREQ")
        persist(passive.do, "drep")
        active.expect("DREP")
        for endpoint in (listener, active, passive):
            endpoint.do("destroy")
        return []

    def counters():
        sequences.guest.run(f"cat /sys/class/infiniband/{device.name}/ports/1/cm_tx_msgs/req",
                            check=False)
        return []

    return sequences.sweep(connection) + sequences.sweep(counters)


@pytest.mark.full
def test_connection(cluster):
    sequences = Sequences(Scarcity(cluster, cluster.guest("none")))
    assert sequences.sweep(sequences.connection) >= 20


@pytest.mark.extra
@pytest.mark.time_limit(1200)
def test_every_sequence(cluster):
    scarcity = Scarcity(cluster, cluster.guest("none"))
    counts = dict(load=sweep_loading(scarcity, "ib_cep"))
    sequences = Sequences(scarcity)
    sequences.phantom = cluster.phantom()
    node, = Subnet(scarcity.guest)
    counts.update(open=sweep_opening(scarcity), new_device=sweep_new_device(sequences, node))
    sequences.device = node.add_device()
    counts.update(load_ib_cm=sweep_loading(scarcity, "ib_cm"), ib_cm=sweep_ib_cm(sequences))

    for name in ("observation", "redirected", "silence", "two_services", "alternate_path",
                 "alternate_in_request", "query", "rejection", "peer_to_peer",
                 "destroy_while_connected", "connection"):
        counts[name] = sequences.sweep(getattr(sequences, name))

    sites = scarcity.sites("ib_cep") | scarcity.sites("ib_cm")
    print(f"figures: {sum(counts.values())} failures at {len(sites)} sites: {counts}")
    assert sites == scarcity.struck
