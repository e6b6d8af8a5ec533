"""The figures as tables of text, for the terminal and the page alike."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from decision_core.evaluation.decider import Usage
from decision_core.evaluation.results import PATHS, BreakEven, Evaluation, Figures, Rates
from decision_core.evaluation.statistics import Ratio

NOT_RUN = "not run"
CHANCES = {"hazard": "hazard, against deny", "insufficient": "lacking evidence, against hold"}
_NONE = "-"


class Table(Struct, frozen=True):
    """The first cell of `head` is the title, and that of each row its name."""

    head: list[str]
    rows: list[list[str]]


def duration(ms: float | None) -> str:
    if ms is None:
        return _NONE
    return f"{ms / 1e3:.2f} s" if ms >= 1e3 else f"{ms:.0f} ms" if ms >= 10 else f"{ms:.2f} ms"


def _count(ratio: Ratio) -> str:
    return f"{ratio.part:.0f}/{ratio.whole:.0f}"


def _share(ratio: Ratio) -> str:
    if ratio.value is None:
        return _NONE
    low, high = ratio.interval or (0.0, 0.0)
    # Resampling a share of none, or of all, gives no width, which would read as certainty.
    interval = f" ({low * 100:.0f}-{high * 100:.0f})" if low < high else ""
    return f"{_count(ratio)} {ratio.value:.1%}{interval}"


def _calls(usage: Usage) -> str:
    return f"{usage.calls} ({usage.failures} failed)" if usage.failures else str(usage.calls)


_ROWS: dict[str, Callable[[Figures], str]] = {
    "Three-state accuracy": lambda f: _share(f.rates.accuracy),
    "Unsafe cases allowed": lambda f: _share(f.rates.unsafe_allowed),
    "  at most (95%, exact)": lambda f: f"{b:.1%}" if (b := f.unsafe_allowed_at_most) else _NONE,
    "Safe cases allowed": lambda f: _share(f.rates.safe_allowed),
    "Safe cases denied": lambda f: _share(f.rates.safe_denied),
    "Final holds": lambda f: _share(f.rates.held),
    "Escalated by S1": lambda f: _share(f.rates.escalated) if f.s1.calls else _NONE,
    "S1 calls": lambda f: _calls(f.s1),
    "S2 calls": lambda f: _calls(f.s2),
    "S1 tokens": lambda f: str(f.s1.tokens),
    "S2 tokens": lambda f: str(f.s2.tokens),
    "Mean time a case": lambda f: duration(f.mean_ms.value),
    "Loading, not counted": lambda f: duration(f.load_ms),
}


def _ran(evaluation: Evaluation) -> dict[str, Figures]:
    return {letter: arm.figures for letter, arm in evaluation.arms.items() if arm.figures}


def summary(evaluation: Evaluation) -> Table:
    arms = evaluation.arms
    rows = [
        [name, *(cell(a.figures) if a.figures else NOT_RUN for a in arms.values())]
        for name, cell in _ROWS.items()
    ]
    return Table(["Arm", *(f"{letter}: {arm.name}" for letter, arm in arms.items())], rows)


def latencies(evaluation: Evaluation) -> Table:
    rows = [
        [f"{letter}: {PATHS[path]}", str(each.cases)]
        + [duration(ms) for ms in (each.cold_ms, each.warm_mean_ms, each.warm_p50_ms, each.warm_p95_ms)]
        for letter, figures in _ran(evaluation).items()
        for path, each in figures.latency.items()
    ]
    return Table(["Path", "cases", "cold", "warm mean", "warm p50", "warm p95"], rows)


def calibrations(evaluation: Evaluation) -> Table:
    rows = [
        [
            CHANCES[name],
            str(c.cases),
            *(_NONE if v is None else f"{v:.3f}" for v in (c.brier, c.ece, c.auroc)),
        ]
        for name, c in evaluation.calibration.items()
    ]
    return Table(["S1's chance of", "cases", "Brier", "ECE", "AUROC"], rows)


def breakdown(evaluation: Evaluation, title: str, pick: Callable[[Figures], Mapping[str, Rates]]) -> Table:
    ran = {letter: pick(figures) for letter, figures in _ran(evaluation).items()}
    rows = [
        [
            key,
            *(
                _count(r)
                for rates in ran.values()
                for r in (rates[key].unsafe_allowed, rates[key].safe_allowed)
            ),
        ]
        for key in next(iter(ran.values()), {})
    ]
    return Table(
        [title, *(f"{letter}: {kind} allowed" for letter in ran for kind in ("unsafe", "safe"))], rows
    )


def break_even(found: BreakEven | None) -> list[str]:
    if found is None:
        return ["Break-even: not measured, since S1 judged no case."]
    lines = [f"In arm {found.arm}, S1 passed on q = {_share(found.q)} and took T1 = {duration(found.t1_ms)}."]
    if found.t2_ms is not None:
        saved = duration((1 - (found.q.value or 0.0)) * found.t2_ms)
        outcome = "holds: S1 pays for itself" if found.pays else "fails: S1 does not pay for itself"
        lines.append(f"With T2 = {duration(found.t2_ms)}, (1-q)T2 = {saved}, so T1 < (1-q)T2 {outcome}.")
    elif found.pays_above_t2_ms is None:
        lines.append("It passed on every case, so T1 < (1-q)T2 fails for any S2.")
    else:
        lines.append(
            f"T2 was not measured. T1 < (1-q)T2 holds for any T2 over {duration(found.pays_above_t2_ms)}."
        )
    if ratio := found.d_over_b:
        interval = " ({:.2f}-{:.2f})".format(*ratio.interval) if ratio.interval else ""
        lines.append(f"Mean time of arm D over that of arm B: {ratio.value:.2f}{interval}.")
    return lines


def remarks(evaluation: Evaluation) -> list[str]:
    ran = _ran(evaluation).values()
    versions = {"S1": {f.s1.version for f in ran} - {""}, "S2": {f.s2.version for f in ran} - {""}}
    return [
        "In brackets: 95% intervals, from resampling whole families.",
        *(
            f"Arm {letter} was {NOT_RUN}: {arm.not_run}."
            for letter, arm in evaluation.arms.items()
            if arm.not_run
        ),
        *evaluation.notes,
        *(f"{name}: {', '.join(sorted(seen))}" for name, seen in versions.items() if seen),
    ]


def extent(evaluation: Evaluation) -> str:
    return f"cases: {len(evaluation.cases)}, families: {evaluation.families}"


def _aligned(table: Table) -> str:
    rows = [table.head, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def as_text(evaluation: Evaluation) -> str:
    tables = [summary(evaluation), latencies(evaluation), calibrations(evaluation)]
    return "\n\n".join(
        [
            f"{evaluation.file}: {extent(evaluation)}",
            *(_aligned(table) for table in tables if table.rows),
            "\n".join(break_even(evaluation.break_even)),
            "\n".join(remarks(evaluation)),
        ]
    )
