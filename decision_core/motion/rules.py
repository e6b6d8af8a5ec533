"""S0's rules, as they bind driving."""

from typing import NamedTuple

from decision_core.policy.rules import Limit
from decision_core.reasons import Code, Reason
from decision_core.world.world import World


class Ruling(NamedTuple):
    """A rule that applies now. With no `limit`, it stops; with no `layers`, it binds them all."""

    reasons: tuple[Reason, ...]
    limit: Limit | None
    layers: tuple[str, ...] | None


class DrivingRules:
    def __init__(self, world: World) -> None:
        self._world = world
        self._rules = [
            (
                rule.when.evaluate,
                rule,
                Ruling((Reason(Code.RULE, name, rule.when.text),), rule.limit, rule.layers),
            )
            for name, rule in world.policy.rules.items()
            if rule.then != "deny"
        ]
        self._version = -1
        self._rulings: list[Ruling] = []

    def rulings(self) -> list[Ruling]:
        world = self._world
        if world.facts.version != self._version:
            self._version, self._rulings, fact = world.facts.version, [], world.fact
            for evaluate, rule, ruling in self._rules:
                if (applies := evaluate(fact)) is False:
                    continue
                if applies:
                    self._rulings.append(ruling)
                    continue
                # Why a fact is unknown can change while the facts' version stands.
                self._version = -1
                self._rulings.append(
                    Ruling(tuple(world.why_unknown(rule.when)), rule.if_unknown, rule.layers)
                )
        return self._rulings
