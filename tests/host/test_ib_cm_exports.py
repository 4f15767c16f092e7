# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Our ib_cm does not build for a kernel whose own it could not replace."""

import shutil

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


@pytest.mark.full
def test_build_fails_if_kbuild_computes_the_versions_itself(tmp_path):
    """As a kbuild would that no longer runs the command that we replace."""
    kernel = kernels.get(kernels.DEFAULT)
    arguments = (*build.flags(kernel, tests=False),
                 f"IB_CM_SYMVERS={shutil.copy(kernel.headers / 'Module.symvers', tmp_path)}")

    # A second attempt must not take the check as done.
    for _ in range(2):
        with pytest.raises(RigError, match="kbuild gave other versions to:.* ib_send_cm_req"):
            build.kbuild(kernel, "refused", *arguments,
                         "cmd_gen_symversions_c=$(call gen_symversions,c)")

    (tmp_path / "Module.symvers").touch()
    assert "ib_cm" in build.kbuild(kernel, "refused", *arguments)[0]
