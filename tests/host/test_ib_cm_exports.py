# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Our ib_cm does not build for a kernel whose own it could not replace."""

import pytest

from rig import RigError, build, kernels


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
        build.kbuild(kernel, "refused", *build.flags(kernel, tests=False),
                     f"IB_CM_SYMVERS={symvers}")
