"""Static charts for templates, which know this module as `charts`."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

_COLOURS = 5
_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _EDGE = 480, 300, 52, 42, 14
_TICKS = 5


def legend(names: Sequence[str]) -> Markup:
    keys = (Markup('<span><i class="c{}"></i>{}</span>').format(i % _COLOURS, n) for i, n in enumerate(names))
    return Markup('<div class="legend">{}</div>').format(Markup().join(keys))


def bars(values: Mapping[str, float], form: str = "{:g}", most: float | None = None) -> Markup:
    """A labelled horizontal bar for each value. `most` is the full length; by default, the largest value."""
    most = most or max(values.values(), default=0.0) or 1.0
    row = Markup('<span>{}</span><div><i class="c{}" style="width:{:.1f}%"></i></div><b>{}</b>')
    rows = (
        row.format(name, index % _COLOURS, 100 * min(value / most, 1.0), form.format(value))
        for index, (name, value) in enumerate(values.items())
    )
    return Markup('<div class="bars">{}</div>').format(Markup().join(rows))


def lines(
    series: Mapping[str, Sequence[tuple[float, float]]],
    x_label: str,
    y_label: str,
    x_most: float = 1.0,
    y_most: float = 1.0,
) -> Markup:
    """Points joined by lines, on axes that start at 0."""

    def place(x: float, y: float) -> tuple[float, float]:
        across, up = x / (x_most or 1.0), y / (y_most or 1.0)
        return (
            round(_LEFT + across * (_WIDTH - _LEFT - _EDGE), 1),
            round(_HEIGHT - _BOTTOM - up * (_HEIGHT - _BOTTOM - _EDGE), 1),
        )

    text = Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>')
    marks = [
        text.format((_WIDTH + _LEFT) / 2, _HEIGHT - 4, "middle", x_label),
        Markup('<g transform="rotate(-90)">{}</g>').format(
            text.format(-_HEIGHT / 2 + _EDGE, 12, "middle", y_label)
        ),
    ]
    for tick in range(_TICKS + 1):
        x, y = x_most * tick / _TICKS, y_most * tick / _TICKS
        across, up = place(x, y)
        marks += [
            Markup('<path class="grid" d="M{} {}H{}"/>').format(_LEFT, up, _WIDTH - _EDGE),
            text.format(_LEFT - 6, up + 4, "end", f"{y:.3g}"),
            text.format(across, _HEIGHT - _BOTTOM + 16, "middle", f"{x:.3g}"),
        ]
    for index, points in enumerate(series.values()):
        placed = [place(*point) for point in points]
        dots = Markup().join(Markup('<circle cx="{}" cy="{}" r="3"/>').format(*point) for point in placed)
        line = " ".join(f"{x},{y}" for x, y in placed)
        marks.append(
            Markup('<g class="c{}"><polyline points="{}"/>{}</g>').format(index % _COLOURS, line, dots)
        )
    svg = Markup('<svg class="lines" viewBox="0 0 {} {}" role="img" aria-label="{} against {}">{}</svg>')
    return svg.format(_WIDTH, _HEIGHT, y_label, x_label, Markup().join(marks)) + legend(list(series))
