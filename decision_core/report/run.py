"""The page for journals and audits: each story as compact data, which the page's scripts draw."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from decision_core.audit.story import Story
from decision_core.audit.story_entries import Decided, Entry, Intervention
from decision_core.events import ZERO, Velocity
from decision_core.motion.caps import within_limits
from decision_core.motion.outline import envelope_outline
from decision_core.motion.shapes import Shape
from decision_core.policy.motion import Base
from decision_core.report.page import render, write_page

_POINTS = 720
_CAUSES = 8
_SCRIPTS = ("plots.js", "table.js", "run.js")


def write_report(stories: Sequence[Story], path: Path, title: str = "") -> None:
    """Each story must be closed. With several, the page lets the reader choose."""
    title = title or (stories[0].name if len(stories) == 1 else f"{len(stories)} recordings")
    write_page(path, render("run.html", title, _SCRIPTS, [_story(story) for story in stories]))


def _packed(values: object, kind: str) -> str:
    """In thousandths, as little-endian integers: as JSON, a long run would be several times larger."""
    limits = np.iinfo(kind)
    scaled = (
        np.nan_to_num(np.asarray(values, float).clip(-1e9, 1e9) * 1000).round().clip(limits.min, limits.max)
    )
    return b64encode(scaled.astype(kind).tobytes()).decode()


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"


def _tiles(story: Story) -> dict[str, str]:
    tiles = {"recorded": _duration(story.end_s - story.start_s)}
    if story.path:
        tiles["driven"] = f"{story.distance_m:.1f} m"
    if total := story.velocities.total():
        stops = sum(each.stopped for each in story.interventions)
        tiles[f"of {total:,} velocities passed"] = f"{story.velocities['passed'] / total:.1%}"
        tiles |= {"stops": str(stops), "slowdowns": str(len(story.interventions) - stops)}
    if story.decisions:
        verdicts = [each.decision.verdict.value for each in story.decisions.values()]
        tiles["allowed / held / denied"] = " / ".join(
            str(verdicts.count(v)) for v in ("allow", "hold", "deny")
        )
    return tiles


def _story(story: Story) -> dict[str, object]:
    outlines, drives = _Outlines(), [drive for _, _, drive in story.samples]
    omitted = [
        f"{story.omitted} short interventions or old records are left out of the counts and the table."
    ]
    return {
        "name": story.name,
        "about": story.about,
        "notes": story.notes + omitted * bool(story.omitted),
        "tiles": list(_tiles(story).items()),
        "span": [story.start_s, story.end_s],
        "times": _packed([at_s for at_s, _, _ in story.samples], "<i4"),
        "requested": _packed([drive.requested or ZERO for drive in drives], "<i2"),
        "sent": _packed([drive.velocity for drive in drives], "<i2"),
        "path": _packed(story.path, "<i4"),
        "causes": sorted(story.seconds.items(), key=lambda cause: -cause[1])[:_CAUSES],
        "rows": [_row(entry, outlines) for entry in story.entries()],
        "outlines": outlines.packed,
    }


class _Outlines:
    """Many interventions share an envelope, and each takes a millisecond to trace."""

    def __init__(self) -> None:
        self.packed: list[str] = []
        self._known: dict[tuple[object, ...], int] = {}

    def envelope(self, base: Base, velocity: Velocity, age_s: float) -> int:
        forward, sideways, turn = (round(value, 2) for value in velocity)
        key = (id(base), forward, sideways, turn, round(age_s, 2))
        if key not in self._known:
            self._keep(key, envelope_outline(base, (forward, sideways, turn), round(age_s, 2)))
        return self._known[key]

    def footprint(self, base: Base) -> int:
        if (id(base),) not in self._known:
            ring = Shape(base.radius_m, None).outline(0.0).tolist() if base.radius_m else []
            self._keep((id(base),), base.polygon_m or [(point.real, point.imag) for point in ring])
        return self._known[id(base),]

    def _keep(self, key: tuple[object, ...], points: Iterable[tuple[float, float]]) -> None:
        self._known[key] = len(self.packed)
        self.packed.append(_packed(list(points), "<i2"))


def _row(entry: Entry, outlines: _Outlines) -> dict[str, object]:
    row = entry.row()
    data = {
        "id": row.id,
        "start": round(row.start_s, 3),
        "end": round(row.end_s, 3),
        "verdict": row.verdict,
        "title": row.title,
        "causes": row.causes,
        "stages": [(stage.phase, round(stage.after_s, 4)) for stage in row.stages],
        "outline": entry.outline(),
    }
    seen = entry.blocked if isinstance(entry, Decided) else entry
    return data | {"view": _view(seen, outlines)} if isinstance(seen, Intervention) else data


def _view(intervention: Intervention, outlines: _Outlines) -> dict[str, object]:
    moment, base = intervention.moment, intervention.base
    points = np.frombuffer(moment.points, "<f4").reshape(-1, 2)
    if len(points) > _POINTS:
        points = points[np.hypot(*points.T).argsort()[:_POINTS]]
    view: dict[str, object] = {
        "at": round(intervention.at_s, 3),
        "pose": moment.pose,
        "points": _packed(points, "<i2"),
        "blocking": _packed(moment.blocking[:_POINTS], "<i2"),
    }
    if base:
        requested = within_limits(base, moment.drive.requested or ZERO, [])
        view["footprint"] = outlines.footprint(base)
        view["requested"] = outlines.envelope(base, requested, moment.age_s)
        view["sent"] = outlines.envelope(base, moment.drive.velocity, moment.age_s)
    return view
