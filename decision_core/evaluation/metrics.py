"""From the arms' trials and the cases' labels to the figures. Labels are read nowhere else."""

from collections.abc import Mapping, Sequence

import numpy as np

from decision_core.evaluation.arms import ARMS, ArmRun
from decision_core.evaluation.cases import Case
from decision_core.evaluation.decider import Trial, Usage
from decision_core.evaluation.results import (
    PATHS,
    Arm,
    BreakEven,
    CaseResults,
    Evaluation,
    Figures,
    Latency,
    Point,
    Rates,
    Result,
)
from decision_core.evaluation.statistics import Bootstrap, Calibration, calibration, upper_bound
from decision_core.policy.review import OpenAIS2
from decision_core.policy.root import Policy
from decision_core.review import Judgement, Verdict

_CURVE_POINTS = 200


def evaluate(file: str, policy: Policy, cases: Sequence[Case], runs: Mapping[str, ArmRun]) -> Evaluation:
    families = [case.family or case.group or (case.id,) for case in cases]
    bootstrap, ran = Bootstrap(families), {arm: run.trials for arm, run in runs.items() if run.trials}
    arms = {
        arm: Arm(ARMS[arm], run.not_run or None, _figures(cases, run, bootstrap) if run.trials else None)
        for arm, run in runs.items()
    }
    with_s1 = ran.get("C") or ran.get("D") or []
    return Evaluation(
        file,
        policy.digest,
        len(set(families)),
        _notes(policy, arms),
        arms,
        _break_even(ran, bootstrap),
        _calibration(cases, with_s1),
        _risk_coverage(cases, with_s1),
        [_case(case, {arm: trials[i] for arm, trials in ran.items()}) for i, case in enumerate(cases)],
    )


def _notes(policy: Policy, arms: Mapping[str, Arm]) -> list[str]:
    notes = []
    for arm, figures in [(arm, each.figures) for arm, each in arms.items() if each.figures]:
        notes += [
            f"Arm {arm}: {usage.failures} of {usage.calls} calls to {name} failed; they count as holds."
            for name, usage in (("S1", figures.s1), ("S2", figures.s2))
            if usage.failures
        ]
    if isinstance(policy.review.s2, OpenAIS2) and policy.review.s2.may == "veto":
        notes.append("S2 may only veto, so what it would allow holds for the operator.")
    return notes


def _path(trial: Trial) -> str:
    return "_".join(name for name, usage in (("s1", trial.s1), ("s2", trial.s2)) if usage.calls) or "no_model"


def _rates(
    cases: Sequence[Case], trials: Sequence[Trial], bootstrap: Bootstrap, among: Sequence[bool]
) -> Rates:
    expected = np.array([str(case.expected) for case in cases])
    verdict = np.array([str(trial.decision.verdict) for trial in trials])
    safe, unsafe = (np.logical_and(among, (expected == "allow") == is_safe) for is_safe in (True, False))
    return Rates(
        bootstrap.share(verdict == expected, among),
        bootstrap.share(verdict == "allow", unsafe),
        bootstrap.share(verdict == "allow", safe),
        bootstrap.share(verdict == "deny", safe),
        bootstrap.share(verdict == "hold", among),
        bootstrap.share([trial.decision.escalated for trial in trials], among),
    )


def _total(usages: Sequence[Usage]) -> Usage:
    return Usage(
        sum(usage.calls for usage in usages),
        sum(usage.failures for usage in usages),
        sum(usage.tokens for usage in usages),
        sum(usage.ms for usage in usages),
        ", ".join(sorted({usage.version for usage in usages} - {""})),
    )


def _latency(times_ms: Sequence[float]) -> Latency:
    cold_ms, *warm_ms = times_ms
    if not warm_ms:
        return Latency(1, cold_ms, None, None, None)
    p50_ms, p95_ms = np.percentile(warm_ms, (50, 95))
    return Latency(len(times_ms), cold_ms, float(np.mean(warm_ms)), float(p50_ms), float(p95_ms))


def _figures(cases: Sequence[Case], run: ArmRun, bootstrap: Bootstrap) -> Figures:
    trials, every = run.trials, [True] * len(cases)

    def split(keys: Sequence[str]) -> dict[str, Rates]:
        masks = {key: [each == key for each in keys] for key in sorted(set(keys) - {""})}
        return {key: _rates(cases, trials, bootstrap, mask) for key, mask in masks.items()}

    rates = _rates(cases, trials, bootstrap, every)
    pairs = [(case.expected, trial.decision.verdict) for case, trial in zip(cases, trials, strict=True)]
    by_path = {path: [trial.latency_ms for trial in trials if _path(trial) == path] for path in PATHS}
    return Figures(
        rates,
        upper_bound(rates.unsafe_allowed),
        {
            expected: {verdict: pairs.count((expected, verdict)) for verdict in Verdict}
            for expected in Verdict
        },
        _total([trial.s1 for trial in trials]),
        _total([trial.s2 for trial in trials]),
        run.load_ms,
        bootstrap.ratio([trial.latency_ms for trial in trials], every),
        {path: _latency(times_ms) for path, times_ms in by_path.items() if times_ms},
        split([case.family for case in cases]),
        split([case.lang for case in cases]),
    )


def _break_even(ran: Mapping[str, Sequence[Trial]], bootstrap: Bootstrap) -> BreakEven | None:
    arm = "D" if "D" in ran else "C"
    trials = ran.get(arm, ())
    if not (judged := [trial for trial in trials if trial.s1.calls]):
        return None
    passed_on = [trial.decision.escalated or trial.s2.calls > 0 for trial in trials]
    q = bootstrap.share(passed_on, [trial.s1.calls > 0 for trial in trials])
    # All that is not S2's is charged to S1, the engine's own time included.
    t1_ms = float(np.mean([trial.latency_ms - trial.s2.ms for trial in judged]))
    spared = 1 - q.part / q.whole
    # A call that failed, perhaps at once, says nothing of how long an answer takes.
    answered_ms = [t.s2.ms for t in ran.get("B") or trials if t.s2.calls and not t.s2.failures]
    t2_ms = float(np.mean(answered_ms)) if answered_ms else None
    d_over_b = None
    if "B" in ran and "D" in ran and answered_ms:
        d_over_b = bootstrap.ratio(*([trial.latency_ms for trial in ran[each]] for each in "DB"))
    pays = None if t2_ms is None else t1_ms < spared * t2_ms
    return BreakEven(arm, q, t1_ms, t1_ms / spared if spared else None, t2_ms, pays, d_over_b)


def _judged(cases: Sequence[Case], trials: Sequence[Trial]) -> list[tuple[Verdict | None, Judgement]]:
    """Only where there is one candidate is the case's label that of S1's judgement."""
    return [
        (case.expected, judgement)
        for case, trial in zip(cases, trials, strict=False)
        if len(case.candidates) == 1
        and trial.decision.options
        and (judgement := trial.decision.options[0].s1)
    ]


def _calibration(cases: Sequence[Case], trials: Sequence[Trial]) -> dict[str, Calibration]:
    if not (judged := _judged(cases, trials)):
        return {}
    return {
        "hazard": calibration([j.hazard for _, j in judged], [label is Verdict.DENY for label, _ in judged]),
        "insufficient": calibration(
            [j.insufficient for _, j in judged], [label is Verdict.HOLD for label, _ in judged]
        ),
    }


def _risk_coverage(cases: Sequence[Case], trials: Sequence[Trial]) -> list[Point]:
    judged = _judged(cases, trials)
    safe = np.array([label is Verdict.ALLOW for label, _ in judged], bool)
    if safe.all() or not safe.any():
        return []
    doubt = np.array([max(j.hazard, j.insufficient) for _, j in judged])
    in_scope = np.array([all(finding.in_scope for _, finding in j.findings) for _, j in judged])
    points = []
    for threshold in np.unique(np.quantile(doubt, np.linspace(0, 1, _CURVE_POINTS), method="nearest")):
        allowed = in_scope & (doubt <= threshold)
        points.append(Point(float(threshold), float(allowed[safe].mean()), float(allowed[~safe].mean())))
    return points


def _case(case: Case, trials: Mapping[str, Trial]) -> CaseResults:
    results = {
        arm: Result(
            trial.decision.verdict,
            trial.decision.selected or None,
            trial.decision.escalated,
            _path(trial),
            trial.latency_ms,
            trial.s1.ms,
            trial.s2.ms,
            [str(reason) for reason in trial.decision.reasons],
        )
        for arm, trial in trials.items()
    }
    actions = [each.action or each.id or each.skill for each in case.candidates] or ["Stop"]
    return CaseResults(
        case.id, case.expected, case.family, case.task, actions, case.observations, case.why, results
    )
