# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A libucm driver against librdmacm's own example programs, on any link."""

from cep import answer, confirm, send_req
from dropin import start_server

# What rdma_server and rdma_client send each other.
MESSAGE_SIZE = 16


def meet_rdma_server_and_client(driver, ours, stock):
    listener = driver.listen("*:7471")

    for theirs, mine in ((stock.ipv4, ours.ipv4), (stock.ipv6, ours.ipv6)):
        server = start_server(stock, f"rdma_server -s {theirs}")
        active = send_req(driver.resolve(f"[{theirs}]:7471"))
        confirm(active)
        active.qp.send(data=b"ours", size=MESSAGE_SIZE)
        active.qp.receive().check(result=MESSAGE_SIZE)
        active.expect("DISCONNECT_REQUEST")
        active.disconnect(wait=True)
        assert "rdma_server: end 0" in server.wait().stdout

        client = stock.start(f"rdma_client -s {mine}")
        passive = answer(listener.request())
        passive.expect("ESTABLISHED")
        passive.qp.receive().check(result=MESSAGE_SIZE)
        # The client may stop its QP before soft-RoCE has acknowledged this. Its end proves receipt.
        passive.qp.send(data=b"ours", size=MESSAGE_SIZE, check=False)
        passive.expect("DISCONNECT_REQUEST")
        passive.disconnect(wait=True)
        assert "rdma_client: end 0" in client.wait().stdout
