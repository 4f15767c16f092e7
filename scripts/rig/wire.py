# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""As much of RoCEv2 and the CM's messages as the switch needs."""

import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

ETHERTYPE_IPV4, ETHERTYPE_IPV6, ETHERTYPE_VLAN = b"\x08\x00", b"\x86\xdd", b"\x81\x00"
UDP, ROCE_PORT = 17, 4791
UDP_BYTES, BTH_BYTES, DETH_BYTES, ICRC_BYTES = 8, 12, 8, 4
UD_SEND, QP1_QKEY = 0x64, 0x80010000
MAD_BYTES, MAD_HEADER_BYTES = 256, 24
CM_CLASS, CM_VERSION, METHOD_SEND = 7, 2, 3

ATTRIBUTES = {"ClassPortInfo": 0x01, "REQ": 0x10, "MRA": 0x11, "REJ": 0x12, "REP": 0x13,
              "RTU": 0x14, "DREQ": 0x15, "DREP": 0x16, "SIDR_REQ": 0x17, "SIDR_REP": 0x18,
              "LAP": 0x19, "APR": 0x1a}
# UNKNOWN is any other MAD; DATA is any packet that is not for QP1.
KINDS = (*ATTRIBUTES, "UNKNOWN", "DATA")
_KIND_OF = {attribute: kind for kind, attribute in ATTRIBUTES.items()}


@dataclass(frozen=True)
class Interface:
    """One station's place on a network."""

    name: str
    mac: str
    ipv4: str
    ipv6: str


@dataclass(slots=True, repr=False)
class Packet:
    """A RoCE packet as it entered the switch. Only those for QP1 have a mad."""

    kind: str
    sender: str
    time: float
    frame: bytes
    vlan: int | None
    priority: int | None
    ip: bytes
    udp: bytes
    mad: bytes
    dropped: bool = False

    def __repr__(self) -> str:
        ids = f" {self.local_comm_id:#x}/{self.remote_comm_id:#x}" if self.mad else ""
        return (f"<{self.time:.4f} {self.kind} {self.sender} to {self.destination}{ids}"
                f"{' dropped' if self.dropped else ''}>")

    @property
    def ip_version(self) -> int:
        return self.ip[0] >> 4

    @property
    def source(self) -> str:
        return str(ip_address(self.ip[12:16] if self.ip_version == 4 else self.ip[8:24]))

    @property
    def destination(self) -> str:
        return str(ip_address(self.ip[16:20] if self.ip_version == 4 else self.ip[24:40]))

    @property
    def traffic_class(self) -> int:
        return self.ip[1] if self.ip_version == 4 else int.from_bytes(self.ip[:2]) >> 4 & 0xff

    @property
    def opcode(self) -> int:
        return self.udp[UDP_BYTES]

    @property
    def destination_qp(self) -> int:
        return int.from_bytes(self.udp[UDP_BYTES + 5:])

    @property
    def transaction_id(self) -> int:
        return int.from_bytes(self.mad[8:16])

    @property
    def body(self) -> bytes:
        return self.mad[MAD_HEADER_BYTES:]

    def field(self, byte: int, bits: int, bit: int = 0) -> int:
        """Read the body as the specification's tables count: bit 0 is the most significant."""
        length = (bit + bits + 7) // 8
        value = int.from_bytes(self.body[byte:byte + length])
        return value >> (length * 8 - bit - bits) & ((1 << bits) - 1)

    @property
    def local_comm_id(self) -> int:
        return self.field(0, 32)

    @property
    def remote_comm_id(self) -> int:
        return self.field(4, 32)


def parse(frame: bytes, sender: str, time: float) -> Packet | None:
    """Return None for an Ethernet frame that is not RoCEv2."""
    start, vlan, priority = 14, None, None
    if frame[12:14] == ETHERTYPE_VLAN:
        tag = int.from_bytes(frame[14:16])
        start, vlan, priority = 18, tag & 0xfff, tag >> 13
    if len(frame) < start + 40:
        return None

    ethertype = frame[start - 2:start]
    if ethertype == ETHERTYPE_IPV4 and frame[start + 9] == UDP:
        udp = start + (frame[start] & 0xf) * 4
    elif ethertype == ETHERTYPE_IPV6 and frame[start + 6] == UDP:
        udp = start + 40
    else:
        return None
    bth = udp + UDP_BYTES
    if int.from_bytes(frame[udp + 2:udp + 4]) != ROCE_PORT or len(frame) < bth + BTH_BYTES:
        return None

    kind, mad = "DATA", b""
    if frame[bth] == UD_SEND and frame[bth + 5:bth + 8] == b"\0\0\1":
        mad = frame[bth + BTH_BYTES + DETH_BYTES:-ICRC_BYTES]
        is_cm = len(mad) >= MAD_HEADER_BYTES and mad[1] == CM_CLASS
        kind = _KIND_OF.get(int.from_bytes(mad[16:18]), "UNKNOWN") if is_cm else "UNKNOWN"
    return Packet(kind, sender, time, frame, vlan, priority, frame[start:udp],
                  frame[udp:bth + 8], mad)


def cm_mad(kind: str, body: bytes = b"", transaction_id: int = 1, *,
           method: int = METHOD_SEND) -> bytes:
    """Put a MAD header before a message's body, and pad it."""
    header = struct.pack(">BBBBHHQHHI", 1, CM_CLASS, CM_VERSION, method, 0, 0, transaction_id,
                         ATTRIBUTES[kind], 0, 0)
    return (header + body).ljust(MAD_BYTES, b"\0")


def _ip_headers(source: bytes, destination: bytes, length: int) -> tuple[bytes, bytes]:
    """Return an IP header, and the same with ones in the fields that the ICRC ignores."""
    addresses = source + destination
    if len(source) == 16:
        return (struct.pack(">IHBB", 6 << 28, length, UDP, 64) + addresses,
                struct.pack(">IHBB", 0x6fffffff, length, UDP, 0xff) + addresses)

    def header(tos: int, ttl: int, checksum: int) -> bytes:
        return struct.pack(">BBHHHBBH", 0x45, tos, 20 + length, 0, 0x4000, ttl, UDP,
                           checksum) + addresses

    return header(0, 64, -int.from_bytes(header(0, 64, 0)) % 0xffff), header(0xff, 0xff, 0xffff)


def mad_frame(mad: bytes, sender: Interface, receiver: Interface, ipv6: bool) -> bytes:
    """Wrap a MAD as a RoCEv2 adapter would send it from QP1 to QP1."""
    pad = -len(mad) % 4
    payload = struct.pack(">II", QP1_QKEY, 1) + mad + bytes(pad)
    length = UDP_BYTES + BTH_BYTES + len(payload) + ICRC_BYTES
    source, destination = (ip_address(end.ipv6 if ipv6 else end.ipv4).packed
                           for end in (sender, receiver))
    ip, masked_ip = _ip_headers(source, destination, length)

    def transport(udp_checksum: int, congestion: int) -> bytes:
        return (struct.pack(">HHHH", 0xc000, ROCE_PORT, length, udp_checksum) +
                struct.pack(">BBHII", UD_SEND, pad << 4, 0xffff, congestion << 24 | 1, 0) + payload)

    icrc = zlib.crc32(b"\xff" * 8 + masked_ip + transport(0xffff, 0xff))
    return (bytes.fromhex((receiver.mac + sender.mac).replace(":", "")) +
            (ETHERTYPE_IPV6 if ipv6 else ETHERTYPE_IPV4) + ip + transport(0, 0) +
            icrc.to_bytes(ICRC_BYTES, "little"))


def write_pcap(path: Path, packets: Iterable[Packet]) -> None:
    with open(path, "wb") as file:
        file.write(struct.pack("<IHHiIII", 0xa1b2c3d4, 2, 4, 0, 0, 65535, 1))
        for packet in packets:
            seconds, microseconds = divmod(int(packet.time * 1e6), 1000000)
            length = len(packet.frame)
            file.write(struct.pack("<IIII", seconds, microseconds, length, length) + packet.frame)
