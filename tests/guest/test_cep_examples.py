# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The programs and the module of user/examples."""

import shutil

import pytest

from rig import host


def test_example_programs(cluster):
    one, two = cluster.guests(2, "native")
    server = one.start("example-server 7000", user=1000)
    server.wait_for("listening")
    client = two.run(f"example-client {one.ipv6} 7000", user=1000)
    assert client.stdout == "received: hello from the server\n"
    assert server.wait().stdout == "received: hello from the client\n"
    refused = two.run(f"example-client {one.ipv4} 7000", check=False)
    assert refused.returncode == 1 and "nobody listens on that service" in refused.stderr

    peers = [one.start(f"example-peer {two.ipv4} 7001"), two.start(f"example-peer {one.ipv4} 7001")]
    assert sorted(peer.wait().stdout for peer in peers) == [
        f"received: hello from the {role} peer\n" for role in ("active", "passive")]

    service = one.start("example-sidr 7002")
    service.wait_for("listening")
    two.run(f"example-sidr {one.ipv4} 7002")
    assert service.wait().stdout == "received: hello by datagram\n"

    server = one.serve("example-callbacks 7003")
    server.wait_for("listening")
    for client in [two.start(f"example-client {one.ipv4} 7003") for _ in range(2)]:
        assert client.wait().stdout == "received: hello from the server\n"
        server.wait_for("session ends with DISCONNECT_REQUEST")
    assert server.stdout == "received: hello from the client\n" * 2


def build_outside_the_tree(cluster):
    """Build with nothing of ours but what `make install-modules` leaves."""
    kernel, root, directory = cluster.kernel, cluster.shared / "root", cluster.shared / "hello"
    host.run("scripts/install/modules.sh", "install", kernel.release, kernel.headers,
             cwd=host.BUILD / "modules" / kernel.name, DESTDIR=str(root))
    shutil.copytree(host.CHECKOUT / "user/examples/kernel", directory)
    kernel.kbuild(directory, "W=1", "KCFLAGS=-Werror",
                  f"IB_CEP={root}/lib/modules/{kernel.release}/ib-cep")
    return "/shared/hello/cep_hello.ko"


@pytest.mark.kernels("6.12", full=["6.1", "debug"])
def test_example_kernel_consumer(cluster):
    module = build_outside_the_tree(cluster)
    one, two = cluster.guests(2, "native")
    server = one.start("example-server 7000")
    server.wait_for("listening")

    two.run(f"insmod {module} host={one.ipv4} port=7000")
    assert server.wait().stdout == "received: hello from the kernel\n"
    two.wait_until("dmesg | grep 'cep_hello: finished with status 0'")
    assert "cep_hello: received: hello from the server" in two.dmesg()
    two.rmmod("cep_hello")
