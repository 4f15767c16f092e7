# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Programs follow what the administrator has set up on the node."""

import re
import time

import pytest

from cep import C, Driver
from network import add_vlan
from tiers import portable

CONFIGFS = "/sys/kernel/config"


def set_default_class(guest, device, value):
    """As cma_roce_tos does it: the directory is gone again afterwards."""
    directory = f"{CONFIGFS}/rdma_cm/{device}"
    guest.run(f"mount -t configfs none {CONFIGFS} && mkdir {directory} && "
              f"echo {value} >{directory}/ports/1/default_roce_tos && "
              f"rmdir {directory} && umount {CONFIGFS}")


def echo(guest, prefix="", **options):
    listener = guest.serve(f"{prefix} cepctl ping --listen", **options)
    listener.wait_for("Listening")
    return listener


def failure(guest, command, **options):
    result = guest.run(command, check=False, **options)
    assert result.returncode == 1, result.output
    return result.output


@portable
def test_default_class_is_read_for_each_port(cluster):
    guest = cluster.guest("ours")
    guest.add_rxe("rxe1", "eth1")
    driver = Driver(guest, user=1000)

    def default_class(local):
        return driver.call("default_traffic_class", local=local).result

    assert default_class(guest.ipv4) == 0
    set_default_class(guest, "rxe0", 104)
    set_default_class(guest, "rxe1", 32)
    assert default_class(guest.ipv4) == default_class(guest.ipv6) == 104
    assert default_class(guest.eth1.ipv4) == 32
    assert default_class(dict(device=driver.port("rxe1").device, port=1)) == 32
    assert default_class(dict(device=driver.port("rxe0").device)) == 104
    assert default_class("203.0.113.9") == default_class("*") == 0

    guest.run("rmmod rdma_ucm")
    assert default_class(guest.ipv4) == 0


def test_connections_carry_the_default_class(cluster):
    server, client = cluster.guests(2, "ours")
    switch = cluster.switch
    echo(server)

    def classes_of_ping(options=""):
        switch.forget()
        client.run(f"cepctl ping {server.ipv4} {options}", user=1000)
        return {packet.traffic_class & ~3
                for packet in switch.messages("REQ") + switch.messages("DATA")}

    driver = Driver(client)

    def resolved_class(**arguments):
        return driver.resolve(f"{server.ipv4}:7000", **arguments).event.path.traffic_class

    assert resolved_class() == 0
    set_default_class(client, "rxe0", 104)
    assert classes_of_ping() == {104}
    assert classes_of_ping("--tos 32") == {32}

    # A channel that is already open follows within a second.
    time.sleep(1)
    assert resolved_class() == 104
    assert resolved_class(zero=C.ZERO_TRAFFIC_CLASS) == 0
    set_default_class(client, "rxe0", 0)
    time.sleep(1.1)
    assert resolved_class() == 0


@pytest.mark.full
def test_ping_finds_the_way_by_name_and_by_device(cluster):
    server, client = guests = cluster.guests(2, "native")
    echo(server)
    client.defer("sed -i /many-homes/d /etc/hosts")

    def name(*addresses):
        client.run("sed -i /many-homes/d /etc/hosts; "
                   f"printf '%s many-homes\\n' {' '.join(addresses)} >>/etc/hosts")

    assert "leaves by an interface without RDMA" in failure(
        client, f"cepctl ping {server.eth1.ipv4}")
    name(server.eth1.ipv4, server.ipv4)
    assert client.run("getent ahosts many-homes").stdout.startswith(server.eth1.ipv4)
    for options in ("", "-d rxe0"):
        assert f"with {server.ipv4}:" in client.run(f"cepctl ping {options} many-homes").stdout
    Driver(client).resolve("many-homes:7000").event.check(remote=dict(text=f"{server.ipv4}:7000"))

    # The route to the first is sound, but only the second answers.
    name(server.ipv6, server.ipv4)
    rule = cluster.switch.drop("REQ", where=lambda packet: ":" in str(packet.destination),
                               count=None)
    assert f"{server.ipv4}:18520: accepted" in client.run("cepctl probe -W 2s many-homes").stdout
    assert rule.hits
    assert f"{server.ipv4}:1: rejected: nobody listens" in failure(
        client, "cepctl probe -W 1s -p 1 many-homes")

    add_vlan(guests, 100)
    cluster.switch.forget()
    client.run("cepctl ping -d rxe0 203.0.113.1")
    assert {(str(packet.source), packet.vlan) for packet in cluster.switch.messages("REQ")} == {
        ("203.0.113.2", 100)}


def test_ping_within_a_small_limit_on_locked_memory(cluster):
    guest = cluster.guest("native")
    limited = "prlimit --memlock=65536"
    listener = echo(guest, limited, user=1000)

    guest.run(f"{limited} cepctl ping {guest.ipv4}", user=1000)
    guest.run(f"{limited} cepctl probe {guest.ipv4}", user=1000)
    words = "the limit on locked memory (ulimit -l) is 64 KiB"
    assert words in failure(guest, f"{limited} cepctl ping -s 65536 {guest.ipv4}", user=1000)
    failure(guest, f"cepctl ping -s 65536 {guest.ipv4}")
    listener.wait_for(re.escape(words))


@pytest.mark.full
def test_ports_and_doctor_in_a_pod(cluster):
    guest = cluster.guest("ours")
    guest.defer("ip netns delete pod")
    guest.run("ip netns add pod && ip -n pod link set lo up")
    inside = "ip netns exec pod cepctl"

    assert "no address of the port is in this network namespace" in failure(
        guest, f"{inside} doctor")
    assert guest.ipv4 not in guest.run(f"{inside} ports").stdout

    guest.run("ip link add net1 link eth0 netns pod type macvlan mode bridge && "
              "ip -n pod link set net1 name eth0 && "
              "ip -n pod address add 192.0.2.50/24 dev eth0 && ip -n pod link set eth0 up")
    guest.wait_until(f"{inside} ports | grep 192.0.2.50")
    assert guest.ipv4 not in guest.run(f"{inside} ports").stdout
    assert "namespace" not in guest.run(f"{inside} doctor").stdout
    outside = guest.run("cepctl ports").stdout
    assert guest.ipv4 in outside and "192.0.2.50" not in outside


def test_assigned_ports_where_rdma_cm_may_assign_any(cluster):
    guest = cluster.guest("ours")
    setting = "/proc/sys/net/ipv4/ip_local_port_range"
    guest.defer(f"echo {guest.read(setting).strip()} >{setting}")
    guest.write(setting, "1024 65535")

    assert guest.run("many-listeners 1000 500 1000").stdout == "failed=0 still_held=0\n"
