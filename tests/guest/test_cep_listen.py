# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Which listener gets a request."""

from errno import EADDRINUSE, ECANCELED, ECONNREFUSED

from cep import C, Driver, answer, confirm, connect, drivers, exchange, refused, send_req
from rig.guest import eventually
from tiers import on_host

SERVICE = 0x3000000000000042

pytestmark = on_host


def nobody_listens(active, **arguments):
    send_req(active, real=False, **arguments).expect("REJECTED", -ECONNREFUSED,
                                                     reason=C.REJ_NO_LISTENER)


def test_listening_by_device_and_address(cluster):
    server, client = drivers(cluster)
    anywhere = server.listen("*:7001")
    for driver in (server, client):
        driver.guest.add_rxe()
    near, far = server.guest.ipv4, server.guest.eth1.ipv4

    # A listener for any device also covers one that comes later.
    active = client.resolve(f"{far}:7001")
    passive = connect(anywhere, active)
    passive.event.check(local=dict(device=server.port("rxe1").device))
    exchange(active, passive)

    def on_device(name):
        return server.listen(dict(family=C.FAMILY_IP, ip_port=7000,
                                  device=server.port(name).device))

    first = on_device("rxe0")
    nobody_listens(client.resolve(f"{far}:7000"))
    second = on_device("rxe1")
    with refused(EADDRINUSE):
        on_device("rxe1")
    server.listen()
    for host, listener in ((near, first), (far, second)):
        connect(listener, client.resolve(f"{host}:7000"), real=False)

    by_address = server.listen(f"{near}:7002")
    nobody_listens(client.resolve(f"[{server.guest.ipv6}]:7002"))
    connect(by_address, client.reach(server, 7002), real=False)

    any_ipv4 = server.listen("0.0.0.0:7004")
    nobody_listens(client.resolve(f"[{server.guest.ipv6}]:7004"))
    connect(any_ipv4, client.reach(server, 7004), real=False)

    by_sender = server.listen("*:7003", remote=client.guest.ipv4)
    nobody_listens(server.reach(server, 7003))
    from_self = server.listen("*:7003", remote=near)
    connect(from_self, server.reach(server, 7003), real=False)
    connect(by_sender, client.reach(server, 7003), real=False)

    # Half a GID: any interface of one subnet.
    subnet = server.listen(f"gid:[2001:db8::]:{SERVICE}")
    nobody_listens(client.resolve(f"gid:[{server.guest.eth1.ipv6}]:{SERVICE}"))
    connect(subnet, client.resolve(f"gid:[{server.guest.ipv6}]:{SERVICE}"), real=False)


def test_discriminators_and_the_rule_for_overlaps(cluster):
    server, client = drivers(cluster)

    def listen(offset, data, driver=server, local="*:7000"):
        cep = driver.create()
        cep.set_discriminator(offset=offset, data=data)
        cep.listen(local=local)
        return cep

    def check(winners):
        for data, listener in winners.items():
            send_req(client.reach(server), real=False, data=data)
            listener.request(data=data)

    red, blue = listen(2, b"red"), listen(2, b"blue")
    check({b"..red": red, b"..blue": blue})
    nobody_listens(client.reach(server), data=b"..green")

    # Some request would match these as well as red, and neither is more specific.
    for offset, data in ((2, b"red"), (3, b"edx"), (20, b"xyz")):
        with refused(EADDRINUSE):
            listen(offset, data)

    # Another user may share the service, but not take requests away.
    stranger = Driver(server.guest, user=1000)
    with refused(EADDRINUSE):
        listen(2, b"reddish", stranger)
    check({b"..pink": listen(2, b"pink", stranger)})
    stranger.close()

    anything, here = listen(0, b""), listen(0, b"", local=f"{server.guest.ipv4}:7000")
    check({b"..reddish": listen(2, b"reddish"), b"..red": red, b"..green": here})
    here.destroy()
    check({b"..grey": anything})


def test_assigned_ports_and_service_ids(cluster):
    server, client = drivers(cluster)
    ports = [server.listen("*") for _ in range(2)]
    assert len({0, *(cep.bound.ip_port for cep in ports)}) == 3
    connect(ports[1], client.reach(server, ports[1].bound.ip_port), real=False)

    ids = [server.listen(f"gid:*:{wish}") for wish in (0, C.ASSIGN_SERVICE_ID)]
    assert len({cep.bound.service_id for cep in ids}) == 2
    for cep in ids:
        assert cep.bound.service_id >> 56 == 2 and cep.bound.service_id != C.ASSIGN_SERVICE_ID
        connect(cep, client.resolve(f"gid:{server.guest.ipv4}:{cep.bound.service_id}"), real=False)


def test_backlog_discard_and_answers_in_any_order(cluster):
    server, client = drivers(cluster)
    listener = server.listen(backlog=2)
    actives = [client.reach(server) for _ in range(3)]
    passives = []
    for active in actives[:2]:
        send_req(active, real=False)
        passives.append(listener.request())

    send_req(actives[2], real=False, data=b"third")
    eventually(lambda: server.counters().dropped[C.DROP_BACKLOG], "the backlog to overflow")
    listener.expect_nothing()
    assert not cluster.switch.messages("REJ")

    answer(passives[1], real=False)
    confirm(actives[1])
    third = listener.request(data=b"third")
    third.discard()
    third.expect("CLOSED", -ECANCELED, final=True)
    third = listener.request(again=True, data=b"third")

    # Requests that have been reported outlive their listener.
    listener.destroy()
    for passive, active in ((third, actives[2]), (passives[0], actives[0])):
        answer(passive, real=False)
        confirm(active)
