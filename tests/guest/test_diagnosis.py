# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Documentation/troubleshooting.md: each failure is caused, and the page's commands must agree."""

import re
import signal

import pytest

from operator_tools import ask, echo_server, rping_server, until
from rig import host

PAGE = (host.CHECKOUT / "Documentation/troubleshooting.md").read_text()
# The numbers that are part of the story. Any other may differ, and so may a time's unit.
EXACT = r"192\.0\.2\.\d|\b(?:7000|7471|18520|512|1024|16384)\b"
# A switch with this MTU carries 512 bytes of payload.
SMALL_FRAME = 700


def pattern(shown):
    def word(found):
        return (re.escape(found["exact"] or found["other"]) if found["exact"] or found["other"] else
                r"[\d.]+ [um]?s" if found["unit"] else r"[\d.]+")

    tokens = rf"(?P<exact>{EXACT})|\d[\d.]*(?P<unit> [um]?s\b)?|(?P<other>.)"
    return "".join(r"(?:.*\n)*" if line == "..." else re.sub(tokens, word, line) + r"\n"
                   for line in squeezed(shown).splitlines())


def squeezed(text):
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines())


def follow(heading, *guests):
    section = PAGE.partition(f"\n## {heading}")[2].partition("\n## ")[0]
    steps = re.findall(r"^(node\d)# (.*)\n((?:(?!node\d# |```).*\n)*)", section, re.MULTILINE)
    by_name = {guest.name: guest for guest in guests}
    printed = [by_name[node].run(f"exec 2>&1; {command}", check=False).stdout
               for node, command, _ in steps]
    wrong = [f"{node}# {command}\n{output}"
             for (node, command, shown), output in zip(steps, printed)
             if not re.fullmatch(pattern(shown), squeezed(output))]
    assert steps and not wrong, "".join(wrong)


def findings(guest, words):
    return [each for each in ask(guest, "doctor") if words in each["finding"]]


@pytest.mark.full
def test_a_stopped_librdmacm_server(cluster):
    server, client = cluster.guests(2, "ours")
    rping_server(server, 7000).signal(signal.SIGSTOP)
    client.serve(f"exec rping -c -a {server.ipv4} -p 7000")
    client.wait_until("cepctl list | grep 'REP (.* s so far.*MRA'")

    follow("Clients hang", server, client)

    assert findings(client, "its program is stopped or too busy")
    server.run(findings(server, "the listener rping")[0]["fix"])
    assert not findings(server, "the listener rping")


@pytest.mark.full
def test_loss_in_one_direction(cluster):
    server, client = cluster.guests(2, "ours")
    echo_server(server)

    def fail(sender):
        rule = cluster.switch.drop(sender=sender, count=None)
        attempt, = ask(client, f"ping {server.ipv4} --timeout 3s", check=False)
        cluster.switch.heal()
        assert rule.hits > 1
        return attempt["causes"]

    causes = fail(server)
    until(server, "history")
    follow("Connects timed out", server, client)

    # The client cannot tell the other direction from this one, and says so; the server can.
    seen = findings(server, "loss in one direction")
    assert fail(client) == causes and len(causes) == 2
    assert findings(server, "loss in one direction") == seen


@pytest.mark.full
def test_an_mtu_that_the_path_does_not_carry(cluster):
    server, client = cluster.guests(2, "ours")
    echo_server(server)

    def causes(*rule, port=18520):
        cluster.switch.heal()
        dropped = cluster.switch.drop("DATA", *rule, count=None) if rule else None
        attempt, = ask(client, f"ping {server.ipv4}:{port} --timeout 2s", check=False)
        assert not dropped or dropped.hits
        return " ".join(attempt["causes"])

    def too_large(packet):
        return len(packet.frame) > SMALL_FRAME

    cluster.switch.drop("DATA", where=too_large, count=None)
    follow("Connections come up", server, client)

    assert "512 bytes get through, 1024 do not" in causes(server, too_large)
    assert "the QP's packets are lost in one direction or both" in causes(client)
    rping_server(server, 7000)
    assert "the listener is not 'cepctl ping --listen'" in causes(port=7000)


def test_a_port_that_a_native_listener_holds(cluster):
    server = cluster.guest("ours")
    echo_server(server, "--port 7471")

    follow("A server will not start", server)

    rping_server(server, 7000)
    refusal = server.run("cepctl ping --listen --port 7000", check=False).stderr
    assert re.search(r"rping/\d+ holds it", refusal), refusal


@pytest.mark.full
def test_a_full_neighbour_table(cluster):
    server, client = cluster.guests(2, "ours")
    echo_server(server)
    client.defer("ip neighbour flush dev eth0 && sysctl -w net.ipv4.neigh.default.gc_thresh3=1024 "
                 "net.ipv4.neigh.eth0.base_reachable_time_ms=30000")
    # Entries are not collected while they count as reachable.
    client.run("sysctl -w net.ipv4.neigh.eth0.base_reachable_time_ms=600000 && "
               "ip neighbour flush all")
    refusals = client.run("ip -force -batch -", check=False, stdin="".join(
        f"neighbour add 198.18.{number >> 8}.{number & 255} dev eth0 lladdr 02:00:00:00:00:09 "
        "nud reachable\n" for number in range(1040))).stderr
    assert "No buffer space" in refusals

    follow("A large job", server, client)

    assert findings(client, "the neighbour table had no room")
