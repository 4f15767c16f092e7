# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""libucm against the kernel's own ib_cm, and against tshark's reading of the wire."""

import subprocess
from errno import ECONNREFUSED

from cep import C, Driver, connect, disconnect, drivers, microseconds, send_req
from dropin import start_server
from interop import meet_rdma_server_and_client
from tiers import checked, checked_and_portable

# rdma_cm's Q_Key for datagrams.
RDMA_UDP_QKEY = 0x01234567


@checked_and_portable
def test_stock_rdma_server_and_rdma_client(cluster):
    ours, stock = cluster.guests(2, ["native", "stock"])
    driver = Driver(ours)
    meet_rdma_server_and_client(driver, ours, stock)

    send_req(driver.resolve(f"{stock.ipv4}:7472")).expect("REJECTED", -ECONNREFUSED,
                                                          reason=C.REJ_NO_LISTENER)
    assert "Connection refused" in stock.run(f"rdma_client -s {ours.ipv4} -p 7472",
                                             check=False).stderr


@checked
def test_sidr_with_stock_udaddy(cluster):
    ours, stock = cluster.guests(2, ["native", "stock"])
    driver = Driver(ours)
    start_server(stock, "udaddy")
    reply = driver.resolve(f"{stock.ipv4}:7174").sidr_query(wait=True).event
    assert reply.qp.remote_qkey == RDMA_UDP_QKEY
    assert f"lqpn {reply.qp.remote_qpn} type UD" in stock.run("rdma resource show qp").stdout

    driver.create().sidr_register(local="*:7174", flags=C.LISTEN_SIDR_ANSWER, sidr_qpn=0x4321,
                                  sidr_qkey=RDMA_UDP_QKEY)
    stock.serve(f"udaddy -s {ours.ipv4}")
    cluster.switch.wait_for("DATA", stock, lambda packet: packet.destination_qp == 0x4321)


@checked
def test_load_fails_loudly_if_another_cm_owns_the_ports(cluster):
    guest = cluster.guest("stock")
    assert guest.insmod("ib_cep", check=False).returncode != 0
    complaint = "".join(line for line in guest.dmesg().splitlines() if "ib_cep" in line)
    assert "rxe0" in complaint and "ib_cm" in complaint
    assert "ib_cep" not in guest.loaded_modules()


def decode(capture, wanted):
    """Return the first value that tshark finds for each field."""
    fields = [word for name in wanted for word in ("-e", f"infiniband.cm.{name}")]
    table = subprocess.check_output(["tshark", "-r", capture, "-T", "fields", *fields], text=True)
    columns = zip(*(line.split("\t") for line in table.splitlines()))
    texts = {name: next(filter(None, column), "") for name, column in zip(wanted, columns)}
    return {name: bytes.fromhex(text).rstrip(b"\0") if isinstance(wanted[name], bytes) else
            int(text, 0) if isinstance(wanted[name], int) else text
            for name, text in texts.items()}


@checked
def test_tshark_reads_what_was_asked_for(cluster):
    server, client = drivers(cluster)
    listener = server.listen()
    active = client.reach(server, traffic_class=0x28)
    passive = connect(
        listener, active, psn=0x123456, responder_resources=5, initiator_depth=6, retry_count=3,
        rnr_retry_count=4, cm_retries=9, mtu=512, flags=C.CONN_SRQ, data=b"request",
        remote_response_us=microseconds(19), local_response_us=microseconds(20),
        ack_timeout_us=microseconds(17),
        accept=dict(psn=0x654321, responder_resources=2, initiator_depth=1, rnr_retry_count=5,
                    flags=C.CONN_NO_FLOW_CONTROL, data=b"reply"))
    active_id, passive_id = active.event.local_id, passive.event.local_id
    disconnect(active, passive, timewait=False)
    refused = send_req(client.reach(server), real=False)
    listener.request().reject(reason=C.REJ_NO_QP, data=b"no")
    refused.expect("REJECTED", -ECONNREFUSED)

    wanted = {
        "req": active_id, "req.serviceid.protocol": 6, "req.serviceid.dport": 7000,
        "req.localcaguid": client.port().node_guid, "req.localqpn": active.qp.qpn,
        "req.responderres": 5, "req.initdepth": 6, "req.remoteresptout": 19,
        "req.localresptout": 20, "req.transpsvctype": 0, "req.e2eflowctrl": 1,
        "req.startpsn": 0x123456, "req.retrcount": 3, "req.rnrretrcount": 4, "req.maxcmretr": 9,
        "req.pkey": 0xffff, "req.pppmtu": 2, "req.srq": 1, "req.prim_tfcclass": 0x28,
        "req.prim_localacktout": 17, "req.prim_localgid_ipv4": client.guest.ipv4,
        "req.prim_remotegid_ipv4": server.guest.ipv4, "req.ip_cm.ipv": 4,
        "req.ip_cm.sip4": client.guest.ipv4, "req.ip_cm.dip4": server.guest.ipv4,
        "req.ip_cm.private": b"request",
        "rep": passive_id, "rep.remotecommid": active_id, "rep.localqpn": passive.qp.qpn,
        "rep.startpsn": 0x654321, "rep.respres": 2, "rep.initdepth": 1, "rep.e2eflowctrl": 0,
        "rep.rnrretrcount": 5, "rep.srq": 0, "rep.localcaguid": server.port().node_guid,
        "rep.private": b"reply",
        "rtu.localcommid": active_id, "rtu.remotecommid": passive_id,
        "dreq.localcommid": active_id, "dreq.remotecommid": passive_id,
        "req.remoteqpneecn": passive.qp.qpn,
        "drsp.localcommid": passive_id, "drsp.remotecommid": active_id,
        "rej.remotecommid": refused.event.local_id, "rej.msgrej": 0, "rej.reason": C.REJ_NO_QP,
        "rej.private": b"no",
    }
    assert decode(cluster.switch.write_pcap(cluster.shared / "cm.pcap"), wanted) == wanted
