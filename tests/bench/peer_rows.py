# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Many peers, and scarce resources, in a counted guest. The rows are called like rows.py's."""

import json

import connbench
import far
from driver import LATENCY, PROGRAM, TIMEOUT, Shell, attach, detach, drive, growth, middle
from dropin import counters
from far import connect_each, figures_of
from rig import RigError, host
from rows import REPEATS, SAMPLE, WINDOW

SIDES = ("client", "server")
# Memory is counted in pages, which fewer connections would not outweigh.
LEAST_FOR_MEMORY = 5000
STORM = 2000
CROWD = 5000
ACCEPT_MS = 20
HANDLE_US, HANDLES = 200, 1024
LOSS = "/sys/module/farhosts/parameters/loss_percent"
CHURN_ROUNDS = 3
ELSEWHERE = """link add churn0 type dummy
link set churn0 up
address add 203.0.113.1/24 dev churn0
neighbour add 203.0.113.2 lladdr 02:00:00:00:00:01 dev churn0
neighbour change 203.0.113.2 lladdr 02:00:00:00:00:02 dev churn0
link set churn0 address 02:00:00:00:00:03
link set churn0 down
link delete churn0"""
ON_OUR_LINK = """neighbour add 192.0.2.77 lladdr 02:00:00:00:00:01 dev far0
neighbour change 192.0.2.77 lladdr 02:00:00:00:00:02 dev far0
neighbour delete 192.0.2.77 dev far0"""
CHURN = {"nothing changes": "ip -batch - <<<'link show lo' >/dev/null",
         "an interface": f"ip -batch - <<<'{ELSEWHERE}'",
         "an interface in another namespace": f"unshare --net ip -batch - <<<'{ELSEWHERE}'",
         "a neighbour on the same link": f"ip -batch - <<<'{ON_OUR_LINK}'"}


def cold_cost(guest, side, count, program):
    connect, teardown = connect_each(guest, side, count, WINDOW, program)
    figures = figures_of(count, connect, teardown)
    figures["resent"] = connect["resent"] + teardown["resent"]
    if count >= LEAST_FOR_MEMORY:
        figures |= {name: connect[name] / count for name in ("bytes_at_once", "bytes_idle")}
    return figures


def cold_peers(guest, options, program):
    for side in SIDES:
        connect_each(guest, side, WINDOW, WINDOW, program)  # warms all but the peers
        for count in options.peers:
            yield f"{side}, {count} peers", middle(
                cold_cost(guest, side, count, program)
                for _ in range(REPEATS if count < SAMPLE else 1))


def peers(guest, options):
    yield from cold_peers(guest, options, program=False)


def program_peers(guest, options):
    yield from cold_peers(guest, options, program=True)


def neighbours(guest, options):
    """The far clients do not resend, so they keep to a window that QP1 has buffers for."""
    for side, window in ("client", STORM), ("server", WINDOW):
        for caller, program in ("kernel", False), ("program", True):
            if program:
                connect_each(guest, side, 2, 2, program)
            connect, teardown = connect_each(guest, side, STORM, window, program, known=False)
            if growth(connect, "arp_requests") < STORM - connect["failed"]:
                raise RigError(f"the neighbours were not cold: {connect}")
            yield f"{caller} {side}, {STORM} peers", {
                "connect_ms": connect["ns"] / 1e6,
                "resent_percent": 100 * connect["resent"] / STORM,
                "failed": connect["failed"] + teardown["failed"]}


def full_table(guest, options):
    """Soft-RoCE's QP1 dies if it finds no room for a neighbour, so the adapter is replaced."""
    first = far.fresh_hosts(CROWD)
    _, _, connect, *_ = drive(
        guest, f"hosts {first} {CROWD} 0", Shell(far.DEFAULT_TABLE), PROGRAM,
        Shell(far.ROOMY_TABLE), PROGRAM,
        program=f"connbench -m -s -n {CROWD} -w {CROWD} -p {CROWD} "
                f"connect {connbench.LIBRARIES[guest.cm]} {far.NETWORK[first]}")
    if connect["stderr"]:
        host.progress(connect["stderr"].strip())
    yield f"{CROWD} peers at once", {"seconds": connect["ns"] / 1e9, "failed": connect["failed"]}
    detach(guest)
    far.replace_adapter(guest)
    attach(guest)


def resends(guest):
    if guest.cm == "stock":
        return sum(count for name, count in counters(guest).items()
                   if name.startswith("cm_tx_retries/"))
    port, = json.loads(guest.query("cepctl stats --json"))
    return sum(port["resent"].values())


def busy_server(guest, options):
    """Both ends are here, since the server's CM has to answer for its program."""
    server = connbench.Server(guest, CROWD, f"-m -t {ACCEPT_MS}")
    client = connbench.send_req(guest, guest, CROWD, f"-m -s -w {CROWD}")
    connbench.next_tally(client)
    before = resends(guest)
    client.write("\n")
    tally = connbench.next_tally(client, TIMEOUT)
    figures = {"seconds": (tally["ended_ns"] - tally["began_ns"]) / 1e9, "failed": tally["failed"],
               "resends_each": (resends(guest) - before) / CROWD}
    client.close_stdin()
    client.wait(TIMEOUT)
    server.stop()
    yield f"{CROWD} at once, {1000 // ACCEPT_MS} accepted a second", figures


def churn(guest, options):
    """Half the peers are behind a router. Each keeps two connections, and gets a third a round."""
    first = far.fresh_hosts(WINDOW)
    third = f"connect {WINDOW} 1 0", f"disconnect {WINDOW} 1"
    routes = "".join(f"route {{0}} {far.NETWORK[first + number]} via 192.0.2.254\n"
                     for number in range(0, WINDOW, 2))
    guest.insmod("slowhandles")
    guest.run("modprobe dummy numdummies=0 && ip -batch -", stdin=routes.format("add"))
    # Fills the guest's file cache, so that its clock makes no leap.
    guest.run("\n".join(CHURN.values()))
    for case, command in CHURN.items():
        results = drive(guest, f"hosts {first} {WINDOW} 0", f"connect {2 * WINDOW} 1 0", *third,
                        *CHURN_ROUNDS * (Shell(command), *third), f"disconnect {2 * WINDOW} 1")
        if not results[3]["handles_made"]:
            raise RigError("no address handle was counted")
        yield case, {"handles_made": results[-2]["handles_made"] - results[3]["handles_made"],
                     "failed": sum(result.get("failed", 0) for result in results)}
    guest.run("rmmod slowhandles && ip -batch -", stdin=routes.format("delete"))


def storm(guest, side, count, window, hosts):
    connect, teardown = connect_each(guest, side, count, window, hosts=hosts)
    return {"connect_ms": connect["ns"] / 1e6, "teardown_ms": teardown["ns"] / 1e6,
            **{name: growth(connect, name) + growth(teardown, name)
               for name in ("handles_made", "handles_refused")},
            "failed": connect["failed"] + teardown["failed"]}


def lossy(guest, hosts):
    guest.write(LOSS, "1")
    before, connect, latency, teardown = drive(
        guest, f"hosts {far.fresh_hosts(hosts)} {hosts} {hosts}", f"connect {STORM} {WINDOW} 0",
        LATENCY, f"disconnect {STORM} {WINDOW}")
    guest.write(LOSS, "0")
    if teardown["lost"] == before["lost"]:
        raise RigError("nothing was lost")
    return {"connect_ms": connect["ns"] / 1e6, "teardown_ms": teardown["ns"] / 1e6,
            **{name: teardown[name] - before[name] for name in ("handles_made", "handles_refused")},
            "failed": connect["failed"] + teardown["failed"], "p99_ms": latency["p99"] / 1e6}


def handles(guest, options):
    """The CM is loaded again, since it reads the adapter's limit only once."""
    cm, lasting = guest.cm, guest.boot_modules
    guest.use_cm("none")
    guest.insmod("slowhandles", delay_us=HANDLE_US, limit=HANDLES)
    guest.boot_modules = [*lasting, "slowhandles"]
    guest.use_cm(cm)
    guest.boot_modules = lasting
    attach(guest)
    for hosts in 8, STORM:
        yield f"{STORM} at once to {hosts} peers", storm(guest, "client", STORM, STORM, hosts)
        yield f"{STORM} to {hosts} peers, 1% loss", lossy(guest, hosts)
    yield f"from {STORM} peers", storm(guest, "server", STORM, WINDOW, STORM)
    guest.rmmod("slowhandles")
