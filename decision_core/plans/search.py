"""A bounded A* search over the skills' preconditions, effects and costs."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count, islice, product
from math import inf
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
    parts = _least_costs(condition(ask.goal).conjuncts(), moves)
    changing = list(dict.fromkeys(fact for move in moves for fact in move.effects))
    frontier: list[tuple[float, int, int, float, str, dict[str, Any], tuple[Candidate, ...]]] = []
    cheapest: dict[str, float] = {}
    order, cut_short = count(), False

    def reach(facts: dict[str, Any], cost: float, steps: tuple[Candidate, ...]) -> None:
        key = repr([facts.get(name) for name in changing])
        if cost < cheapest.get(key, inf):
            cheapest[key] = cost
            unmet = [least for part, least in parts if part.evaluate(facts.get) is not True]
            # Rounding makes equal estimates tie, and a tie goes to the state that is nearer the goal.
            heappush(
                frontier, (round(cost + sum(unmet), 9), len(unmet), next(order), cost, key, facts, steps)
            )

    reach(ask.facts, 0.0, ())
    while frontier:
        estimate, left, _, cost, key, facts, steps = heappop(frontier)
        if not left:
            return PlanFound(ask.ticket, steps)
        if estimate == inf:
            break
        if len(cheapest) > budget:
            return spent
        if len(steps) >= limits.PLAN_STEPS:
            cut_short = True
        elif cost == cheapest[key]:
            for move in _applicable(moves, facts):
                reach({**facts, **move.effects}, cost + move.cost, (*steps, move.candidate))
    return spent if cut_short else PlanFound(ask.ticket, failure=_no_plan(ask))


def _least_costs(parts: list[Condition], moves: list[_Move]) -> list[tuple[Condition, float]]:
    """Each part's least cost. A move's cost is shared among its parts, so that no sum overshoots."""
    least = dict.fromkeys(parts, inf)
    for move in moves:
        touched = [part for part in least if not move.effects.keys().isdisjoint(part.facts)]
        for part in touched:
            least[part] = min(least[part], move.cost / len(touched))
    return list(least.items())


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
