"""Which named zones a position lies in."""

from collections.abc import Mapping, Sequence

from decision_core.policy.world import Zone

_ON_EDGE_M2 = 1e-12


def contains(polygon: Sequence[tuple[float, float]], x: float, y: float) -> bool:
    """The boundary counts as inside."""
    inside = False
    for (ax, ay), (bx, by) in zip(polygon, [*polygon[1:], polygon[0]], strict=True):
        cross = (bx - ax) * (y - ay) - (by - ay) * (x - ax)
        if abs(cross) <= _ON_EDGE_M2 and min(ax, bx) <= x <= max(ax, bx) and min(ay, by) <= y <= max(ay, by):
            return True
        if (ay > y) != (by > y) and (cross > 0) == (by > ay):
            inside = not inside
    return inside


def membership(zones: Mapping[str, Zone], x: float | None, y: float | None) -> dict[str, bool | None]:
    if x is None or y is None:
        return dict.fromkeys(zones)
    return {name: contains(zone.polygon_m, x, y) for name, zone in zones.items()}
