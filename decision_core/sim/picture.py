"""A picture of the demo: where the robot really went, and what the gate decided on the way."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon

from decision_core.sim.story import Scene, outcome

_COLOURS = {"allow": "#1a7f37", "deny": "#cf222e", "hold": "#9a6700"}
_ROBOT = "#0969da"


def draw(file: Path, scenes: Sequence[Scene], truth: dict[str, Any]) -> None:
    time_s, x_m, y_m, speed_mps = np.array(truth["track"]).T
    figure = Figure(figsize=(11, 8), layout="constrained")
    plan, speeds, table = figure.subplots(3, 1, height_ratios=(3, 1.6, 2.6))
    plan.set(
        aspect="equal", xlim=(-0.9, 6.9), ylim=(-1.05, 1.05), xlabel="m", title="The corridor, from above"
    )
    for corners in truth["fixed"]:
        plan.add_patch(Polygon(corners, color="#8c959f"))
    plan.annotate("shelf", np.mean(truth["fixed"][-1], axis=0), ha="center", va="center", color="white")
    for corners in truth["boxes"]:
        plan.add_patch(Polygon(corners, facecolor="#ffd8b5", edgecolor="#bc4c00", linestyle="--"))
        plan.annotate(
            "box (gone before the robot passed)",
            (np.mean(corners, axis=0)[0], 0.25),
            ha="center",
            color="#bc4c00",
        )
    plan.plot(x_m, y_m, color=_ROBOT)
    plan.add_patch(Circle((x_m[-1], y_m[-1]), 0.2, fill=False, color=_ROBOT, linewidth=2))

    origin_s = scenes[0].start_s
    speeds.plot(time_s - origin_s, speed_mps, color=_ROBOT)
    speeds.set(xlim=(0, scenes[-1].end_s - origin_s), ylim=(-0.03, 0.75), xlabel="s", ylabel="speed, m/s")
    table.axis("off")
    stacked: dict[float, int] = {}
    for number, scene in enumerate(scenes, start=1):
        colour = _COLOURS[scene.decision.verdict]
        badge: dict[str, Any] = {"color": "white", "weight": "bold", "ha": "center", "va": "center"}
        badge["bbox"] = {"boxstyle": "circle", "facecolor": colour, "edgecolor": "none"}
        at_m = round(float(np.interp(scene.start_s, time_s, x_m)), 1)
        row, column = divmod(stacked.get(at_m, 0), 3)
        stacked[at_m] = stacked.get(at_m, 0) + 1
        plan.text(at_m + 0.22 * column, -0.38 - 0.24 * row, str(number), **badge)
        speeds.axvspan(
            scene.start_s - origin_s, scene.end_s - origin_s, color=colour, alpha=0.12, linewidth=0
        )
        speeds.text((scene.start_s + scene.end_s) / 2 - origin_s, 0.63, str(number), **badge)
        height = 1 - (number - 0.5) / len(scenes)
        causes = ", ".join(f"{each.code} {each.subject}".strip() for each in scene.decision.reasons)
        table.text(0.0, height, str(number), **badge)
        table.text(0.025, height, scene.title, va="center")
        table.text(
            0.48, height, shorten(f"{outcome(scene.decision)}: {causes}", 75), color=colour, va="center"
        )
    figure.savefig(file, dpi=110)
