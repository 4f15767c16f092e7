# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What real QPs tell the CM: that they have migrated, and that data has come."""

import pytest

from fabric import Fabric
from infiniband import SERVICE

pytestmark = pytest.mark.full


def test_cables_pulled_under_load(cluster):
    with Fabric(cluster, ["native", "native"], ipoib=None, subnet_timeout=14) as fabric:
        server, client = fabric
        receiver = server.start(f"exec apm-stream serve {SERVICE:#x}")
        receiver.wait_for("listening")
        paths = " ".join(f"gid:{here.gid} gid:{there.gid}"
                         for here, there in zip(client.ports, server.ports))
        sender = client.start(f"exec apm-stream connect {SERVICE:#x} {paths}")

        def expect(line):
            for end in (sender, receiver):
                end.wait_for(line, 30)

        # The first alternate comes with the request, and the others by LAP, with the cable out.
        expect("armed on port 1")
        for pulled, other in ((client.port, 2), (server.spare, 1), (client.port, 2)):
            pulled.unplug()
            expect(f"migrated to port {other}")
            expect(f"armed on port {other}")
            pulled.plug()
            pulled.wait_until_active()

        sender.close_stdin()
        sent, received = (end.wait().stdout.splitlines()[-1] for end in (sender, receiver))
        print(f"figures: {sent}")
        assert sent == received and "all verified" in sent
        for host in fabric:
            assert [port.counters.migrations for port in host.ports] == [1, 2]
        assert all(port.counters.resent for port in client.ports)


def test_data_stands_in_for_a_lost_rtu(cluster):
    """The server posts no more receives until its adapter's COMM_EST has established it."""
    with Fabric(cluster, ["native", "native"], ipoib=None) as (server, client):
        lost = client.port.fault("drop", "RTU", count=None)
        receiver = server.start(f"exec apm-stream serve {SERVICE:#x}")
        receiver.wait_for("listening")
        sender = client.start(f"exec apm-stream connect {SERVICE:#x} gid:{client.port.gid} "
                              f"gid:{server.port.gid}")
        sender.wait_for("flowing", 30)
        sender.close_stdin()
        assert all("all verified" in end.wait().stdout for end in (sender, receiver))
        assert lost.hits and not server.port.packets("RTU")
