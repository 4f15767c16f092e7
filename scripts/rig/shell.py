# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Open a shell in a guest."""

import argparse
import os
import shlex
import shutil
import sys

from . import RigError, host, kernels
from .cluster import Cluster
from .guest import CMS


def main() -> None:
    parser = argparse.ArgumentParser(prog="rig.shell", description=__doc__)
    parser.add_argument("--kernel", choices=kernels.NAMES, default=kernels.DEFAULT)
    parser.add_argument("--cm", choices=CMS, default="ours")
    options = parser.parse_args()

    cluster = Cluster(options.kernel, tests=False)
    with host.turn_to_run_guests(), cluster:
        host.progress(f"Booting {cluster.kernel.release}; leave with exit or Ctrl-D")
        guest, = cluster.guests(1, options.cm, terminal=True)
        size = shutil.get_terminal_size()
        terminal = shlex.quote(os.environ.get("TERM", "vt100"))
        guest.run(f"exec <>/dev/ttyS1 >&0 2>&0; stty rows {size.lines} cols {size.columns}; "
                  f"cd /checkout; TERM={terminal} exec bash -i", timeout=None, check=False)


if __name__ == "__main__":
    try:
        main()
    except RigError as error:
        sys.exit(str(error))
