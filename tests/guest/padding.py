# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The parts of each message that must be zero."""

from cep import C

BODY_BYTES = 232
# What marks the unused stack and heap, where they are marked.
POISONS = (b"\xfe", b"\x6b")
# (byte, bits, bit), as the specification's tables count. Those that ECE has taken are left out.
RESERVED = {
    "REQ": [(4, 8, 0), (24, 32, 0), (90, 6, 4), (94, 3, 5), (95, 3, 5), (134, 6, 4), (138, 3, 5),
            (139, 3, 5)],
    "MRA": [(8, 6, 2), (9, 3, 5)],
    "REJ": [(8, 6, 2), (9, 1, 7)],
    "REP": [(27, 4, 4)],
    "DREQ": [(11, 8, 0)],
    "SIDR_REQ": [(6, 16, 0)],
    "LAP": [(8, 32, 0), (15, 3, 5), (16, 32, 0), (58, 4, 4), (61, 2, 0), (62, 3, 5), (63, 3, 5)],
    "APR": [(10, 16, 0)],
}
# Where additional information starts, and the field that says how long it is.
INFORMATION = {"REJ": (12, (9, 7)), "APR": (12, (8, 8)), "SIDR_REP": (24, (5, 8))}
# A REJ's field may end in one of these, past its stated length.
ABSENCES = (b"stalled\0", b"closed\0\0")


def check_padding(packet, filler):
    """The packet's private data was made of filler bytes."""
    data = packet.body[BODY_BYTES - getattr(C, f"{packet.kind}_DATA_MAX"):]
    assert not any(data.lstrip(filler)), f"the private data of {packet}"
    assert not any(poison * 5 in packet.mad for poison in POISONS), packet
    assert not any(packet.mad[4:8] + packet.mad[18:20]), f"the header of {packet}"
    for field in RESERVED.get(packet.kind, ()):
        assert not packet.field(*field), f"{field} of {packet}"
    if packet.kind in INFORMATION:
        start, length = INFORMATION[packet.kind]
        unused = packet.body[start + packet.field(*length):start + C.INFO_MAX]
        if packet.kind == "REJ" and unused[-8:] in ABSENCES:
            unused = unused[:-8]
        assert not any(unused), packet
