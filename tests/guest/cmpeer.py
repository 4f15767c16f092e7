# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A consumer of whichever ib_cm a guest has loaded, for scenarios. See Documentation/simhca.md."""

import itertools

from control import Control, Line

PATH_FIELDS = ("sgid", "dgid", "slid", "dlid", "sl", "pkey", "hop_limit", "traffic_class",
               "flow_label", "mtu", "rate", "lifetime")


class Endpoint:
    """An ib_cm ID. One that a request made has that event as its request."""

    def __init__(self, peer, number, request=None):
        self.peer, self.id, self.request = peer, number, request

    def do(self, verb, **arguments):
        """Accept, reject, mra, rtu, disconnect, drep, sidr_reply, notify or destroy."""
        self.peer.command(verb, id=self.id, **arguments)

    def expect(self, kind, **values):
        """Wait for this endpoint's next event, which must be as described."""
        event = self.peer.take(lambda event: event.id == self.id and "listener" not in event)
        assert event.kind == kind and event.has(**values), f"expected {kind} {values}: {event!r}"
        return event

    def next_request(self):
        """Wait for a listener's next REQ or SIDR_REQ, and return the new endpoint."""
        event = self.peer.take(lambda event: event.get("listener") == self.id)
        return Endpoint(self.peer, event.id, event)

    def modify_qp(self, state):
        """Move a kernel QP to "init", "rtr" or "rts", and return the attributes used."""
        self.do("modify_qp", state=state)
        return self.peer.take(lambda event: event.kind == "QP" and event.id == self.id)


class CmPeer(Control):
    def __init__(self, guest):
        super().__init__(guest, "cmpeer")
        # Events that have been read, and not yet taken.
        self.pending = []
        self._ids = itertools.count(1)
        self._events = guest.serve(f"exec cat {self.directory}/events")

    def take(self, wanted):
        while not (event := next(filter(wanted, self.pending), None)):
            self.pending.append(Line(self._events.wait_for(".+")[0]))
        self.pending = [other for other in self.pending if other is not event]
        return event

    def _create(self, verb, device, **arguments):
        endpoint = Endpoint(self, next(self._ids))
        endpoint.do(verb, dev=getattr(device, "name", device), **arguments)
        return endpoint

    def listen(self, device, service_id, **options):
        return self._create("listen", device, service_id=service_id, **options)

    def connect(self, device, service_id, path, alternate=None, **options):
        alternate = {f"alt_{key}": value for key, value in (alternate or {}).items()}
        return self._create("connect", device, service_id=service_id, **path, **alternate,
                            **options)

    def sidr(self, device, service_id, path, **options):
        return self._create("sidr", device, service_id=service_id, **path, **options)

    def resolve(self, port, dgid, **options):
        """Ask the SA. Return the PATH event, whose status is 0 or a negative errno."""
        return self._create("resolve", port.device, port=port.number, sgid=port.gid, dgid=dgid,
                            **options).expect("PATH")


def path_of(event):
    return {key: event[key] for key in PATH_FIELDS}
