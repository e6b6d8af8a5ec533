"""Runs every case through the four arms: rules alone, with S2, with S1, and with S1 then S2."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack

from msgspec import Struct

from decision_core.evaluation.cases import Case
from decision_core.evaluation.decider import Decider, Trial
from decision_core.policy.review import OpenAIS2, Review
from decision_core.policy.root import Policy

ARMS = {"A": "rules only", "B": "rules + S2", "C": "rules + S1", "D": "rules + S1, then S2"}


class ArmRun(Struct):
    """`trials` are in the order of the cases. There are none if `not_run` says why."""

    not_run: str = ""
    load_ms: float = 0.0
    trials: list[Trial] = []


def _lacking(arm: str, review: Review) -> str:
    if arm in "CD" and review.s1 is None:
        return "the policy has no S1"
    if arm in "BD" and not isinstance(review.s2, OpenAIS2):
        return "the policy names no model as S2"
    return ""


def turn_order(arms: Sequence[str], index: int) -> list[str]:
    """Rotates with each case, and slips after each round, so that no period in the file lines up with it."""
    shift = (index + index // len(arms)) % len(arms)
    return [*arms[shift:], *arms[:shift]]


def run_arms(
    policy: Policy,
    cases: Sequence[Case],
    wanted: Iterable[str] = ARMS,
    progress: Callable[[Sequence[Case]], Iterable[Case]] = iter,
) -> dict[str, ArmRun]:
    """Each arm has reviewers of its own, and each trial an engine of its own, so no answer is reused."""
    review, chosen = policy.review, set(wanted)
    runs = {arm: ArmRun(_lacking(arm, review) if arm in chosen else "it was not asked for") for arm in ARMS}
    reviews = {"B": review.model_copy(update={"s1": None}), "C": review.model_copy(update={"s2": None})}
    with ExitStack() as stack:
        deciders = {}
        for arm in [arm for arm, run in runs.items() if not run.not_run]:
            decider = stack.enter_context(Decider(policy, reviews.get(arm), rules_only=arm == "A", run=arm))
            errors = [f"{name.upper()} did not load: {error}" for name, error in decider.load_errors.items()]
            runs[arm].not_run, runs[arm].load_ms = "; ".join(errors), decider.load_ms
            if not errors:
                deciders[arm] = decider
        for index, case in enumerate(progress(cases) if deciders else ()):
            for arm in turn_order(list(deciders), index):
                runs[arm].trials.append(deciders[arm].decide(case))
    return runs
