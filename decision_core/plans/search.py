"""A bounded A* search over the skills' preconditions, effects and costs."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count, islice, product
from typing import Any, NamedTuple

from decision_core import limits
from decision_core.effects import AskPlan
from decision_core.events import PlanFound
from decision_core.plans.goals import condition, preconditions, relevant
from decision_core.policy.expressions import Condition
from decision_core.policy.root import Policy
from decision_core.policy.skills import Parameter
from decision_core.policy.templates import fill
from decision_core.reasons import Code, Reason
from decision_core.review import Candidate

_FAILURE_PENALTY = 1000.0
"""Times a step's cost, for each failure: it is tried again only if there is hardly another way."""


class _Move(NamedTuple):
    candidate: Candidate
    local: dict[str, Any]
    tests: list[tuple[Condition, bool]]
    effects: dict[str, Any]
    cost: float


def _values(parameter: Parameter) -> tuple[Any, ...]:
    """What the search may pick. None leaves the parameter out; nothing at all rules the skill out."""
    if parameter.choices or parameter.type == "boolean":
        return parameter.choices or (True, False)
    return (parameter.default,) if parameter.default is not None or parameter.optional else ()


def _moves(policy: Policy, ask: AskPlan) -> Iterator[_Move]:
    for name in relevant(policy, ask.goal, ask.proposer)[0]:
        skill, tests = policy.skills[name], preconditions(policy, name)
        for values in product(*map(_values, skill.params.values())):
            params = {
                key: value for key, value in zip(skill.params, values, strict=True) if value is not None
            }
            words = " ".join([name.replace("_", " "), *map(str, params.values())])
            candidate = Candidate(name, params, words if "action" in skill.described else "")
            failures = sum((step.skill, step.params) == (name, params) for step in ask.failed)
            cost = skill.cost * (1 + _FAILURE_PENALTY * failures)
            yield _Move(candidate, {"params": params}, tests, fill(skill.effects, params), cost)


def search(policy: Policy, ask: AskPlan) -> PlanFound:
    budget = policy.goals.search_states
    spent = PlanFound(
        ask.ticket, failure=Reason(Code.SEARCH_BUDGET, "search", f"{budget} states gave no plan")
    )
    moves = list(islice(_moves(policy, ask), budget + 1))
    if len(moves) > budget:
        return spent
    parts = condition(ask.goal).conjuncts()
    changing = list(dict.fromkeys(fact for move in moves for fact in move.effects))
    # The least that settling one part of the goal can cost, so that the estimate never overshoots.
    reach = [sum(not move.effects.keys().isdisjoint(part.facts) for part in parts) for move in moves]
    per_part = min((move.cost / n for move, n in zip(moves, reach, strict=True) if n), default=0.0)

    def unmet(facts: dict[str, Any]) -> int:
        return sum([part.evaluate(facts.get) is not True for part in parts])

    order, cheapest, cut_short = count(), {}, False
    start = repr([ask.facts.get(name) for name in changing])
    frontier: list[tuple[float, int, int, float, str, dict[str, Any], tuple[Candidate, ...]]] = []
    heappush(frontier, (0.0, unmet(ask.facts), 0, 0.0, start, ask.facts, ()))
    cheapest[start] = 0.0
    while frontier:
        _, left, _, cost, key, facts, steps = heappop(frontier)
        if not left:
            return PlanFound(ask.ticket, steps)
        if len(cheapest) > budget:
            return spent
        cut_short = cut_short or len(steps) >= limits.PLAN_STEPS
        if cost > cheapest[key] or len(steps) >= limits.PLAN_STEPS:
            continue
        for move in _applicable(moves, facts):
            after, total = {**facts, **move.effects}, cost + move.cost
            key = repr([after.get(name) for name in changing])
            if key not in cheapest or total < cheapest[key]:
                cheapest[key], left = total, unmet(after)
                entry = (
                    total + left * per_part,
                    left,
                    next(order),
                    total,
                    key,
                    after,
                    (*steps, move.candidate),
                )
                heappush(frontier, entry)
    return spent if cut_short else PlanFound(ask.ticket, failure=_no_plan(ask))


def _applicable(moves: list[_Move], facts: dict[str, Any]) -> Iterator[_Move]:
    get, held = facts.get, facts.items()
    for move in moves:
        if move.effects.items() <= held:
            continue
        for test, wanted in move.tests:
            if test.evaluate(get, move.local) is not wanted:
                break
        else:
            yield move


def _no_plan(ask: AskPlan) -> Reason:
    unknown = ", ".join(name for name, value in ask.facts.items() if value is None)
    return Reason(Code.NO_PLAN, "search", f"no plan exists{f', with {unknown} unknown' if unknown else ''}")
