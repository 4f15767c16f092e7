# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What lingers after destroy holds nothing up, and its peers are told even at the very end."""

import time
from collections import Counter

import pytest

import connbench
from cep import C, SECOND, Driver
from crowd import tune
from infiniband import Pair, reach
from rig.guest import eventually
from tiers import checked

COUNT = 200


@pytest.mark.full
@pytest.mark.parametrize("ending", ["rmmod ib_cep", "busybox reboot -f"],
                         ids=["unload", "shutdown"])
def test_each_queued_disconnect_is_sent_once(cluster, ending):
    far, near = cluster.guests(2, "native")
    switch = cluster.switch
    server = connbench.Server(far, COUNT, "-m -w 64")
    tune(near, connect_timeout_us=600 * SECOND)
    client = connbench.send_req(near, far, COUNT, "-m -w 64 -r -k")
    connbench.next_tally(client)
    server.wait_for("established")

    def sends():
        return Counter(packet.local_comm_id for packet in switch.messages("DREQ", near))

    # Unanswered, one DREQ leaves each second.
    tune(near, window=1, resend_min_us=SECOND)
    switch.drop("DREQ", count=None)
    client.kill()
    assert len(sends()) < COUNT / 2

    process = near.start(ending)
    eventually(lambda: len(sends()) == COUNT, "a DREQ for each connection", 30)
    assert list(sends().values()).count(1) > COUNT / 2
    if "reboot" in ending:
        near.power_off()
    else:
        process.wait()


@pytest.mark.full
def test_kernel_orphans_stop_at_their_limit(cluster):
    far, near = cluster.guests(2, "ours")
    switch, observer, limit = cluster.switch, Driver(near), COUNT // 4
    tune(near, max_kernel_orphans=limit, timewait_max_us=1000)

    # The second round finds the places of the first free again.
    for _ in range(2):
        server = connbench.Server(far, COUNT)
        client = connbench.send_req(near, far, COUNT, "-w 50 -k")
        assert connbench.next_tally(client)["established"] == COUNT
        server.wait_for("established")
        switch.forget()
        switch.drop("DREQ", count=None)
        client.kill()

        eventually(lambda: len({sent.local_comm_id for sent in switch.messages("DREQ", near)})
                   == COUNT, "a DREQ for each connection")
        eventually(lambda: [entry.state for entry in observer.entries()] == ["DREQ_SENT"] * limit,
                   "the limit's worth of orphans")
        switch.heal()
        observer.wait_until_empty()
        assert server.stop()["established"] == COUNT


@pytest.mark.full
def test_removal_does_not_wait_for_a_dead_next_hop(cluster):
    """Each attempt to find the next hop takes 1 s, and must not be repeated for every few CEPs."""
    count = 6000
    far, near = cluster.guests(2, "native")
    server = connbench.Server(far, count, "-m -w 64")
    client = connbench.send_req(near, far, count, "-m -w 64 -r -k")
    assert connbench.next_tally(client)["established"] == count
    server.wait_for("established")
    far.power_off()
    near.run("ip neigh flush dev eth0")

    began = time.monotonic()
    near.run("rdma link delete rxe0")
    print(f"figures: removal took {time.monotonic() - began:.1f} s")
    assert time.monotonic() - began < 12
    client.kill()


@pytest.mark.full
@checked
def test_an_orphan_pins_no_namespace(cluster):
    pair = Pair(cluster)
    guest = pair.client.guest
    tenant = Driver(guest, command="unshare --net cep-driver")
    pair.connect(pair.listen(), reach(tenant, pair.here, pair.there), timeout_us=600 * SECOND)
    # A veth pair goes when the namespace of either end does.
    guest.run(f"ip link add witness type veth peer netns {pair.client.entries()[0].pid}")

    lost = pair.here.fault("drop", "DREQ", count=None)
    tenant.close()
    guest.wait_until("[ ! -e /sys/class/net/witness ]")
    lost.wait()
    assert [entry.flags & C.ENTRY_ORPHAN for entry in pair.client.entries()] == [C.ENTRY_ORPHAN]

    # Its memory is freed when the next one dies, and then goes to one of these.
    guest.run("unshare --net true && sleep 1")
    for _ in range(16):
        assert Driver(guest, command="unshare --net cep-driver").entries() == []
