"""Which goal is pursued: the best of the nested modes and the clients' goals, scored like candidates."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from decision_core.choice.scoring import score
from decision_core.plans.state import Aim, PlanState
from decision_core.policy.plans import Mode
from decision_core.policy.root import Policy
from decision_core.world.world import World


class Contender(NamedTuple):
    emergency: bool
    priority: float
    aim: Aim


def path_of(policy: Policy, key: str) -> Iterator[tuple[str, Mode]]:
    """The modes from the outermost down to the one with this key, as far as the policy has them."""
    modes, names = policy.modes, key.split("/")
    for depth, name in enumerate(names, start=1):
        if name not in modes:
            return
        yield "/".join(names[:depth]), modes[name]
        modes = modes[name].modes


def _within(key: str, active: str) -> bool:
    return f"{active}/".startswith(f"{key}/")


def _best(world: World, contenders: list[Contender], active: str) -> Contender | None:
    """The first listed wins a tie, and the one that is being pursued keeps a margin."""
    margin = world.policy.goals.switch_margin
    return max(
        contenders, key=lambda c: (c.emergency, c.priority + margin * (c.aim.key == active)), default=None
    )


def _eligible(world: World, mode: Mode, inside: bool) -> bool:
    """What would end a mode also keeps it from being entered, or it would be entered and left without end."""
    if mode.until and mode.until.evaluate(world.fact):
        return False
    when = mode.when.evaluate(world.fact)
    return when is True or (inside and (when is None or mode.until is not None))


def _contenders(world: World, modes: Mapping[str, Mode], prefix: str, active: str) -> Iterator[Contender]:
    for name, mode in modes.items():
        key = prefix + name
        if not _eligible(world, mode, _within(key, active)):
            continue
        standing, refusals = score(world, mode.risk, mode.priority, {})
        if refusals:
            continue
        if mode.goal:
            steps = [step.candidate() for step in mode.steps]
            aim = Aim(key, world.policy.goals.proposer, mode.goal.text, mode.task, given=steps)
            yield Contender(mode.emergency, standing.priority, aim)
        elif inner := _best(world, list(_contenders(world, mode.modes, f"{key}/", active)), active):
            yield Contender(mode.emergency or inner.emergency, standing.priority, inner.aim)


def choose(world: World, state: PlanState) -> Contender | None:
    active = state.active.aim.key if state.active else ""
    priority = score(world, None, world.policy.goals.priority, {})[0].priority
    clients = [Contender(False, priority, aim) for aim in state.requested.values() if not aim.cancelled]
    return _best(world, [*clients, *_contenders(world, world.policy.modes, "", active)], active)
