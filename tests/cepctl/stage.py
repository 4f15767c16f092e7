# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""cepctl on a mock CM (staged_*.c), with /sys and /proc in a temporary directory."""

import json
import os
import shlex
import subprocess

PORT = "sys/class/infiniband/roce0/ports/1"
FILES = {
    "sys/module/ib_cep/initstate": "live",
    "sys/module/ib_cep/parameters/window": "64",
    "sys/class/infiniband/roce0/node_type": "1: CA",
    "sys/class/infiniband/roce0/fw_ver": "1.2.3",
    f"{PORT}/state": "4: ACTIVE",
    f"{PORT}/link_layer": "Ethernet",
    f"{PORT}/gids/0": "::ffff:192.0.2.2",
    f"{PORT}/gid_attrs/types/0": "RoCE v2",
    f"{PORT}/gid_attrs/ndevs/0": "eth0",
    "proc/41/comm": "rping",
    "proc/42/comm": "other",
}
# Modules are looked up once and kept, and a command that fails just exits.
SANITIZERS = {"ASAN_OPTIONS": "detect_leaks=0:exitcode=99", "UBSAN_OPTIONS": "halt_on_error=1"}


class Stage:
    def __init__(self, program, root):
        self.program, self.root = program, root
        self.variables = dict(SANITIZERS)
        self.write(FILES)

    def write(self, files):
        for name, contents in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(contents)

    def start(self, arguments):
        return subprocess.Popen([self.program, *shlex.split(arguments)], cwd=self.root, text=True,
                                env=os.environ | self.variables, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE)

    def run(self, arguments):
        process = self.start(arguments)
        output, errors = process.communicate(timeout=60)
        assert process.returncode in (0, 1) and "runtime error" not in errors, errors
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def ask(self, arguments):
        output = self.run(f"--json {arguments}").stdout
        if arguments.startswith("watch"):
            return [json.loads(line) for line in output.splitlines()]
        return json.loads(output)

    def rows(self, arguments):
        """The lines of a table, with one space between words."""
        return [" ".join(line.split()) for line in self.run(arguments).stdout.splitlines()]

    def warnings(self, arguments=""):
        """What the doctor says of all but the installation, as "subject: finding $ fix"."""
        return [f"{each['subject']}: {each['finding']} $ {each.get('fix')}"
                for each in self.ask(f"doctor {arguments}")
                if each["level"] != "ok" and each["subject"] not in ("ib_cep", "ib_cm", "modprobe")
                and "cannot open the device" not in each["finding"]]
