# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Several guests, by the wall clock. Each row yields (contender, case, figures)."""

import json
import os
import time
from collections import Counter
from random import Random

import connbench
from driver import COMMAND, LATENCY, TIMEOUT, drive, load
from dropin import counters
from rig import RigError, host
from rig.guest import eventually

LOSS_SAMPLE = 1000
RECEIVE_QUEUE = 512
MESSAGES_A_CONNECT = 3
# Lets three clients overrun the receive queue, which the default never does.
WIDE_WINDOW = 1024
QUIET_SECONDS = 6


def host_load():
    """Over the last minute, the row's own guests included."""
    return {"host_load": os.getloadavg()[0]}


def switch_off(cluster):
    """For guests that keep connections, and so modules that cannot be unloaded."""
    if trouble := "".join(guest.console.trouble() for guest in cluster.in_use):
        raise RigError(trouble)
    cluster.abandon()


def load_star(contender, centre, others, **parameters):
    """The others will connect to the centre, and it to the first of them."""
    host.parallel(lambda guest: load(guest, contender, others[0] if guest is centre else centre,
                                     **parameters), [centre, *others])
    # Finds the neighbours.
    host.parallel(lambda guest: drive(guest, "connect 20 1 0", "disconnect 20 1"), others)


def queue_drops(guest):
    """Soft-RoCE does not count them: they are what it received, and the CM did not."""
    received = guest.read("/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts")
    return int(received) - sum(count for name, count in counters(guest).items()
                               if name.startswith("cm_rx_msgs/"))


def passive_ends(guests):
    results = [json.loads(guest.read(COMMAND)) for guest in guests]
    return Counter({key: sum(result[key] for result in results)
                    for key in ("passive_ready", "passive_failed")})


def storm(switch, clients, servers, total):
    """All begin at once. The time runs until the last RTU."""
    shares = {client: len(range(first, total, len(clients)))
              for first, client in enumerate(clients)}
    guests = list({*clients, *servers})
    drops, before = sum(host.parallel(queue_drops, guests)), passive_ends(servers)
    switch.forget()

    results = host.parallel(
        lambda client: drive(client, f"connect {shares[client]} {shares[client]} 0")[0], clients)
    answered = total - sum(result["failed"] for result in results)
    eventually(lambda: (passive_ends(servers) - before).total() >= answered, "the last RTUs")

    messages, needed = switch.messages(), MESSAGES_A_CONNECT * total
    return {"seconds": switch.messages("RTU")[-1].time - messages[0].time,
            "failed": total - (passive_ends(servers) - before)["passive_ready"],
            "resent_percent": 100 * (len(messages) - needed) / needed,
            "queue_drops": sum(host.parallel(queue_drops, guests)) - drops, **host_load()}


def incast(cluster, contenders, options):
    switch, total = cluster.switch, options.incast
    for contender in contenders:
        server, *clients = cluster.guests(4, "none", cpus=1)
        if int(server.read("/sys/module/ib_core/parameters/recv_queue_size")) != RECEIVE_QUEUE:
            raise RigError(f"the receive queue does not have {RECEIVE_QUEUE} entries")
        load_star(contender, server, clients, capacity=2 * total + 100)
        pair = [server, clients[0]]
        yield contender, f"three to one, {total}", storm(switch, clients, [server], total)
        yield contender, f"two to each other, {total}", storm(switch, pair, pair, total)
        if contender != "stock":
            for client in clients:
                client.write("/sys/module/ib_cep/parameters/window", str(WIDE_WINDOW))
            yield (contender, f"three to one, {total}, window {WIDE_WINDOW}",
                   storm(switch, clients, [server], total))
        switch_off(cluster)


def active_id(packet):
    return packet.remote_comm_id if packet.kind in ("REP", "DREP") else packet.local_comm_id


def lose_between(switch, client, server, percents):
    """A connection keeps the loss that it began with. So all can part together, and stock's
    wait for those that fail is spent once.
    """
    random, loss_of, cases = Random(1), {}, {}

    def between(packet):
        return packet.sender in (client.name, server.name)

    def unlucky(packet):
        return (between(packet) and
                100 * random.random() < loss_of.setdefault(active_id(packet), percent))

    percent = percents[0]
    switch.drop(where=unlucky, count=None)
    for percent in percents:
        connect, latency = drive(client, f"connect {LOSS_SAMPLE} 1 0", LATENCY)
        cases[percent] = {"median_ms": latency["p50"] / 1e6, "p99_ms": latency["p99"] / 1e6,
                          "worst_ms": latency["max"] / 1e6, "failed": connect["failed"],
                          **host_load()}
    teardown, = drive(client, f"disconnect {LOSS_SAMPLE * len(percents)} 1")

    asked = set(map(active_id, switch.messages("DREQ", client)))
    answered = set(map(active_id, switch.messages("DREP", server, lambda drep: not drep.dropped)))
    failed = Counter(loss_of[each] for each in asked - answered)
    if failed.total() != teardown["failed"]:
        raise RigError(f"{teardown['failed']} disconnects failed, but the wire shows {failed}. "
                       f"The connects took {cases}")
    dropped = Counter(loss_of[active_id(packet)]
                      for packet in switch.messages(where=between) if packet.dropped)
    if any(percent and not dropped[percent] for percent in percents):
        raise RigError(f"the switch dropped only {dropped}")
    return {f"{percent:g}% loss": {**figures, "failed_disconnects": failed[percent],
                                   "dropped": dropped[percent]}
            for percent, figures in cases.items()}


def loss(cluster, contenders, options):
    """The contenders run side by side, since most of their time is spent waiting."""
    guests = cluster.guests(2 * len(contenders), "none", cpus=1)
    pairs = {contender: guests[2 * index:2 * index + 2]
             for index, contender in enumerate(contenders)}
    host.parallel(lambda contender: load_star(contender, pairs[contender][1], pairs[contender][:1]),
                  contenders)
    cluster.switch.forget()
    measured = host.parallel(lambda pair: lose_between(cluster.switch, *pair, options.loss),
                             pairs.values())
    for contender, cases in zip(contenders, measured):
        for case, figures in cases.items():
            yield contender, case, figures
    switch_off(cluster)


def await_silence(switch):
    seen = None
    while seen != (seen := len(switch.messages())):
        time.sleep(QUIET_SECONDS)


def close_file(cluster, count, alive):
    near, far = cluster.guests(2, "native", cpus=1)
    switch, options = cluster.switch, "-m -w 512"
    server = connbench.Server(far, count, options)
    client = connbench.send_req(near, far, count, f"{options} -r -k")
    if (held := connbench.next_tally(client, TIMEOUT))["established"] != count:
        raise RigError(f"not all of {count} connections were made: {held}")
    server.wait_for("established")
    if not alive:
        far.power_off()
    switch.forget()

    client.write("\n")
    closed = connbench.next_tally(client, TIMEOUT)
    figures = {"close_ms": (closed["ended_ns"] - closed["began_ns"]) / 1e6,
               "answered_by_then": len(switch.messages("DREP")), **host_load()}
    await_silence(switch)
    if alive:
        figures["peer_told"] = server.stop()["ended"]
    # Fails on a stall warning, and if anything keeps the module.
    cluster.end_scenario()
    return figures


def close(cluster, contenders, options):
    for peer in ("alive", "dead"):
        yield ("native", f"{options.close} connections, peer {peer}",
               close_file(cluster, options.close, peer == "alive"))
