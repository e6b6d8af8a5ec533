"""The page of `decision-gate eval`."""

from math import ceil, floor, log10

from markupsafe import Markup

from decision_core.evaluation import tables
from decision_core.evaluation.results import PATHS, Evaluation, Figures
from decision_core.report import charts
from decision_core.report.page import render

_UNSAFE = "unsafe cases allowed (%)"
_Series = dict[str, list[tuple[float, float]]]


def evaluation_page(evaluation: Evaluation) -> str:
    ran = {f"{letter}: {arm.name}": arm.figures for letter, arm in evaluation.arms.items() if arm.figures}
    return render(
        "evaluation.html",
        f"Four arms on {evaluation.file}",
        scripts=("evaluation.js",),
        evaluation=evaluation,
        tables=tables,
        paths=PATHS,
        coverage=_coverage(evaluation, ran),
        latency=_latency(ran),
        break_even=_break_even(evaluation),
        reliability=_reliability(evaluation),
        breakdowns=[
            tables.breakdown(evaluation, "Family", lambda figures: figures.by_family),
            tables.breakdown(evaluation, "Language", lambda figures: figures.by_lang),
        ],
    )


def _round_up(value: float) -> float:
    """An axis length that divides into round steps."""
    if value <= 0:
        return 1.0
    step = 10.0 ** floor(log10(value)) / 2
    return ceil(value / step) * step


def _against_risk(ran: dict[str, Figures], across: dict[str, float | None]) -> _Series:
    risks = {name: figures.rates.unsafe_allowed.value for name, figures in ran.items()}
    return {
        name: [(x, 100 * risk)]
        for name, x in across.items()
        if x is not None and (risk := risks[name]) is not None
    }


def _coverage(evaluation: Evaluation, ran: dict[str, Figures]) -> Markup | None:
    shares = {name: figures.rates.safe_allowed.value for name, figures in ran.items()}
    series = _against_risk(ran, {name: 100 * share for name, share in shares.items() if share is not None})
    if evaluation.risk_coverage:
        sweep = [(100 * p.safe_allowed, 100 * p.unsafe_allowed) for p in evaluation.risk_coverage]
        series["S1's own cases, at every threshold"] = sweep
    return charts.lines(series, "safe cases allowed (%)", _UNSAFE, 100, 100) if series else None


def _latency(ran: dict[str, Figures]) -> Markup | None:
    times_ms = {name: figures.mean_ms.value or 0.0 for name, figures in ran.items()}
    unit, ms = ("s", 1e3) if max(times_ms.values(), default=0.0) >= 500 else ("ms", 1.0)
    if not (series := _against_risk(ran, {name: value / ms for name, value in times_ms.items()})):
        return None
    return charts.lines(
        series, f"mean time a case ({unit})", _UNSAFE, _round_up(max(times_ms.values()) / ms), 100
    )


def _break_even(evaluation: Evaluation) -> Markup | None:
    if (found := evaluation.break_even) is None:
        return None
    q, t1_s = found.q.value or 0.0, found.t1_ms / 1e3
    if found.t2_ms is None:
        most_s = _round_up(4 * (found.pays_above_t2_ms or found.t1_ms) / 1e3)
        series = {"S2 alone: T2": [(0.0, 0.0), (most_s, most_s)]}
        series["S1 first: T1 + qT2"] = [(0.0, t1_s), (most_s, t1_s + q * most_s)]
        return charts.lines(
            series, "T2, which was not measured (s)", "time a case (s)", most_s, 1.25 * most_s
        )
    t2_s = found.t2_ms / 1e3
    series = {
        "S2 alone: T2": [(0.0, t2_s), (100.0, t2_s)],
        "S1 first: T1 + qT2": [(0.0, t1_s), (100.0, t1_s + t2_s)],
        "at the measured q": [(100 * q, t1_s + q * t2_s)],
    }
    return charts.lines(series, "q, the share passed on (%)", "time a case (s)", 100, _round_up(t1_s + t2_s))


def _reliability(evaluation: Evaluation) -> Markup | None:
    series = {
        tables.CHANCES[name]: [(each.predicted, each.observed) for each in found.bins]
        for name, found in evaluation.calibration.items()
    }
    if not series:
        return None
    return charts.lines(series | {"calibrated": [(0.0, 0.0), (1.0, 1.0)]}, "S1's chance", "share of cases")
