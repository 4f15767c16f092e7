# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Programs as the last release built them, on these modules."""

import json
import shutil

import pytest

from launcher import Job
from packaged import RELEASE_VERSION, release

pytestmark = [pytest.mark.full, pytest.mark.time_limit(1800)]

OLD = "/shared/release/bin"


@pytest.mark.parametrize("libraries", [pytest.param("/checkout/build/lib", id="new-libraries"),
                                       pytest.param("/shared/release/lib", id="old-libraries")])
def test_programs_of_the_release_run(cluster, libraries):
    for name in ("bin", "lib"):
        shutil.copytree(release() / name, cluster.shared / "release" / name)
    guests = client, server = cluster.guests(2)
    old = f"env LD_LIBRARY_PATH={libraries} {OLD}"
    assert f"{libraries}/libucm.so.1" in client.run(
        f"LD_LIBRARY_PATH={libraries} ldd {OLD}/cep-mesh").stdout
    assert RELEASE_VERSION in client.run(f"{old}/cepctl --version").stdout

    listener = server.start(f"{old}/example-server 7000")
    listener.wait_for("listening")
    listed, = json.loads(server.run(f"{old}/cepctl list --json").stdout)
    assert listed["state"] == "LISTEN"
    client.run(f"{old}/example-client {server.ipv4} 7000")
    assert "hello from the client" in listener.wait().stdout

    server.serve("cepctl ping --listen")
    server.wait_until("cepctl list --listening | grep cepctl")
    client.run(f"{old}/cepctl ping -c 2 {server.ipv4} && {old}/cepctl stats && {old}/cepctl ports")

    cluster.switch.forget()
    Job(guests, "pmi1", 4, f"{old}/cep-mesh --pattern alltoall --method cm").wait()
    assert cluster.switch.messages("RTU")
    Job(guests, "pmi1", 2, f"{old}/job-write").wait()
