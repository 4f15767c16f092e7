# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""libfabric's own tests. Debian has no package of them, so they are built from its source."""

from pathlib import Path
from tempfile import TemporaryDirectory

from rig import apt, host

COMPAT = host.CHECKOUT / "tests/provider/fabtests-compat.h"

# Each with its arguments. A server and a client both get them.
PAIRS = [
    "av_xfer -e rdm", "cq_data -e rdm -o senddata", "cq_data -e rdm -o writedata",
    "rdm", "rdm -U", "rdm_tagged_peek",
    "multi_recv -e rdm -I 5 -v", "unexpected_msg -e rdm -I 10 -v",
    "unmap_mem -e rdm -I 4 -S 300000", "rdm_multi_client -C 3 -I 5",
    "inject_test -A inject -v -I 10 -S 1024", "inject_test -N -A inj_complete -v -I 10 -S 1024",
    "flood -e rdm -v -T 1 -S 1024", "flood -e rdm -v -T 1 -U -S 1024",
    *(f"{test} -v -I 3 -w 1" for test in (
        "rdm_pingpong -c sread -S 64", "rdm_pingpong -c fd -S 300000",
        "rdm_tagged_pingpong -U -S 20000", "rdm_bw -S 20000", "rdm_tagged_bw -S 300000",
        "rma_bw -e rdm -o write -S 300000", "rma_bw -e rdm -o read -S 300000",
        "rma_bw -e rdm -o read -S 64", "rma_bw -e rdm -o writedata -S 20000",
        "rma_pingpong -e rdm -o writedata -S 64")),
    "multi_ep -e rdm -v -A -S 1024", "multi_ep -e rdm -v -Q -S 1024",
    # These two clear a gigabyte first.
    "recv_cancel -e rdm -V", "resmgmt_test -e rdm -t",
]
ALONE = ["cq_test", "dom_test -n 2", "eq_test", "mr_test"]


def download(directory):
    mirror = host.run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian",
                      "Identifier: Packages").split()[0]
    (directory / "lists/partial").mkdir(parents=True)
    (directory / "sources.list").write_text(f"deb-src {mirror} {apt.NEWEST_RELEASE} main\n")
    options = [f"-oDir::Etc::SourceList={directory}/sources.list", "-oDir::Etc::SourceParts=-",
               f"-oDir::State::Lists={directory}/lists", f"-oDir::Cache={directory}"]
    host.run("apt-get", *options, "update")
    host.run("apt-get", *options, "source", "--download-only", "libfabric", cwd=directory)
    host.run("tar", "-xf", *directory.glob("*.orig.tar.xz"), "--strip-components=2",
             "--wildcards", "*/fabtests", cwd=directory)


def build(programs):
    with TemporaryDirectory(dir=host.CACHE) as name:
        tree = Path(name)
        download(tree)
        (tree / "include/config.h").touch()
        compiler = ["gcc", "-w", "-D_GNU_SOURCE", "-Iinclude", "-include", COMPAT]
        host.run(*compiler, "-shared", "-fPIC", "-o", programs / "libfabtests.so",
                 "common/shared.c", "common/ofi_atomic.c", *tree.glob("common/hmem*.c"),
                 "benchmarks/benchmark_shared.c", "-lfabric", cwd=tree)
        for test in {command.split()[0] for command in PAIRS + ALONE}:
            source, = tree.glob(f"*/{test}.c")
            host.run(*compiler, "-o", programs / f"fi_{test}", source,
                     *(["unit/common.c"] if source.parent.name == "unit" else []),
                     f"-L{programs}", "-Wl,-rpath,$ORIGIN", "-lfabtests", "-lfabric", cwd=tree)


def programs():
    """The directory that has them."""
    return host.cached(f"fabtests-{apt.NEWEST_RELEASE}", build)
