"""The tree of coordinate frames, holding the latest transform of each."""

from math import cos, inf, sin, sqrt
from typing import NamedTuple, Self

_MOST_FRAMES = 4_096
_DEEPEST = 100
_FARTHEST_M = 1e8
_NORM_SLACK = 0.1


class Transform(NamedTuple):
    """Takes points of a child frame into its parent: a translation, and a rotation as a unit quaternion."""

    x_m: float = 0.0
    y_m: float = 0.0
    z_m: float = 0.0
    qx: float = 0.0
    qy: float = 0.0
    qz: float = 0.0
    qw: float = 1.0

    @classmethod
    def from_angles(cls, roll_rad: float, pitch_rad: float, yaw_rad: float) -> "Transform":
        roll = cls(qx=sin(roll_rad / 2), qw=cos(roll_rad / 2))
        pitch = cls(qy=sin(pitch_rad / 2), qw=cos(pitch_rad / 2))
        return cls(qz=sin(yaw_rad / 2), qw=cos(yaw_rad / 2)).after(pitch).after(roll)

    def checked(self) -> Self | None:
        """Normalised, or None if it is not a transform at all."""
        x_m, y_m, z_m, x, y, z, w = self
        norm = sqrt(x * x + y * y + z * z + w * w)
        if abs(norm - 1) < _NORM_SLACK and abs(x_m) + abs(y_m) + abs(z_m) < _FARTHEST_M:
            return type(self)(x_m, y_m, z_m, x / norm, y / norm, z / norm, w / norm)
        return None

    def rotate(self, x: float, y: float, z: float) -> tuple[float, float, float]:
        qx, qy, qz, qw = self[3:]
        a, b, c = 2 * (qy * z - qz * y), 2 * (qz * x - qx * z), 2 * (qx * y - qy * x)
        return x + qw * a + qy * c - qz * b, y + qw * b + qz * a - qx * c, z + qw * c + qx * b - qy * a

    def apply(self, x_m: float, y_m: float, z_m: float = 0.0) -> tuple[float, float, float]:
        x, y, z = self.rotate(x_m, y_m, z_m)
        return x + self.x_m, y + self.y_m, z + self.z_m

    def after(self, inner: "Transform") -> "Transform":
        (a, b, c, d), (x, y, z, w) = self[3:], inner[3:]
        return Transform(
            *self.apply(*inner[:3]),
            d * x + a * w + b * z - c * y,
            d * y + b * w + c * x - a * z,
            d * z + c * w + a * y - b * x,
            d * w - a * x - b * y - c * z,
        )

    def inverse(self) -> "Transform":
        back = Transform(0.0, 0.0, 0.0, -self.qx, -self.qy, -self.qz, self.qw)
        return Transform(*back.rotate(-self.x_m, -self.y_m, -self.z_m), *back[3:])


class Link(NamedTuple):
    parent: str
    child: str
    stamp_s: float
    transform: Transform


class Frames:
    """A static link has the stamp inf: it never ages."""

    def __init__(self) -> None:
        self._links: dict[str, Link] = {}
        self._static: dict[tuple[str, str], tuple[Transform, float]] = {}

    def add(self, link: Link, static: bool) -> None:
        child = link.child.lstrip("/")
        before = self._links.get(child)
        if before is None and len(self._links) >= _MOST_FRAMES:
            return
        if static or (before and before.stamp_s == inf):
            self._static.clear()
        self._links[child] = Link(
            link.parent.lstrip("/"), child, inf if static else link.stamp_s, link.transform
        )

    def _chain(self, frame: str) -> list[Link]:
        chain: list[Link] = []
        while (link := self._links.get(frame)) and len(chain) < _DEEPEST:
            chain.append(link)
            frame = link.parent
        return chain

    def lookup(self, target: str, source: str) -> tuple[Transform, float] | None:
        """The transform from `source` into `target`, and the stamp of its oldest link."""
        if found := self._static.get((target, source)):
            return found
        ends = target.lstrip("/"), source.lstrip("/")
        down, up = self._chain(ends[0]), self._chain(ends[1])
        roots = [chain[-1].parent if chain else end for chain, end in zip((down, up), ends, strict=True)]
        if roots[0] != roots[1] or _DEEPEST in (len(down), len(up)):
            return None
        while down and up and down[-1] is up[-1]:
            del down[-1], up[-1]
        transform, stamp_s = Transform(), inf
        for link, upward in [(each, True) for each in up] + [(each, False) for each in reversed(down)]:
            if (step := link.transform.checked()) is None:
                return None
            transform = (step if upward else step.inverse()).after(transform)
            stamp_s = min(stamp_s, link.stamp_s)
        if stamp_s == inf and len(self._static) < _MOST_FRAMES:
            self._static[target, source] = transform, stamp_s
        return transform, stamp_s

    def transform(self, target: str, source: str, now_s: float, timeout_s: float = 2.0) -> Transform | None:
        """None unless every moving link between the two is fresh."""
        found = self.lookup(target, source)
        return found[0] if found and (found[1] == inf or abs(now_s - found[1]) <= timeout_s) else None
