# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""libucm in a guest, for scenarios: the host's end of programs/cep-driver.c.

    server, client = drivers(cluster)
    listener = server.listen("*:7000", backlog=4)
    active = client.resolve(f"{server.guest.ipv4}:7000")
    active.connect(qpn=active.make_qp().qpn, data=b"hello")
    passive = listener.request(data=b"hello")
    passive.make_qp().ready()
    passive.accept(qpn=passive.qp.qpn)
    active.expect("REPLY", qp=dict(remote_qpn=passive.qp.qpn))

A Cep has a method for each libucm call. Its arguments are the members of the call's structure
(a dict for one that nests, text for an address), data=bytes, and wait=True for the blocking
form. A call that fails raises CepError; see refused(). Private data is shown without the zeros
that pad it. The constants of the uapi header are in C, as in C.CONN_PEER_TO_PEER.
"""

import errno
import itertools
import json
import re
import struct
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from rig import RigError, host, wire
from rig.guest import eventually

IBV_QPS_RTS = 3
PATIENCE = 60
PORT = 7000
SECOND = 1_000_000
_made_up_qpns = itertools.count(0x10000)


def _constants():
    text = re.sub(r"/\*.*?\*/", "", (host.CHECKOUT / "uapi/rdma/ib_user_cep.h").read_text(),
                  flags=re.DOTALL)
    found = {name: int(value, 0)
             for name, value in re.findall(r"#define CEP_(\w+)\s+(0x[\da-f]+|\d+)", text)}
    for body in re.findall(r"enum \w+ \{\n(.*?)\}", text, re.DOTALL):
        value = -1
        for name, shifted, given in re.findall(r"CEP_(\w+)\s*(?:= (1 << )?(\d+))?,", body):
            value = 1 << int(given) if shifted else int(given) if given else value + 1
            found[name] = value
    lists = re.split(r"#define CEP_\w+\(X\)", text)[1:]
    for prefix, body in zip(("REJ", "APR", "SIDR"), lists):
        found |= {f"{prefix}_{name}": int(code)
                  for name, code in re.findall(r"X\((\w+),\s+(\d+)", body)}
    return SimpleNamespace(**found)


C = _constants()
# For a connect or a query that no resend may cross the answer to.
ONCE = dict(zero=C.ZERO_CM_RETRIES, timeout_us=PATIENCE * SECOND)


def microseconds(code):
    """The time that a 5-bit code on the wire stands for."""
    return (4096 << code) // 1000


def made_up_qpn():
    """For devices without user verbs, and for root where no data moves."""
    return next(_made_up_qpns)


class CepError(RigError):
    def __init__(self, line, reply):
        super().__init__(f"{line}: {errno.errorcode[-reply.result]} {reply.events}")
        self.errno, self.reply = -reply.result, reply


@contextmanager
def refused(code):
    """The call inside must fail with this errno."""
    with pytest.raises(CepError) as caught:
        yield caught
    assert errno.errorcode[caught.value.errno] == errno.errorcode[code], caught.value


class Record(dict):
    """A JSON object whose members are also attributes."""

    def __init__(self, members):
        super().__init__(members)
        for key in self.keys() & {"data", "info", "out_dmac"}:
            self[key] = bytes.fromhex(self[key])
        if "explanation" in self:
            self["final"] = bool(self["flags"] & C.EVENT_FINAL)

    def __getattr__(self, key):
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None

    def __repr__(self):
        if "explanation" not in self:
            return super().__repr__()
        return (f"<{self.type} of CEP {self.cep} in {self.state}: {self.explanation}"
                f"{', final' if self.final else ''}>")

    def _pick(self, wanted):
        return {key: self[key]._pick(value) if isinstance(value, dict) else self[key]
                for key, value in wanted.items()}

    def check(self, **wanted):
        """These members must have these values; a dict checks a nested record."""
        assert self._pick(wanted) == wanted, f"{self!r} has {self._pick(wanted)}, not {wanted}"
        return self


def _words(arguments, prefix=""):
    for key, value in arguments.items():
        if isinstance(value, dict):
            # What a reply shows can be passed back in.
            members = {name: item for name, item in value.items()
                       if name != "text" and not name.startswith("out_")}
            yield from _words(members, f"{prefix}{key}.")
        elif isinstance(value, bytes):
            yield f"{prefix}{key}={value.hex()}"
        elif value is not None:
            yield f"{prefix}{key}={int(value) if isinstance(value, bool) else value}"


class Driver:
    """One process with one channel. It is killed when the scenario ends."""

    def __init__(self, guest, user=0, command="cep-driver"):
        self.guest = guest
        self.process = guest.serve(f"exec {command}", user=user)
        self._line = None

    def begin(self, verb, **arguments):
        """Start a call that blocks; finish() takes its reply."""
        self._line = " ".join([verb, *_words(arguments)])
        self.process.write(self._line + "\n")

    def finish(self, check=True):
        """Return the reply, with result, events and event, the last of them."""
        events = []
        while "result" not in (record := json.loads(self.process.wait_for(r"^\{.*")[0],
                                                    object_hook=Record)):
            events.append(record)
        record.update(events=events, event=events[-1] if events else None)
        print(f"{self.guest.name}: {self._line[:200]} = {record.result} {events or ''}")
        if check and record.result < 0:
            raise CepError(self._line, record)
        return record

    def call(self, verb, check=True, **arguments):
        self.begin(verb, **arguments)
        return self.finish(check)

    def close(self):
        """End the process in good order."""
        self.process.close_stdin()
        self.process.wait()

    def create(self, context=None, callback=None, **options):
        cep = Cep(self, self.call("create", context=context, callback=callback).cep)
        if options:
            cep.set_options(**options)
        return cep

    def listen(self, local=f"*:{PORT}", options=None, **arguments):
        cep = self.create(**options or {})
        cep.bound = cep.listen(local=local, **arguments)
        return cep

    def resolve(self, remote, options=None, **arguments):
        cep = self.create(**options or {})
        cep.resolve(remote=remote, wait=True, **arguments)
        return cep

    def reach(self, peer, port=PORT, **arguments):
        """A new CEP with a path to another driver's guest."""
        return self.resolve(f"{peer.guest.ipv4}:{port}", **arguments)

    def wait(self, ceps=(), timeout=PATIENCE, max_events=1):
        """Return events of these CEPs, or of any; none if the time runs out."""
        reply = self.call("wait", check=False, max_events=max_events, timeout_us=int(timeout * 1e6),
                          ceps=",".join(str(cep.handle) for cep in ceps) or None)
        if reply.result < 0 and reply.result != -errno.ETIME:
            raise CepError("wait", reply)
        return reply.events

    def entries(self):
        return self.call("list").entries

    def wait_until_empty(self):
        """Wait until the host has no CEP in use, orphans included."""
        eventually(lambda: not self.entries(), f"{self.guest.name}'s CEPs to go")

    def port(self, name="rxe0", number=1):
        return next(port for port in self.call("list_ports").ports
                    if (port.name, port.port) == (name, number))

    def counters(self, name="rxe0", number=1, flags=0):
        """Index the arrays with constants, as in counters().sent[C.MSG_REQ]."""
        return self.call("read_counters", device=self.port(name, number).device, port=number,
                         flags=flags).counters


class Cep:
    """Has its last event as event, the listen call's reply as bound, and perhaps a qp."""

    def __init__(self, driver, handle, event=None):
        self.driver, self.handle, self.event = driver, handle, event
        self.qp = self.bound = None
        self._seen = set()

    def __getattr__(self, verb):
        return partial(self.call, verb)

    def __repr__(self):
        return f"<CEP {self.handle} of {self.driver.guest.name}>"

    def call(self, verb, **arguments):
        reply = self.driver.call(verb, cep=self.handle, **arguments)
        self.event = reply.event or self.event
        return reply

    def begin(self, verb, **arguments):
        """Start a blocking call; driver.finish() takes its reply."""
        self.driver.begin(verb, cep=self.handle, wait=True, **arguments)

    def describe(self):
        return self.call("describe").event

    def next_event(self, timeout=PATIENCE):
        events = self.driver.wait([self], timeout)
        assert events, f"{self} had no event in {timeout} s"
        return events[0]

    def expect(self, kind, status=0, timeout=PATIENCE, **members):
        """The next event must be as described. The status is a negative errno."""
        self.event = self.next_event(timeout).check(type=kind, status=status, **members)
        return self.event

    def expect_nothing(self, seconds=0):
        assert self.driver.wait([self], seconds) == []

    def request(self, kind="REQUEST", again=False, **members):
        """Wait for a listener's next request, and return its new CEP.

        A resend that crosses a reject arrives as a new request. Without again, it is discarded.
        """
        while True:
            event = self.expect(kind, listener=self.handle)
            assert event.flags & C.EVENT_NEW_CEP
            request = Cep(self.driver, event.cep, event)
            if again or (event.remote_guid, event.remote_id) not in self._seen:
                break
            request.discard(check=False)
            request.destroy()
        self._seen.add((event.remote_guid, event.remote_id))
        event.check(**members)
        return request

    def make_qp(self, **arguments):
        """Make a real QP on the device of the last event; uc=True for UC."""
        self.qp = Qp(self, **arguments)
        return self.qp


class Qp:
    """ready() goes by the last event of its cep."""

    def __init__(self, cep, **arguments):
        reply = cep.qp_create(**arguments)
        self.cep, self.id, self.qpn = cep, reply.result, reply.qpn
        self.window = dict(address=reply.address, rkey=reply.rkey)

    def __getattr__(self, verb):
        return partial(self.cep.call, f"qp_{verb}", id=self.id)

    def attributes(self):
        return self.query().attr

    def check_that_it_leads_to(self, peer):
        """All that can be said where QPs carry no data."""
        mine = self.attributes().check(qp_state=IBV_QPS_RTS, dest_qp_num=peer.qpn)
        peer.attributes().check(qp_state=IBV_QPS_RTS, dest_qp_num=self.qpn, rq_psn=mine.sq_psn,
                                path_mtu=mine.path_mtu)
        assert mine.ah_attr.grh.dgid == peer.cep.describe().path.sgid

    def deliver(self, peer, data, size=None):
        """Send to the peer's QP, which must receive just that."""
        if self.cep.driver.guest.simulated:
            self.check_that_it_leads_to(peer)
            return
        self.send(data=data, size=size)
        peer.receive().check(data=data, result=size or len(data))


def drivers(cluster, count=2, cm="native", **hardware):
    """A Driver in each of so many new guests."""
    return [Driver(guest) for guest in cluster.guests(count, cm, **hardware)]


def send_req(active, real=True, **arguments):
    """Send the request, for a real QP or a made-up number."""
    if real and not active.qp:
        active.make_qp(uc=arguments.get("transport") == C.TRANSPORT_UC)
    active.connect(qpn=active.qp.qpn if real else made_up_qpn(), **arguments)
    return active


def answer(passive, real=True, **arguments):
    """Accept the request that was the CEP's last event."""
    if real:
        (passive.qp or passive.make_qp(uc=passive.event.qp.transport == C.TRANSPORT_UC)).ready()
    passive.accept(qpn=passive.qp.qpn if real else made_up_qpn(), **arguments)
    return passive


def confirm(active, **arguments):
    """Take the reply, and complete the active side's handshake."""
    reply = active.expect("REPLY")
    if active.qp:
        active.qp.ready()
    active.confirm(wait=True, **arguments).event.check(type="ESTABLISHED")
    return reply


def connect(listener, active, real=True, accept=None, **arguments):
    """Connect a CEP that has a path to a listener, and return the passive CEP."""
    send_req(active, real, **arguments)
    passive = answer(listener.request(), real, **accept or {})
    confirm(active)
    passive.expect("ESTABLISHED")
    return passive


def exchange(one, other):
    """Move data both ways between two CEPs' QPs."""
    one.qp.deliver(other.qp, b"there")
    other.qp.deliver(one.qp, b"and back")


def disconnect(first, second, timewait=True):
    """Part in good order, and perhaps wait for both final events."""
    first.disconnect()
    second.expect("DISCONNECT_REQUEST")
    second.disconnect()
    for cep in (first, second):
        cep.expect("DISCONNECTED", final=False)
    for cep in (first, second) if timewait else ():
        cep.expect("CLOSED", final=True)


def reject_mad(cep, reason):
    """A REJ for this CEP's connection, as its peer would write it."""
    now = cep.describe()
    return wire.cm_mad("REJ", struct.pack(">IIBBH", now.remote_id, now.local_id, 0, 0, reason))
