# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Scenarios without guests: each node is a process that holds ib_cep, and time is virtual.

Node and Nodes offer as much of the rig's Guest and Cluster as needs no shell.
"""

import heapq
import itertools
import os
import shutil
import subprocess
import time
from contextlib import AbstractContextManager
from ipaddress import ip_address
from unittest import mock

from rig import RigError, wire
from rig.channel import EXIT, INPUT, STDOUT, TIMEOUT, Process
from rig.guest import MAX_GUESTS, data_interface, management_interface
from rig.switch import Switch

PROGRAMS = ("cep-driver", "cep-crowd")
# Each copy of a program defines the same names, and one that is killed frees nothing.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_odr_violation=0:detect_leaks=0",
               "LLVM_PROFILE_FILE": os.devnull}
# The clock moves in steps, which grow while nothing happens: to this part of the quiet time.
SHORTEST_STEP_US, STEP_FRACTION = 500, 1 / 32


def gid(address):
    return ip_address(address if ":" in address else f"::ffff:{address}").packed.hex()


def addresses(interface):
    return interface.mac.replace(":", ""), gid(interface.ipv4), gid(interface.ipv6)


def station(mac, address):
    ip = ip_address(address)
    return wire.Interface("", mac.hex(":"), str(ip.ipv4_mapped), str(ip))


class Clock(AbstractContextManager):
    """It stands in for the threading.Condition that a Process waits on."""

    def __init__(self, step):
        self._step = step
        self._now_us = self._last_activity_us = 0

    def __exit__(self, *exception):
        return None

    def now(self):
        return self._now_us / 1e6

    def note_activity(self):
        self._last_activity_us = self._now_us

    def sleep(self, seconds):
        self.wait_for(lambda: False, seconds)

    def wait_for(self, condition, timeout):
        """Some time always passes, as it does during any call into a guest."""
        end_us = self._now_us + int(timeout * 1e6)
        while True:
            allowed_us = int((self._now_us - self._last_activity_us) * STEP_FRACTION)
            step_us = max(SHORTEST_STEP_US, min(allowed_us, end_us - self._now_us))
            self._now_us += step_us
            self._step(step_us)
            if (value := condition()) or self._now_us >= end_us:
                return value


class Wire(Switch):
    """A switch that the clock drives, and not a thread."""

    def __init__(self):
        super().__init__()
        self._in_flight = []

    def carry(self, frame, sender):
        now = time.monotonic()
        for delay in self.admit(frame, sender, now):
            heapq.heappush(self._in_flight, (now + delay, next(self._order), frame))

    def send(self, frame):
        heapq.heappush(self._in_flight, (time.monotonic(), next(self._order), frame))

    def arrivals(self):
        while self._in_flight and self._in_flight[0][0] <= time.monotonic():
            yield wire.parse(heapq.heappop(self._in_flight)[2], "", 0)


class Node:
    """It is also the channel of its processes."""

    simulated = True
    closed = False

    def __init__(self, nodes, number):
        self.name, self.nodes, self.changed = f"node{number}", nodes, nodes.clock
        self.eth0 = data_interface(number, self.name)
        self.eth1 = management_interface(number, self.name)
        self.ipv4, self.ipv6 = self.eth0.ipv4, self.eth0.ipv6
        self._built = nodes.builders[(number - 1) % len(nodes.builders)]
        self._boot()

    def _boot(self):
        self.jobs, self._devices = [], {}
        self._process = subprocess.Popen(
            [self._built("cep-node"), str(next(self.nodes.seeds))], env=ENVIRONMENT, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        for interface in (self.eth0, self.eth1):
            self.command("interface", *addresses(interface))
        for number, kind in itertools.product(range(1, MAX_GUESTS + 1),
                                              (data_interface, management_interface)):
            if f"node{number}" != self.name:
                self.command("station", *addresses(kind(number, "")))
        self.add_rxe("rxe0", "eth0")

    def command(self, *words):
        print(*words, file=self._process.stdin, flush=True)
        result = self._read_answer()
        if result is None:
            raise RigError(f"{self.name} has stopped")
        return result

    def _read_answer(self):
        for line in self._process.stdout:
            match line.split():
                case "done", result:
                    return int(result)
                case "packet", *fields:
                    self._transmit(*map(bytes.fromhex, fields))
                case "output", job, text:
                    self.jobs[int(job)].receive(STDOUT, 0, bytes.fromhex(text))
                case "exit", job, status:
                    self.jobs[int(job)].receive(EXIT, int(status), b"")
                case _:
                    self._process.stdin.close()
                    raise RigError(f"{self.name} reported:\n{line}{self._process.stdout.read()}")
            self.nodes.clock.note_activity()
        return None

    def _transmit(self, source_mac, destination_mac, source, destination, mad):
        sender = station(source_mac, source)
        switch = self.nodes.switch if sender.mac == self.eth0.mac else self.nodes.management
        switch.carry(wire.mad_frame(mad, sender, station(destination_mac, destination),
                                    not ip_address(source).ipv4_mapped), self.name)

    def receive(self, packet):
        if packet.frame[:6].hex(":") in (self.eth0.mac, self.eth1.mac):
            self.command("packet", packet.frame[:6].hex(), gid(packet.source),
                         gid(packet.destination), packet.mad.hex())

    def send(self, kind, job, value=0, payload=b""):
        self.command(*("input", job, payload.hex()) if kind == INPUT else ("signal", job, value))

    def serve(self, command, user=0):
        program, *arguments = command.removeprefix("exec ").split()
        if program not in PROGRAMS:
            raise RigError(f"only a guest can run {command}")
        job = len(self.jobs)
        copy = self.nodes.directory / f"{next(self.nodes.seeds)}.so"
        shutil.copy(self._built(f"{program}.so"), copy)
        self.jobs.append(Process(self, job, command))
        self.command("start", job, user, ",".join([str(copy), *arguments]))
        copy.unlink()
        return self.jobs[job]

    def run(self, command, timeout=TIMEOUT, user=0):
        return self.serve(command, user).wait(timeout)

    def tune(self, **values):
        for name, value in values.items():
            if error := -self.command("set", name, value):
                raise RigError(f"{name}={value}: {os.strerror(error)}")

    def parameter(self, name):
        return str(self.command("get", name))

    def add_rxe(self, device="rxe1", netdev="eth1"):
        self._devices[device] = netdev.removeprefix("eth")
        self.command("plug", self._devices[device], device)

    def remove_rxe(self, device="rxe1"):
        self.command("unplug", self._devices.pop(device))

    def use_cm(self, cm):
        assert cm == "native"
        self.shut_down()
        self._boot()

    def shut_down(self):
        """Unload the module, which must leave nothing behind."""
        for process in self.jobs:
            process.kill()
        self._process.stdin.close()
        self._read_answer()
        if status := self._process.wait():
            raise RigError(f"{self.name} ended with status {status}")

    def power_off(self):
        self._process.kill()
        self._process.wait()


class Nodes:
    """A context in which time.sleep() and time.monotonic() are the nodes' clock."""

    def __init__(self, builders, directory, seed):
        """The nodes take turns among the builders, each of which returns a program by name."""
        self.builders, self.directory = builders, directory
        self.seeds = itertools.count(100 * seed)
        self.clock = Clock(self._step)
        self.in_use = []
        self._patch = mock.patch.multiple(time, sleep=self.clock.sleep, monotonic=self.clock.now)

    def __enter__(self):
        self._patch.start()
        self.switch, self.management = Wire(), Wire()
        return self

    def __exit__(self, *exception):
        self._patch.stop()
        for node in self.in_use:
            node.power_off()
        self.switch.close()
        self.management.close()

    def guests(self, count=2, cm="native"):
        if cm != "native":
            raise RigError(f"only a guest can have the CM {cm!r}")
        first = len(self.in_use)
        for number in range(first, first + count):
            self.in_use.append(Node(self, number + 1))
        return self.in_use[first:]

    def guest(self, cm="native", counted=True):
        return self.guests(1, cm)[0]

    def phantom(self, number=99):
        phantom = data_interface(number, f"phantom{number}")
        for node in self.in_use:
            node.command("station", *addresses(phantom))
        return phantom

    def end_scenario(self):
        self.switch.heal()
        self.management.heal()
        while self.in_use:
            self.in_use[-1].shut_down()
            self.in_use.pop()

    def report(self):
        return "\n".join(["--- last MADs", *map(repr, self.switch.messages()[-40:])])

    def _step(self, step_us):
        for node in self.in_use:
            node.command("sleep", step_us)
        for packet in [*self.switch.arrivals(), *self.management.arrivals()]:
            self.clock.note_activity()
            for node in self.in_use:
                node.receive(packet)
