# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Several listeners on one port."""

from errno import EADDRINUSE

from cep import C, Driver, answer, confirm, refused, send_req
from crowd import ALICE
from rig.guest import eventually
from tiers import on_host

pytestmark = on_host


def test_a_server_restarts_without_refusing_anyone(cluster):
    server, client = cluster.guests(2, "native")
    old, new, caller = Driver(server), Driver(server), Driver(client)

    def call(count):
        ceps = [send_req(caller.reach(old), real=False) for _ in range(count)]
        waiting.extend(ceps)
        eventually(lambda: sum(entry.pending for entry in new.entries()) == len(waiting),
                   "the requests to arrive")

    waiting = []
    old.listen(flags=C.LISTEN_REUSEPORT)
    call(3)
    for driver, flags in ((new, 0), (Driver(server, ALICE), C.LISTEN_REUSEPORT)):
        with refused(EADDRINUSE):
            driver.listen(flags=flags)
    listener = new.listen(flags=C.LISTEN_REUSEPORT)
    call(3)
    old.close()
    waiting.append(send_req(caller.reach(new), real=False))

    for _ in waiting:
        answer(listener.request(), real=False)
    for active in waiting:
        confirm(active)
    assert not cluster.switch.messages("REJ")
