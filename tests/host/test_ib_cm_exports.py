# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Our ib_cm exports what the kernel's does, under the kernel's versions, or does not build."""

import pytest

from rig import RigError, build, host, kernels


def ib_cm_versions(symvers):
    rows = (line.split("\t") for line in symvers.read_text().splitlines())
    return {name: version for version, name, module, *_ in rows if module.endswith("/ib_cm")}


@pytest.mark.parametrize("name", kernels.STOCK)
def test_versions_are_the_kernels(name):
    kernel = kernels.get(name)
    build.modules(kernel, True)

    stock = ib_cm_versions(kernel.headers / "Module.symvers")
    assert "ib_create_cm_id" in stock
    assert ib_cm_versions(host.BUILD / "modules" / name / "Module.symvers") == stock


@pytest.mark.full
@pytest.mark.parametrize("edit, complaint", [
    pytest.param(lambda text: text + "0x1\tib_cm_novelty\tcore/ib_cm\tEXPORT_SYMBOL\t\n",
                 "exports symbols that ours lacks: ib_cm_novelty", id="new-export"),
    pytest.param(lambda text: text.replace("drivers/infiniband/core/ib_cm", "vmlinux"),
                 "no ib_cm module to replace", id="built-in"),
])
def test_build_fails_clearly(tmp_path, edit, complaint):
    kernel = kernels.get(kernels.DEFAULT)
    symvers = tmp_path / "Module.symvers"
    symvers.write_text(edit((kernel.headers / "Module.symvers").read_text()))

    with pytest.raises(RigError, match=complaint):
        build.kbuild(kernel, kernel.name, "CEP_TESTS=", "KCFLAGS=-g0", f"IB_CM_SYMVERS={symvers}")
    build.modules.cache_clear()
