"""The frequent messages straight from and to CDR bytes: building rclpy's objects costs more than deciding."""

import struct
from functools import cache
from typing import Any

import numpy as np

from decision_core.events import Command, Odometry, Velocity
from decision_core.messages.records import Cloud, Scan, odometry_from, planar
from decision_core.world.frames import Link, Transform

_ORDERS = {b"\0\1": "<", b"\0\0": ">"}
_LITTLE_ENDIAN = b"\0\1\0\0"
_PREFIX = len(_LITTLE_ENDIAN)
_MOST_ITEMS = 4_096
_COVARIANCE_BYTES = 36 * 8
_layout = cache(struct.Struct)
_HEADERS = {order: struct.Struct(f"{order}iII") for order in "<>"}
_TWISTS = {order: struct.Struct(f"{order}6d") for order in "<>"}
_LENGTHS = {order: struct.Struct(f"{order}I") for order in "<>"}
_MOTIONS = {order: struct.Struct(f"{order}7d{_COVARIANCE_BYTES}x6d") for order in "<>"}
_SWEEPS = {order: struct.Struct(f"{order}3f8x2fI") for order in "<>"}
_STAMP = struct.Struct("<iI")


class _Reader:
    """Raises ValueError, LookupError or struct.error where the bytes are not such a message."""

    __slots__ = ("at", "data", "order")

    def __init__(self, data: bytes) -> None:
        self.data, self.order, self.at = data, _ORDERS[data[:2]], _PREFIX

    def read(self, codes: str, alignment: int = 4) -> tuple[Any, ...]:
        layout = _layout(self.order + codes)
        start = self.at + (_PREFIX - self.at) % alignment
        self.at = start + layout.size
        return layout.unpack_from(self.data, start)

    def block(self, item_bytes: int = 1) -> memoryview:
        size = self.read("I")[0] * item_bytes
        self.at += size
        if self.at > len(self.data):
            raise ValueError("it is cut short")
        return memoryview(self.data)[self.at - size : self.at]

    def text(self) -> str:
        return str(self.block()[:-1], "utf-8", "replace")

    def header(self) -> tuple[float, str]:
        sec, nanosec = self.read("iI")
        return sec + nanosec * 1e-9, self.text()

    def items(self) -> range:
        (count,) = self.read("I")
        if count > _MOST_ITEMS:
            raise ValueError(f"it lists {count} items")
        return range(count)


def command(layer: str, data: bytes, stamped: bool, waited_s: float) -> Command:
    order, start, stamp_s = _ORDERS[data[:2]], _PREFIX, None
    if stamped:
        sec, nanosec, frame_bytes = _HEADERS[order].unpack_from(data, _PREFIX)
        start += (12 + frame_bytes + 7) & ~7
        stamp_s = sec + nanosec * 1e-9 or None
    return Command(layer, planar(_TWISTS[order].unpack_from(data, start)), stamp_s, waited_s)


def odometry(data: bytes) -> Odometry:
    order = _ORDERS[data[:2]]
    sec, nanosec, frame_bytes = _HEADERS[order].unpack_from(data, _PREFIX)
    child = (12 + frame_bytes + 3) & ~3
    (child_bytes,) = _LENGTHS[order].unpack_from(data, _PREFIX + child)
    values = _MOTIONS[order].unpack_from(data, _PREFIX + ((child + 4 + child_bytes + 7) & ~7))
    return odometry_from(sec + nanosec * 1e-9, values[:7], (values[7], values[8], values[12]))


def scan(data: bytes) -> Scan:
    order, text = _ORDERS[data[:2]], _PREFIX + 12
    sec, nanosec, frame_bytes = _HEADERS[order].unpack_from(data, _PREFIX)
    frame, start = str(data[text : text + frame_bytes - 1], "utf-8", "replace"), (text + frame_bytes + 3) & ~3
    first_rad, last_rad, step_rad, min_m, max_m, count = _SWEEPS[order].unpack_from(data, start)
    ranges_m = np.frombuffer(data, f"{order}f4", count, start + _SWEEPS[order].size)
    return Scan(sec + nanosec * 1e-9, frame, first_rad, last_rad, step_rad, min_m, max_m, ranges_m)


def cloud(data: bytes) -> Cloud:
    reader = _Reader(data)
    stamp_s, frame = reader.header()
    height, width = reader.read("2I")
    fields = {reader.text(): reader.read("IB3x4x") for _ in reader.items()}
    (big_endian,) = reader.read("?", 1)
    point_step, row_step = reader.read("2I")
    return Cloud(stamp_s, frame, height, width, fields, big_endian, point_step, row_step, reader.block())


def links(data: bytes) -> list[Link]:
    reader, found = _Reader(data), []
    for _ in reader.items():
        stamp_s, parent = reader.header()
        found.append(Link(parent, reader.text(), stamp_s, Transform(*reader.read("7d", 8))))
    return found


class TwistWriter:
    """`type_name` ends in `Twist` or `TwistStamped`."""

    def __init__(self, type_name: str, frame: str) -> None:
        self._stamped = type_name.endswith("Stamped")
        name = frame.encode() + b"\0"
        self._frame = struct.pack("<I", len(name)) + name + bytes(-(12 + len(name)) % 8)

    def write(self, velocity: Velocity, stamp_s: float) -> bytes:
        twist = _TWISTS["<"].pack(velocity[0], velocity[1], 0.0, 0.0, 0.0, velocity[2])
        if not self._stamped:
            return _LITTLE_ENDIAN + twist
        sec = int(stamp_s // 1)
        return _LITTLE_ENDIAN + _STAMP.pack(sec, int((stamp_s - sec) * 1e9)) + self._frame + twist
