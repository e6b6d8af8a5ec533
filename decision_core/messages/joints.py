"""An arm's joint states and wrench, as facts."""

from math import hypot
from typing import Any

from decision_core.policy.arm import FORCE, TORQUE, Arm, position_fact, velocity_fact


def wrench_facts(message: Any) -> dict[str, float | None]:
    parts = {FORCE: message.wrench.force, TORQUE: message.wrench.torque}
    return {name: hypot(vector.x, vector.y, vector.z) for name, vector in parts.items()}


class JointReader:
    """Several publishers may each tell of some joints. A velocity that is left out comes from positions."""

    def __init__(self, arm: Arm) -> None:
        self._joints = arm.joints
        self._before: dict[str, tuple[float, float]] = {}

    def facts(self, message: Any, stamp_s: float) -> dict[str, float | None]:
        facts: dict[str, float | None] = {}
        count = len(message.name)
        for index, name in enumerate(message.name):
            if name not in self._joints:
                continue
            position = float(message.position[index]) if len(message.position) == count else None
            facts[position_fact(name)] = position
            if len(message.velocity) == count:
                facts[velocity_fact(name)] = float(message.velocity[index])
            elif position is not None:
                then_s, before = self._before.get(name, (stamp_s, position))
                self._before[name] = stamp_s, position
                if stamp_s > then_s:
                    facts[velocity_fact(name)] = (position - before) / (stamp_s - then_s)
        return facts
