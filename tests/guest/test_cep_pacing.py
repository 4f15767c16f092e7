# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The window of each destination: who waits in it, in what order, and what frees a slot."""

import time
from errno import ETIMEDOUT

import pytest

import connbench
from bench import driver as bench
from cep import SECOND, connect, drivers, made_up_qpn, send_req
from crowd import tune
from rig.guest import eventually
from tiers import on_host

# Unanswered, they take a second each to pass a narrow window.
CROWD = 40
CROWDED_PORT = 7001
LONG = dict(timeout_us=600 * SECOND)
FIRST_CALLBACKS_AT_ONCE = 16


def narrow_window(guest):
    """One slot, which a timeout frees only after a second."""
    tune(guest, window=1, resend_min_us=SECOND)


def port_of(request):
    return request.field(14, 16)


def first_send(switch, guest, kind, local_id):
    """Return the message's place on the wire, waiting for it if need be."""
    packet = switch.wait_for(kind, guest, lambda packet: packet.local_comm_id == local_id)[0]
    return next(place for place, each in enumerate(switch.messages()) if each is packet)


@on_host
def test_who_waits_behind_a_crowd(cluster):
    server, client = drivers(cluster)
    switch, listener, own_listener = cluster.switch, server.listen(), client.listen()
    elsewhere = client.resolve(f"{cluster.phantom().ipv4}:7000")
    orphan, reconnected, reaccepted = leavers = [client.reach(server) for _ in range(3)]
    for active in leavers:
        connect(listener, active, real=False, **LONG)
    was = {active: active.event for active in leavers}
    crowd = [client.reach(server, CROWDED_PORT) for _ in range(CROWD)]

    def place(kind, cep):
        return first_send(switch, client.guest, kind, was[cep].local_id)

    def start(cep, **arguments):
        cep.connect(**{"qpn": made_up_qpn(), **LONG, **arguments})
        was[cep] = cep.describe()
        return cep

    narrow_window(client.guest)
    silence = switch.drop("REQ", client.guest, lambda request: port_of(request) == CROWDED_PORT,
                          count=None)
    for member in crowd:
        start(member)
    for active in leavers:
        active.destroy()

    # A deadline runs from the call, though the request never has its turn.
    hasty = start(client.reach(server, CROWDED_PORT), timeout_us=SECOND // 10)
    hasty.expect("FAILED", -ETIMEDOUT, tries=0)

    start(elsewhere)
    other_service = start(client.reach(server), qpn=was[reconnected].qp.local_qpn)
    send_req(server.reach(client), real=False)
    reply = own_listener.request()
    reply.accept(qpn=was[reaccepted].qp.local_qpn)
    was[reply] = reply.describe()

    # With no answer, only a timeout can have let these through.
    place("REQ", crowd[1])
    place("REQ", other_service)
    assert was[crowd[-1]].local_id not in {each.local_comm_id for each in switch.messages("REQ")}
    silence.remove()

    assert place("DREQ", reconnected) < place("REQ", other_service)
    assert place("DREQ", reaccepted) < place("REP", reply)
    queue = [place("REQ", member) for member in crowd]
    assert queue == sorted(queue)
    assert max(place("REQ", elsewhere), place("REP", reply)) < queue[-1] < place("DREQ", orphan)


@pytest.mark.needs_kernel("host")
def test_a_queue_moves_on_in_batches(cluster):
    """It must be over before the server finds its queue slow, since MRAs free slots too."""
    server, client = drivers(cluster)
    window, listener = 8, server.listen()
    # A timeout frees slots too, but only a second after the last answer.
    tune(client.guest, window=window, resend_min_us=SECOND)
    actives = [client.reach(server) for _ in range(2 * window)]
    for active in actives:
        active.connect(qpn=made_up_qpn(), **LONG)
    requests = [listener.request() for _ in range(window)]

    def sent_after_an_answer(number):
        requests[number].accept(qpn=made_up_qpn())
        actives[number].expect("REPLY")
        time.sleep(0.02)
        return len({packet.local_comm_id for packet in cluster.switch.messages("REQ")})

    assert [sent_after_an_answer(number) for number in range(window // 2)] == [8, 8, 8, 12]


@pytest.mark.full
@pytest.mark.parametrize("frees", ["REP", "MRA"])
def test_an_answer_frees_the_slot(cluster, frees):
    """Timeouts alone would let a fifth of the requests through before their deadline."""
    server, client = drivers(cluster)
    count = 100
    narrow_window(client.guest)
    if frees == "REP":
        connbench.Server(server.guest, count, "-m -w 128")
    else:
        server.listen(options=dict(turnaround_us=100 * SECOND))
    caller = connbench.send_req(client.guest, server.guest, count, "-m -r -k -w 128")

    eventually(lambda: len({packet.remote_comm_id
                            for packet in cluster.switch.messages(frees)}) == count,
               f"an {frees} for each request")
    caller.kill()
    unanswered, most = set(), 0
    for packet in cluster.switch.messages():
        if packet.kind == "REQ":
            unanswered.add(packet.local_comm_id)
        elif packet.kind == frees:
            unanswered.discard(packet.remote_comm_id)
        most = max(most, len(unanswered))
    # More than one only if the host holds up a guest for a second.
    assert most < 10


@pytest.mark.full
@pytest.mark.parametrize("contender", ["native", "ours"])
def test_sleeping_callbacks_are_capped_and_delay_no_other_listener(cluster, contender):
    cluster.modules.update(bench.build_modules(cluster.kernel))
    server, client = cluster.guests(2, "none")
    bench.load(server, contender, client)
    bench.load(client, contender, server)
    slow, healthy = 1000, 20
    connecting = client.start(f"echo connect {healthy} 1 {slow} >{bench.COMMAND}")

    sleepers = []
    while connecting.returncode is None:
        sleepers.append(int(server.query(
            "cat /proc/[0-9]*/stack 2>/dev/null | grep -c on_slow_request; true")))
    connecting.wait()

    assert 1 < max(sleepers) <= FIRST_CALLBACKS_AT_ONCE
    # Most slow requests had yet to be refused when the last healthy one was through.
    last = max(packet.time for packet in cluster.switch.messages("RTU"))
    assert len(cluster.switch.messages("REJ", server, lambda rej: rej.time > last)) > slow / 2
    assert not bench.drive(client, f"disconnect {healthy} 1")[0]["failed"]
    assert len({packet.local_comm_id for packet in cluster.switch.messages("RTU")}) == healthy
