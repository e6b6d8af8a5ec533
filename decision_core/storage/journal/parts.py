"""One part as an MCAP file: written in small chunks, and read as far as it is sound."""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import zstandard
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC, Writer

from decision_core.storage.journal.records import DEFINITION, TOPIC, TYPE, Record, from_cdr

_PROFILE, _LIBRARY = "ros2", "decision_gate journal"
_RECORD = struct.Struct("<BQ")
_CHUNK = struct.Struct("<16xQI8sQ")
_ZSTD = b"\x04\x00\x00\x00zstd"
_MESSAGE = struct.Struct("<6xQ8x")
_CHUNK_BYTES = 1 << 28


def _preamble() -> bytes:
    header = b"".join(struct.pack("<I", len(text)) + text.encode() for text in (_PROFILE, _LIBRARY))
    return MCAP0_MAGIC + _RECORD.pack(Opcode.HEADER, len(header)) + header


_PREAMBLE = _preamble()


class Damaged(Exception):
    """The rest of a part cannot be trusted."""


class Cut(Damaged):
    """A part ends early, as it does while it is written and after a crash."""


def is_part(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_PREAMBLE)) == _PREAMBLE


class PartWriter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("xb")
        self._mcap = Writer(self._file, enable_data_crcs=True)
        self._mcap.start(_PROFILE, _LIBRARY)
        schema = self._mcap.register_schema(TYPE, "ros2msg", DEFINITION.encode())
        self._channel = self._mcap.register_channel(TOPIC, "cdr", schema, {"offered_qos_profiles": ""})
        self.count = self.first_ns = self.last_ns = 0

    def add(self, time_ns: int, record: Record) -> None:
        self._mcap.add_message(self._channel, time_ns, record.to_cdr(), time_ns)
        self.first_ns, self.last_ns = self.first_ns if self.count else time_ns, time_ns
        self.count += 1

    def flush(self, durable: bool) -> None:
        self._mcap.flush()  # type: ignore[no-untyped-call]
        if durable:
            os.fsync(self._file.fileno())

    def finish(self) -> None:
        self._mcap.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()

    def abandon(self) -> None:
        with suppress(OSError):  # closing tries once more to write what has just failed
            self._file.close()


def read_part(path: Path) -> Iterator[tuple[int, Record]]:
    """Yields each record with its time in ns, then raises `Damaged` unless every byte of the file is sound.

    MCAP's own readers check neither the summary's checksum nor what follows the footer.
    """
    with path.open("rb") as file:
        try:
            for chunk in _chunks(file, os.fstat(file.fileno()).st_size):
                yield from _messages(chunk)
        except (struct.error, zstandard.ZstdError) as error:
            raise Damaged(f"it is damaged before byte {file.tell()}") from error


def _chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    def read(count: int) -> bytes:
        if count > size - file.tell():
            raise Cut("it ends early: it was cut, the gate crashed, or it is still being written")
        return file.read(count)

    if read(len(_PREAMBLE)) != _PREAMBLE:
        raise Damaged("it does not begin as a journal does")
    crc = zlib.crc32(_PREAMBLE)
    while True:
        head = read(_RECORD.size)
        opcode, length = _RECORD.unpack(head)
        body = read(length)
        if opcode == Opcode.DATA_END:
            if body != struct.pack("<I", crc):
                raise Damaged("its data was altered")
            crc = 0
        elif opcode == Opcode.FOOTER:
            sound = body[-4:] == struct.pack("<I", zlib.crc32(head + body[:-4], crc))
            if not sound or read(len(MCAP0_MAGIC)) != MCAP0_MAGIC or file.read(1):
                raise Damaged("its summary or its end was altered")
            return
        else:
            crc = zlib.crc32(body, zlib.crc32(head, crc))
            if opcode == Opcode.CHUNK:
                yield _unpack(body)


def _unpack(body: bytes) -> bytes:
    size, crc, compression, _ = _CHUNK.unpack_from(body)
    frame = body[_CHUNK.size :]
    if compression == _ZSTD and zstandard.frame_content_size(frame) == size <= _CHUNK_BYTES:
        chunk = zstandard.decompress(frame)
        if zlib.crc32(chunk) == crc:
            return chunk
    raise Damaged("a chunk was altered")


def _messages(chunk: bytes) -> Iterator[tuple[int, Record]]:
    end, message = 0, int(Opcode.MESSAGE)
    while end < len(chunk):
        opcode, length = _RECORD.unpack_from(chunk, end)
        start = end + _RECORD.size
        end = start + length
        if opcode == message:
            yield _MESSAGE.unpack_from(chunk, start)[0], from_cdr(chunk[start + _MESSAGE.size : end])
