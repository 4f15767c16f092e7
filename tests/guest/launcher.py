# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs a program across guests under Open MPI's mpirun ("pmix") or MPICH's Hydra ("pmi1")."""

import json
import re

from rig import mpirun
from rig.guest import eventually

LAUNCHERS = ["pmi1", "pmix"]


class Job:
    """Ranks are dealt out in blocks, of equal size unless slots gives each guest's.

    With survive, a rank's death does not end the others. options are the launcher's.
    """

    def __init__(self, guests, launcher, ranks, command, survive=False, slots=None, options="",
                 **settings):
        self.guests = guests
        slots = slots or [-(-ranks // len(guests))] * len(guests)
        self.hosts = ",".join(f"{guest.name}:{count}" for guest, count in zip(guests, slots))
        variables = "".join(f" CEP_JOB_{name.upper()}={value}" for name, value in settings.items())
        start = self.start_hydra if launcher == "pmi1" else self.start_mpirun
        if survive and launcher == "pmi1":
            command = f"/checkout/tests/job/survive.sh /shared {command}"
        # Hydra runs under stdbuf, whose preloaded library the ranks must not inherit.
        self.process, self.daemons = start(
            f"{options} -n {ranks} env -u LD_PRELOAD{variables} {command}", survive)

    def start_hydra(self, job, survive):
        first = self.guests[0]
        process = first.start(f"stdbuf -oL mpiexec.hydra -launcher manual -hosts {self.hosts} "
                              f"-localhost {first.eth1.ipv4} "
                              f"{'-disable-auto-cleanup' if survive else ''} {job}")
        process.wait_for("HYDRA_LAUNCH_END")
        proxies = re.findall("HYDRA_LAUNCH: (.*)", process.stdout)
        return process, [guest.serve(proxy) for guest, proxy in zip(self.guests, proxies)]

    def start_mpirun(self, job, survive):
        return mpirun.start(self.guests, f"--host {self.hosts} "
                                         f"{'--enable-recovery' if survive else ''} {job}")

    def report(self, timeout=90):
        """The JSON line that rank 0 prints."""
        return json.loads(self.process.wait_for(r"^\{.*\}$", timeout)[0])

    def wait(self, timeout=90, check=True):
        result = self.process.wait(timeout, check=check)
        for daemon in self.daemons:
            daemon.wait(check=False)
        return result

    def stop(self):
        for process in (self.process, *self.daemons):
            process.kill()
        return self.process


def live_qps(guests):
    """The RC QPs that the guests' kernels hold."""
    return [qp for guest in guests for qp in json.loads(guest.run("rdma -j res show qp").stdout)
            if qp["type"] == "RC"]


def mesh(guests, launcher, ranks, arguments, timeout=90, program="cep-mesh", **settings):
    """Runs cep-mesh to a clean end. Returns its report, and the QPs that it then had."""
    guests[0].run("touch /tmp/hold")
    job = Job(guests, launcher, ranks, f"{program} --json --hold /tmp/hold {arguments}",
              **settings)
    report = job.report(timeout)
    assert report["failures"] == []
    qps = live_qps(guests)
    guests[0].run("rm /tmp/hold")
    job.wait(timeout)
    eventually(lambda: not live_qps(guests), "the job's QPs to go")
    assert (report["ok"], report["ranks"], report["launcher"]) == (True, ranks, launcher)
    return report, qps
