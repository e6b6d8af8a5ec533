"""PointCloud2 readings as obstacle points and coverage."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from decision_core import limits
from decision_core.events import Sensed
from decision_core.messages.records import Cloud
from decision_core.messages.reduction import MOST_POINTS, Reducer, UnusableError, thinned
from decision_core.motion import coverage as sectors
from decision_core.world.frames import Transform

_FLOAT_BYTES = {7: 4, 8: 8}
_VIEW_SAMPLES = 2_048
_GOLDEN = 0.6180339887498949
_SPREAD = np.arange(_VIEW_SAMPLES) * _GOLDEN % 1
"""Evenly spread positions that fall in step with no cloud's rows or rings."""
_AT_SENSOR_M = 1e-4


def _coordinates(cloud: Cloud) -> NDArray[np.float32]:
    count, row_bytes = cloud.height * cloud.width, cloud.width * cloud.point_step
    row_step = cloud.row_step if cloud.height > 1 else row_bytes
    if count > limits.CLOUD_POINTS:
        raise UnusableError(f"it has {count} points; the limit is {limits.CLOUD_POINTS}")
    if count and (row_step < row_bytes or (cloud.height - 1) * row_step + row_bytes > cloud.data.nbytes):
        raise UnusableError(
            f"its {cloud.data.nbytes} bytes do not hold {cloud.height} x {cloud.width} points"
        )
    xyz = np.empty((3, count), np.float32)
    for row, axis in zip(xyz, "xyz", strict=True) if count else ():
        offset, datatype = cloud.fields.get(axis, (0, 0))
        if datatype not in _FLOAT_BYTES or offset + _FLOAT_BYTES[datatype] > cloud.point_step:
            raise UnusableError(f"it has no floating-point field `{axis}`")
        dtype = f"{'>' if cloud.big_endian else '<'}f{_FLOAT_BYTES[datatype]}"
        shape = cloud.height, cloud.width
        row.reshape(shape)[:] = np.ndarray(shape, dtype, cloud.data, offset, (row_step, cloud.point_step))
    return xyz


def _rotated(xyz: NDArray[np.float32], mount: Transform) -> list[NDArray[np.float32]]:
    """Without BLAS, whose threads would cost more than they save."""
    columns = mount.rotate(1.0, 0.0, 0.0), mount.rotate(0.0, 1.0, 0.0), mount.rotate(0.0, 0.0, 1.0)
    rows = []
    for weights in zip(*columns, strict=True):
        first, *rest = (row * weight for row, weight in zip(xyz, weights, strict=True) if abs(weight) > 1e-9)
        for term in rest:
            first += term
        rows.append(first)
    return rows


class CloudReducer(Reducer):
    def cloud(self, cloud: Cloud, now_s: float) -> Sensed:
        source, mount = self.source, self.mount(cloud.frame, now_s)
        with np.errstate(invalid="ignore", over="ignore"):
            x_m, y_m, z_m = _rotated(_coordinates(cloud), mount)
            squares = x_m * x_m + y_m * y_m
            # Many drivers put an invalid point at the sensor itself.
            valid = (squares > _AT_SENSOR_M**2) & (squares < 1e12) & np.isfinite(z_m)
            range_m, seen = self._view(x_m, y_m, valid)
            valid &= squares <= (self.horizon_m + abs(complex(mount.x_m, mount.y_m))) ** 2
            valid &= (z_m >= source.min_height_m - mount.z_m) & (z_m <= source.max_height_m - mount.z_m)
        kept = valid.nonzero()[0]
        x_m, y_m = x_m.take(kept) + mount.x_m, y_m.take(kept) + mount.y_m
        if (on_body := self.on_body(x_m, y_m)) is not None:
            x_m, y_m = x_m[~on_body], y_m[~on_body]
        if len(x_m) > MOST_POINTS:
            nearest = thinned(x_m, y_m)
            x_m, y_m = x_m[nearest], y_m[nearest]
        return self.sensed(cloud.stamp_s, x_m.astype(np.complex128) + 1j * y_m, mount, range_m, seen)

    def _view(
        self, x_m: NDArray[np.float32], y_m: NDArray[np.float32], valid: NDArray[np.bool_]
    ) -> tuple[float, int]:
        """A cloud does not say where it looked. Unless the policy does, that is where it has points."""
        if len(valid) and not valid.any():
            raise UnusableError("it has no valid point")
        if self.source.view_rad:
            return self.horizon_m, sectors.ALL
        if not len(valid):
            raise UnusableError("it is empty; give `view_rad` if that means clear")
        sample = valid.nonzero()[0]
        if len(sample) > _VIEW_SAMPLES:
            sample = sample[(_SPREAD * len(sample)).astype(np.intp)]
        x_m, y_m = x_m[sample], y_m[sample]
        hit = np.zeros(sectors.SECTORS, bool)
        hit[np.rint(np.arctan2(y_m, x_m) / sectors.SECTOR_RAD).astype(np.intp)] = True
        seen = int.from_bytes(np.packbits(hit, bitorder="little").tobytes(), "little")
        if seen != sectors.ALL:
            widest, members = ceil(self.source.blind_rad / sectors.SECTOR_RAD), hit.nonzero()[0].tolist()
            for first, last in zip(members, [*members[1:], members[0] + sectors.SECTORS], strict=True):
                if 1 < last - first <= widest:
                    seen |= sectors.between(first * sectors.SECTOR_RAD, last * sectors.SECTOR_RAD)
        return float((x_m * x_m + y_m * y_m).max()) ** 0.5, seen
