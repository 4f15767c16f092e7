# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the scenarios share that look at a node through cepctl."""

import json
import signal

from rig.guest import eventually


def ask(guest, arguments, **options):
    return json.loads(guest.run(f"cepctl --json {arguments}", **options).stdout)


def until(guest, arguments, **options):
    """Ask until the answer is not empty."""
    return eventually(lambda: ask(guest, arguments, **options), f"cepctl {arguments}")


def echo_server(guest, arguments=""):
    server = guest.serve(f"exec cepctl ping --listen {arguments}")
    server.wait_for("Listening")
    return server


def rping_server(guest, port, user=0):
    server = guest.serve(f"exec rping -s -p {port}", user=user)
    guest.wait_until(f"rdma resource show cm_id | grep 'LISTEN.*:{port}'")
    return server


def idle_rping(client, server, port, user=0):
    """A client that has moved data and is now stopped, so that its connection is idle."""
    process = client.serve(f"exec stdbuf -oL rping -c -v -a {server.ipv4} -p {port}", user=user)
    process.wait_for("ping data")
    process.signal(signal.SIGSTOP)
    return process
