# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What connects ask of OpenSM's subnet administrator, beside rdma_cm on the stock CM."""

import pytest

import cep
from fabric import Fabric
from launcher import mesh
from rig.host import parallel
from storm import Storm
from tiers import some

contenders = pytest.mark.parametrize("cm, library", some(
    {"libucm": ["ours", "libucm"], "rdma_cm": ["stock", "librdmacm"]}, slow=("libucm",)))
TROUBLES = {"slow": ("delay", {"ms": 3000}), "lossy": ("drop", {"percent": 50})}


def prepare(fabric):
    """IPoIB's own queries come first, so that they are not counted."""
    server, client = fabric
    parallel(lambda host: host.remove_roce(), fabric.hosts)
    client.ping(server.ipv4)
    server.ping(client.ipv4)
    return fabric.path_queries()


@contenders
def test_queries_of_1000_connects(cluster, cm, library):
    with Fabric(cluster, [cm, cm]) as fabric:
        before = prepare(fabric)
        tally = Storm(*fabric, library, 1000).finish()
        queries = fabric.path_queries() - before
        print(f"figures: {library}: {queries} queries, {tally['seconds']:.1f} s")
        assert tally["established"] == 1000
        assert queries == 1 if cm == "ours" else queries >= 1000


@pytest.mark.full
def test_queries_of_a_job(cluster):
    with Fabric(cluster, ["ours", "ours"]) as fabric:
        before = prepare(fabric)
        report, _ = mesh(fabric.guests, "pmi1", 12, "--pattern alltoall --method cm --messages 1",
                         devices="sim0:1")
        queries = fabric.path_queries() - before
        print(f"figures: {report['connections']} connections, {queries} queries")
        # Each node may ask for the path to the other, and to itself.
        assert report["connections"] == 66 and 0 < queries <= 4


@contenders
@pytest.mark.parametrize("trouble", TROUBLES)
def test_troubled_administrator(cluster, cm, library, trouble):
    """librdmacm's caller allows each query 30 s; libucm's keeps the default."""
    with Fabric(cluster, [cm, cm]) as fabric:
        _, client = fabric
        before = prepare(fabric)
        action, options = TROUBLES[trouble]
        fault = client.port.fault(action, "SA", count=None, **options)
        tally = Storm(*fabric, library, 100, window=100).finish()
        print(f"figures: {library}, {trouble}: {tally['established']} of 100 connected, "
              f"{fabric.path_queries() - before} queries, {tally['seconds']:.1f} s")
        if cm == "ours":
            assert tally["established"] == 100
            connect_to_many_services(*fabric)
        assert fault.heal() and tally["established"]


def connect_to_many_services(server, client):
    """Each service has a path of its own, so no one lucky query serves them all."""
    serving, connecting = cep.Driver(server), cep.Driver(client)
    listeners = {port: serving.listen(f"*:{port}") for port in range(8000, 8012)}
    actives = {port: connecting.create() for port in listeners}
    for port, active in actives.items():
        active.resolve(remote=f"{server.ipv4}:{port}")
    for port, active in actives.items():
        active.expect("RESOLVED")
        cep.connect(listeners[port], active, real=False)
