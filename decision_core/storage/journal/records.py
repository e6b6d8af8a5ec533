"""Format 1 of the journal's records, which every later release must read."""

import struct
from enum import IntEnum
from hashlib import sha256

from msgspec import Struct

FORMAT = 1
TOPIC = "/decision_gate/journal"
TYPE = "decision_gate/msg/JournalRecord"
DEFINITION = "uint8 format\nuint8 kind\nuint8[32] chain\nuint8[] payload\n"
GENESIS = bytes(32)
"""The chain's value before a run's first record."""

_CDR = struct.Struct("<4sBB32s2xI")
_LITTLE_ENDIAN = b"\x00\x01\x00\x00"


class Kind(IntEnum):
    OPENING = 0
    STEP = 1
    CLOSING = 2


class Opening(Struct, frozen=True):
    """A part's first record: all that replay needs to start here.

    `steps` is how many events the engine had taken, recorded or not. `gap` is why the ones just before
    were lost. `started_ns` is the run's start on the wall clock, and `origin_s` on the steady one.
    """

    steps: int
    policy: str
    state: bytes
    versions: dict[str, str] = {}
    gap: str = ""
    run: str = ""
    part: int = 0
    previous: bytes = GENESIS
    platform: dict[str, str] = {}
    started_ns: int = 0
    origin_s: float | None = None


class Closing(Struct, frozen=True):
    """A part's last record. With `last`, the run ended here."""

    steps: int
    last: bool


class Record(Struct, frozen=True, gc=False):
    kind: int
    chain: bytes
    payload: bytes
    format: int = FORMAT

    def to_cdr(self) -> bytes:
        return _CDR.pack(_LITTLE_ENDIAN, self.format, self.kind, self.chain, len(self.payload)) + self.payload


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """A record on its way from the front to the writer. A `durable` one is synced to the disk."""

    kind: Kind
    steady_s: float | None
    payload: bytes
    durable: bool = False


def from_cdr(data: bytes) -> Record:
    _, version, kind, chain, _ = _CDR.unpack_from(data)
    return Record(kind, chain, data[_CDR.size :], version)


def link(chain: bytes, kind: int, payload: bytes) -> bytes:
    return sha256(b"%b%c%c%b" % (chain, FORMAT, kind, payload)).digest()
