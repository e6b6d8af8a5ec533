"""Notices when reflexes oscillate or get nowhere, and says so in facts that other reflexes can read."""

from math import hypot

from decision_core.effects import Notice, Outbox
from decision_core.events import ZERO, Velocity
from decision_core.motion.state import MotionState
from decision_core.policy.reflexes import ReflexWatch
from decision_core.reasons import Code, Reason
from decision_core.world.world import World

_OSCILLATING, _STUCK = "reflex.oscillating", "reflex.stuck"


class ProgressWatch:
    def __init__(self, world: World, settings: ReflexWatch, state: MotionState, out: Outbox) -> None:
        self._world, self._settings, self._out = world, settings, out
        self._motion, self._state = state, state.reflexes

    def set_facts(self) -> None:
        flagged_s, now_s = self._state.flagged_s, self._world.clock.ros_s
        for name in (_OSCILLATING, _STUCK):
            self._world.facts.put(
                name, name in flagged_s and now_s - flagged_s[name] <= self._settings.flag_s
            )

    def watch(self, layer: str, wanted: Velocity) -> None:
        """`wanted` is what the driving reflex asks for, or zero where none is trying to move."""
        state, settings, now_s = self._state, self._settings, self._world.clock.ros_s
        x_m, y_m, _ = self._motion.pose
        anchor = state.anchor
        if wanted == ZERO or now_s > self._motion.odometry.until_s:
            state.anchor = None
            return
        if anchor is None or hypot(x_m - anchor[0], y_m - anchor[1]) >= settings.progress_m:
            state.reversals_s = [] if anchor else state.reversals_s
            anchor = state.anchor = x_m, y_m, now_s
        if wanted != (was := state.leaning):
            if wanted[0] * was[0] < 0 or wanted[1] * was[1] < 0 or wanted[2] * was[2] < 0:
                state.reversals_s = [*(t for t in state.reversals_s if now_s - t <= settings.window_s), now_s]
            state.leaning = wanted[0] or was[0], wanted[1] or was[1], wanted[2] or was[2]
        if len(state.reversals_s) >= settings.reversals:
            state.reversals_s = []
            self._flag(
                _OSCILLATING, Reason(Code.OSCILLATION, layer, f"{settings.reversals} reversals in place")
            )
        elif now_s - anchor[2] > settings.window_s:
            state.anchor = None
            detail = f"less than {settings.progress_m:g} m in {settings.window_s:g} s"
            self._flag(_STUCK, Reason(Code.NO_PROGRESS, layer, detail))

    def _flag(self, fact: str, reason: Reason) -> None:
        self._state.flagged_s[fact] = self._world.clock.ros_s
        self._out.effects.append(Notice(reason))
