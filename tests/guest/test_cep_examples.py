# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The programs and the module of user/examples."""

import shutil
import signal
import time

import pytest

from cep import Driver, answer, confirm, send_req
from rig import host
from tiers import checked_and_portable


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


def stop_and_continue(guest, process, program):
    """Return once both signals have reached the program in its sleep."""
    def reaches(state):
        guest.wait_until(f"grep -qs '({program[:15]}) {state}' /proc/[0-9]*/stat")

    reaches("S")
    process.signal(signal.SIGSTOP)
    reaches("T")
    process.signal(signal.SIGCONT)
    reaches("S")


def cpu_ticks(guest, program):
    fields = guest.query(f"cat /proc/$(pgrep -x {program[:15]})/stat").split()
    return int(fields[13]) + int(fields[14])


@pytest.mark.full
@pytest.mark.parametrize("program", ["example-server", "example-callbacks"])
def test_servers_outlast_signals_probes_and_killed_clients(cluster, program):
    one, two = cluster.guests(2, "native")
    server = one.serve(f"exec {program} 7000")
    server.wait_for("listening")
    stop_and_continue(one, server, program)
    two.run(f"cepctl probe {one.ipv4}:7000")
    assert two.run(f"cepctl ping -W 2s {one.ipv4}:7000", check=False).returncode == 1

    # One dies before it confirms, and one when the server waits for its line.
    for confirms in (False, True):
        doomed = Driver(two)
        active = send_req(doomed.resolve(f"{one.ipv4}:7000"))
        if confirms:
            confirm(active)
            before = cpu_ticks(one, program)
            time.sleep(1)
            assert cpu_ticks(one, program) - before < 30
        else:
            active.expect("REPLY")
        stop_and_continue(one, server, program)
        if confirms and program == "example-callbacks":
            two.run(f"example-client {one.ipv4} 7000", timeout=20)
        doomed.process.kill()

    assert two.run(f"example-client {one.ipv4} 7000", timeout=20).stdout == (
        "received: hello from the server\n")


@pytest.mark.full
def test_other_examples_outlast_signals_and_killed_peers(cluster):
    one, two = cluster.guests(2, "native")
    for program in ("example-client", "example-peer"):
        doomed = Driver(one)
        listener = doomed.listen()
        caller = two.start(f"exec {program} {one.ipv4} 7000")
        passive = listener.request()
        stop_and_continue(two, caller, program)
        answer(passive).expect("ESTABLISHED")
        stop_and_continue(two, caller, program)
        doomed.process.kill()
        result = caller.wait(timeout=20, check=False)
        assert result.returncode == 1 and "the peer has left" in result.stderr

    service = one.start("exec example-sidr 7002")
    service.wait_for("listening")
    stop_and_continue(one, service, "example-sidr")
    Driver(two).resolve(f"{one.ipv4}:7002").sidr_query(wait=True)
    stop_and_continue(one, service, "example-sidr")
    two.run(f"example-sidr {one.ipv4} 7002")
    assert service.wait().stdout == "received: hello by datagram\n"


def build_outside_the_tree(cluster):
    """Build with nothing of ours but what `make install-modules` leaves."""
    kernel, root, directory = cluster.kernel, cluster.shared / "root", cluster.shared / "hello"
    host.run("scripts/install/modules.sh", "install", kernel.release, kernel.headers,
             cwd=host.BUILD / "modules" / kernel.name, DESTDIR=str(root))
    shutil.copytree(host.CHECKOUT / "user/examples/kernel", directory)
    kernel.kbuild(directory, "W=1", "KCFLAGS=-Werror",
                  f"IB_CEP={root}/lib/modules/{kernel.release}/ib-cep")
    return "/shared/hello/cep_hello.ko"


@pytest.mark.full
@checked_and_portable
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
