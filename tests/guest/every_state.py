# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A CEP in each state, for scenarios that then disturb them all at once."""

from cep import C, SECOND, answer, connect, disconnect, reject_mad, send_req
from crowd import tune
from infiniband import SERVICE, port_info, reach

IP_PORT = dict(family=C.FAMILY_IP, ip_port=7000)
PATIENT = dict(timeout_us=300 * SECOND, ack_timeout_us=SECOND // 2)
LONG = dict(timeout_us=600 * SECOND)


def on_roce(cluster, near, far):
    """Return, by state, a CEP of near's and its counterpart. They use rxe1, which can go."""
    for driver in (near, far):
        driver.guest.add_rxe()
    tune(near.guest, timewait_max_us=300 * SECOND)
    device = dict(device=near.port("rxe1").device)
    here, there = (f"{driver.guest.eth1.ipv4}:7000" for driver in (near, far))
    listener, far_listener = near.listen(device | IP_PORT), far.listen()
    service, far_service = near.create(), far.create()
    service.sidr_register(local=here)
    far_service.sidr_register(local=there)
    ceps = dict(LISTEN=(listener, None), RESOLVED=(near.resolve(there), None))

    def outgoing():
        return send_req(near.resolve(there), real=False, **PATIENT), far_listener.request()

    def incoming():
        active = send_req(far.resolve(here), real=False, **PATIENT)
        return listener.request(), active

    def connected(options=None, **arguments):
        active = near.resolve(there, options)
        return active, connect(far_listener, active, real=False, **PATIENT | arguments)

    for state in ("REQ_SENT", "REP_RCVD"):
        ceps[state] = outgoing()
    for state in ("REQ_RCVD", "REP_SENT"):
        ceps[state] = incoming()
    for passive, active in (ceps["REP_SENT"], reversed(ceps["REP_RCVD"])):
        answer(passive, real=False)
        active.expect("REPLY")

    for state in ("ESTABLISHED", "DREQ_SENT", "DREQ_RCVD"):
        ceps[state] = connected()
    for leaving, told in (ceps["DREQ_SENT"], reversed(ceps["DREQ_RCVD"])):
        leaving.disconnect()
        told.expect("DISCONNECT_REQUEST")

    gone, _ = ceps["PEER_GONE"] = connected(dict(flags=C.OPT_REJECT_AS_DISCONNECT))
    cluster.management.inject(reject_mad(gone, C.REJ_CONSUMER), far.guest.eth1, near.guest.eth1)
    gone.expect("DISCONNECT_REQUEST")

    query, far_query = near.resolve(there), far.resolve(here)
    for cep in (query, far_query):
        cep.sidr_query(timeout_us=300 * SECOND)
    ceps["SIDR_REQ_SENT"] = query, far_service.request("SIDR_REQUEST")
    ceps["SIDR_REQ_RCVD"] = service.request("SIDR_REQUEST"), far_query
    service.destroy()

    ceps["TIMEWAIT"] = connected(ack_timeout_us=60 * SECOND)
    disconnect(*ceps["TIMEWAIT"], timewait=False)

    # A guest is so slow that three probes would be over too soon.
    if not near.guest.simulated:
        near.guest.run("ip ntable change name arp_cache dev eth1 mcast_probes 100")
        near.guest.defer("ip ntable change name arp_cache dev eth1 mcast_probes 3; "
                         "ip neigh flush dev eth1 nud all")
    ceps["RESOLVING"] = near.create(), None
    ceps["RESOLVING"][0].resolve(remote="198.51.100.77:7000", timeout_us=60 * SECOND,
                                 local=device)

    assert {cep.describe().state: state for state, (cep, _) in ceps.items()} == {
        state: state for state in ceps}
    return ceps


def on_infiniband(pair):
    """Return the client's CEPs by state, its SIDR registration, and the peer of ESTABLISHED."""
    client, server, here, there = pair.client, pair.server, pair.here, pair.there
    device = port_info(client, here).device
    alternates = {"flags": C.OPT_ALTERNATES}
    theirs = pair.listen(options=alternates)
    ours = client.listen({"service_id": SERVICE, "device": device}, alternates)
    queries = [driver.create() for driver in (client, server)]
    queries[0].sidr_register(local={"service_id": SERVICE + 1, "device": device})
    queries[1].sidr_register(local={"service_id": SERVICE + 1})
    ceps = {"LISTEN": ours, "RESOLVED": pair.resolve({"gid": there.gid})[0]}

    def incoming(**fields):
        return reach(server, there, here, **fields)

    ceps["REQ_SENT"] = send_req(pair.reach(), real=False, **LONG)
    theirs.request()
    ceps["REP_RCVD"] = send_req(pair.reach(), real=False, **LONG)
    answer(theirs.request(), real=False)
    ceps["REP_RCVD"].expect("REPLY")
    send_req(incoming(), real=False, **LONG)
    ceps["REQ_RCVD"] = ours.request()
    send_req(incoming(), real=False, **LONG)
    ceps["REP_SENT"] = answer(ours.request(), real=False)

    ceps["ESTABLISHED"], survivor = pair.connect(theirs, **LONG)
    ceps["LAP_SENT"], _ = pair.connect(theirs, **LONG)
    ceps["LAP_SENT"].set_alternate(path=pair.spare_here.path_to(pair.spare_there))
    proposer, ceps["LAP_RCVD"] = pair.connect(ours, incoming(), **LONG)
    proposer.set_alternate(path=pair.spare_there.path_to(pair.spare_here))
    ceps["LAP_RCVD"].expect("ALTERNATE_REQUEST")

    ceps["DREQ_SENT"], _ = pair.connect(theirs, **LONG)
    ceps["DREQ_SENT"].disconnect()
    ceps["DREQ_RCVD"], leaver = pair.connect(theirs, **LONG)
    leaver.disconnect()
    ceps["DREQ_RCVD"].expect("DISCONNECT_REQUEST")
    gone = ceps["PEER_GONE"] = pair.reach(options={"flags": C.OPT_REJECT_AS_DISCONNECT})
    pair.connect(theirs, gone, **LONG)
    there.inject(reject_mad(gone, C.REJ_CONSUMER), here)
    gone.expect("DISCONNECT_REQUEST")
    ceps["TIMEWAIT"], passive = pair.connect(theirs, ack_timeout_us=60 * SECOND, **LONG)
    disconnect(ceps["TIMEWAIT"], passive, timewait=False)

    ceps["SIDR_REQ_SENT"] = pair.reach(SERVICE + 1)
    ceps["SIDR_REQ_SENT"].sidr_query(timeout_us=60 * SECOND)
    incoming(service_id=SERVICE + 1).sidr_query(timeout_us=60 * SECOND)
    ceps["SIDR_REQ_RCVD"] = queries[0].request("SIDR_REQUEST")

    pair.subnet.set_sa("silent")
    ceps["RESOLVING"] = client.create()
    ceps["RESOLVING"].resolve(remote={"gid": pair.spare_there.gid, "service_id": SERVICE},
                              local={"device": device}, timeout_us=60 * SECOND)
    return ceps, queries[0], survivor
