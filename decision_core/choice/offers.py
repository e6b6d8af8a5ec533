"""The options for a proposal: the proposer's own, and those that its authority lets the policy add."""

from collections.abc import Sequence

from msgspec.structs import replace

from decision_core.decisions import Option
from decision_core.policy.choice import Proposer
from decision_core.review import Candidate
from decision_core.world.world import World


def may_substitute(proposer: Proposer, proposed: Sequence[Candidate], skill: str) -> bool:
    if any(candidate.skill == skill for candidate in proposed):
        return proposer.level >= "L3"
    return skill in proposer.substitutes


def named(candidate: Candidate, taken: set[str]) -> Candidate:
    """The candidate under an id that no other has, which is added to `taken`."""
    stem = name = candidate.id or candidate.skill
    number = len(taken)
    while name in taken:
        number += 1
        name = f"{stem}#{number}"
    taken.add(name)
    return candidate if name == candidate.id else replace(candidate, id=name)


def offer(world: World, proposer: Proposer, proposed: Sequence[Candidate]) -> list[Option]:
    taken: set[str] = set()
    options = [Option(named(candidate, taken)) for candidate in proposed]
    for name, other in world.policy.choice.alternatives.items():
        replaced = [c for c in proposed if other.instead_of is None or c.skill in other.instead_of]
        if not replaced or not may_substitute(proposer, proposed, other.skill):
            continue
        if other.when and not other.when.evaluate(world.fact):
            continue
        same = next((c for c in proposed if c.skill == other.skill), Candidate(other.skill))
        params, metrics = {**same.params, **other.params}, {**same.metrics, **other.metrics}
        candidate = Candidate(other.skill, params, other.action or same.action, name, metrics)
        options.append(Option(named(candidate, taken), origin="policy"))
    return options
