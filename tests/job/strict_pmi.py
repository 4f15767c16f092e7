# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A PMI-1 launcher with the limits of Slurm's mpi/pmi2 plugin.

It announces values of 1024 bytes, yet takes each command from a single read of 1024.
"""

import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

READ_SIZE = 1024
KEY_MAX = 64


class StrictLauncher:
    def __init__(self, ranks, store_name):
        self.ranks, self.store_name = ranks, store_name
        self.barrier = threading.Barrier(ranks, timeout=30)
        self.values, self.lines = {}, []

    def answer(self, cmd, key="", value="", **_):
        assert len(key) < KEY_MAX
        if cmd == "put":
            self.values[key] = value
        if cmd == "barrier_in":
            self.barrier.wait()
        return {
            "init": "response_to_init rc=0 pmi_version=1 pmi_subversion=1",
            "get_maxes": f"maxes rc=0 kvsname_max=256 keylen_max={KEY_MAX} vallen_max=1024",
            "get_my_kvsname": f"my_kvsname rc=0 kvsname={self.store_name}",
            "put": "put_result rc=0",
            "get": (f"get_result rc=0 value={self.values[key]}" if key in self.values
                    else "get_result rc=1"),
            "barrier_in": "barrier_out rc=0",
            "finalize": "finalize_ack rc=0",
        }[cmd]

    def serve(self, command, rank):
        ours, theirs = socket.socketpair()
        variables = dict(PMI_FD=str(theirs.fileno()), PMI_RANK=str(rank), PMI_SIZE=str(self.ranks))
        with subprocess.Popen(command, env=os.environ | variables, pass_fds=[theirs.fileno()],
                              stdout=subprocess.PIPE, text=True) as process, ours:
            theirs.close()
            while line := ours.recv(READ_SIZE).decode():
                assert line.endswith("\n"), f"a command was cut off: {line[:80]}..."
                self.lines.append(line)
                words = dict(word.split("=", 1) for word in line.split())
                ours.sendall(f"cmd={self.answer(**words)}\n".encode())
            return process.stdout.read()

    def run(self, command):
        """Returns what each rank printed."""
        with ThreadPoolExecutor(self.ranks) as pool:
            return list(pool.map(lambda rank: self.serve(command, rank), range(self.ranks)))
