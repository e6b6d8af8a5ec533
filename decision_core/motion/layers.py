"""Which layer drives: commands and their ages, locks, and the actions that own layers."""

from math import isfinite

from decision_core.events import ZERO, Command
from decision_core.motion.state import MotionState, Request
from decision_core.policy.motion import Base, Layer
from decision_core.reasons import Code, Reason
from decision_core.world.freshness import Feed
from decision_core.world.world import World


class Layers:
    def __init__(self, world: World, base: Base, state: MotionState) -> None:
        self._clock, self._base, self._state = world.clock, base, state
        self._future_s = world.policy.clock.future_s
        self.order = sorted(base.layers.items(), key=lambda item: -item[1].priority)
        for name in base.layers:
            state.stamps.setdefault(name, Feed(name))

    def command(self, event: Command) -> None:
        """A command that cannot be used holds its layer at zero: whoever sent it may have meant to stop."""
        name, state, now_s = event.layer, self._state, self._clock.ros_s
        layer = self._base.layers.get(name)
        if layer is None or layer.topic is None or name in state.reflexes.masked:
            return
        feed, (forward, sideways, turn) = state.stamps[name], event.velocity
        arrived_s = now_s - event.waited_s if event.waited_s > 0 else now_s
        stamp_s = arrived_s if event.stamp_s is None else event.stamp_s
        if not (isfinite(forward) and isfinite(sideways) and isfinite(turn)):
            fault: Reason | None = Reason(Code.INVALID_COMMAND, name, "it is not finite")
        elif event.waited_s > layer.timeout_s:
            fault = Reason(Code.COMMAND_TIMEOUT, name, f"it waited {event.waited_s:.2f} s to be taken")
        elif not feed.admit(stamp_s, now_s, layer.timeout_s, self._future_s):
            fault = feed.fault
        elif (sent_s := min(stamp_s, arrived_s)) < state.discarded_s:
            after = f"it was sent before: {state.discarded.code}" if state.discarded else ""
            fault = Reason(Code.COMMAND_TIMEOUT, name, after)
        else:
            state.requests[name] = Request(event.velocity, sent_s + layer.timeout_s)
            return
        state.requests[name] = Request(ZERO, now_s + layer.timeout_s, fault)

    def request(self, name: str) -> Request | None:
        """What a layer asks for now. A timed velocity has its layer to itself."""
        state = self._state
        request = (state.owned and state.owned.get(name)) or state.requests.get(name)
        return request if request and self._clock.ros_s <= request.until_s else None

    def locks(self, priority: int) -> list[Reason]:
        """The locks that mask a priority."""
        found = []
        for name, lock in self._base.locks.items():
            if priority >= lock.priority:
                continue
            engaged, heard_s = self._state.locks.get(name, (False, None))
            if engaged:
                found.append(Reason(Code.LOCKED, name))
            elif lock.timeout_s and (heard_s is None or self._clock.steady_s - heard_s > lock.timeout_s):
                found.append(Reason(Code.LOCKED, name, "its heartbeat is silent"))
        return found

    def bars(self, name: str, layer: Layer, for_action: bool = False) -> list[Reason]:
        """Why a layer may not drive, whatever the other layers ask for."""
        found = self.locks(layer.priority) if self._base.locks else []
        reflexes = self._state.reflexes
        if reflex := reflexes.suppressed.get(name) or reflexes.masked.get(name):
            found.append(Reason(Code.MASKED, reflex, f"this reflex silences {name}"))
        if layer.needs_action and not for_action and name not in self._state.owned:
            found.append(Reason(Code.NOT_OWNED, name))
        return found

    def pick(self) -> tuple[str, Request | None, list[Reason]]:
        """The highest live layer that may drive; failing that, the highest live one, and what bars it."""
        barred: tuple[str, Request | None, list[Reason]] = ("", None, [])
        for name, layer in self.order:
            if request := self.request(name):
                if not (bars := self.bars(name, layer)):
                    return name, request, bars
                if barred[1] is None:
                    barred = name, request, bars
        return barred

    def above(self, name: str) -> list[Reason]:
        """The live layer, if any, that outranks this one."""
        for other, layer in self.order:
            if other == name:
                break
            if self.request(other) and not self.bars(other, layer):
                return [Reason(Code.MASKED, other, f"it outranks {name}")]
        return []
