# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Programs built against a release go on working."""

import shutil

import pytest

from abi import interface


def test_nothing_in_the_baseline_has_changed():
    assert interface.breaks(interface.parse(interface.BASELINE.read_text()),
                            interface.current()) == []


def test_32_bit_programs_see_the_same_ioctl_structures():
    uapi = list(interface.TREE.glob("uapi/rdma/*.h"))
    includes = "-I/usr/include/" + interface.run("gcc", "-print-multiarch").strip()

    assert interface.describe(uapi, flags=["-m32", includes]) == interface.describe(uapi)


def test_libraries_export_only_their_own_names():
    names = [fact.split()[1] for fact in interface.current() if fact.startswith("symbol ")]

    assert "cep_open@LIBUCM_1.0" in names
    assert [name for name in names if not name.startswith("cep_")] == []


@pytest.mark.parametrize("old, new, broken", [
    ("__u32 backlog;\n\t__u32 sidr_qpn;", "__u32 sidr_qpn;\n\t__u32 backlog;", "param.backlog"),
    ("\tCEP_OP_DESTROY,", "\tCEP_OP_NEW,\n\tCEP_OP_DESTROY,", "constant CEP_OP_DESTROY"),
    ("0xc1)", "0xd1)", "constant CEP_IOC_BATCH"),
    ("cep_fd(const struct cep_channel *channel", "cep_fd(long channel", "function cep_fd"),
    ("\t__u32 options;", "\t__u32 options;\n\t__u64 more;", "size cep_ece"),
    ("\t__u32 out_failed;", "\t__u32 out_failed;\n\t__u64 more;", "size cep_batch"),
    ("ib_cep_cancel(struct ib_cep *cep", "ib_cep_cancel(u32 cep", "function ib_cep_cancel"),
    ("\tu32 flags;", "\tu64 flags;", "member ib_cep_channel_attr.flags"),
    ("enum cep_resolve_flags {", "enum cep_resolve_flags {\n\tCEP_RESOLVE_NEW = 8,", None),
])
def test_the_check_tells_a_break_from_an_addition(tmp_path, old, new, broken):
    headers = []
    for header in interface.public_headers():
        (tmp_path / header.parent.name).mkdir(exist_ok=True)
        headers.append(tmp_path / header.parent.name / header.name)
        shutil.copy(header, headers[-1])
    edited, = (header for header in headers if old in header.read_text())
    edited.write_text(edited.read_text().replace(old, new))

    found = interface.breaks(interface.current(), interface.current(tuple(headers)))

    assert any(broken in line for line in found) if broken else found == []
