# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Cross-built modules and programs, connected to an x86-64 guest."""

import pytest

from dropin import start_server

PAGE_KIB = {"arm64": 4, "arm64-64k": 64}


@pytest.mark.full
@pytest.mark.needs_kernel(*PAGE_KIB)
@pytest.mark.kernels(*PAGE_KIB)
def test_arm64_connects_to_x86(cluster, kernel):
    arm = cluster.guest("ours")
    x86, = cluster.guests(1, "ours", kernel="6.12")
    assert [guest.query("uname -m") for guest in (arm, x86)] == ["aarch64\n", "x86_64\n"]
    assert int(arm.query("grep -m1 KernelPageSize /proc/1/smaps").split()[1]) == PAGE_KIB[kernel]

    for server, client in (arm, x86), (x86, arm):
        listener = server.serve("exec cepctl ping --listen")
        listener.wait_for("Listening")
        for address in server.ipv4, server.ipv6:
            client.run(f"cepctl ping {address} --count 2 --size 65536", user=1000)
        listener.kill()

    x86.use_cm("stock")
    cluster.switch.forget()
    for server, client in (arm, x86), (x86, arm):
        listener = start_server(server, "rping -s -V -C 3 -S 60000")
        client.run(f"rping -c -V -a {server.ipv4} -C 3 -S 60000")
        listener.wait()
        assert cluster.switch.messages("RTU", client)
    assert arm.query("ls /sys/module/ib_cep/holders") == "ib_cm\n"
