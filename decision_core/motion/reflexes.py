"""Reflexes: which are on, which one drives each layer, and what they silence or propose."""

from random import Random

from decision_core.effects import Outbox
from decision_core.events import ZERO, Proposed, Velocity
from decision_core.motion.state import MotionState, Request
from decision_core.policy.expressions import Expression
from decision_core.policy.motion import Base, Layer
from decision_core.policy.reflexes import Reflex, ReflexProposal
from decision_core.reasons import Reason
from decision_core.review import Candidate
from decision_core.world.world import World


class Reflexes:
    def __init__(self, world: World, base: Base, state: MotionState, out: Outbox) -> None:
        self._world, self._base, self._out = world, base, out
        self._motion, self._state = state, state.reflexes
        ranked = sorted(base.reflexes.items(), key=lambda item: -item[1].priority)
        layers = [
            (name, layer, [(key, each, each.when.evaluate) for key, each in ranked if each.layer == name])
            for name, layer in sorted(base.layers.items(), key=lambda item: -item[1].priority)
        ]
        self._layers = [entry for entry in layers if entry[2]]
        self.layer_names = frozenset(name for name, _, _ in self._layers)

    def tick(self) -> None:
        """From the top down, since a layer can silence only those below it."""
        state, fact, requests = self._state, self._world.fact, self._motion.requests
        now_s, before = self._world.clock.ros_s, state.active
        state.active, state.suppressed, state.masked = {}, {}, {}
        for layer_name, layer, reflexes in self._layers:
            drivers: list[str] = []
            doubt: Expression | None = None
            for name, reflex, when in () if layer_name in state.masked else reflexes:
                on = when(fact)
                if name in before:
                    on = self._stays_on(reflex, on, now_s - before[name])
                elif on is False:
                    continue
                if on:
                    state.active[name] = before.get(name, now_s)
                    self._act(name, reflex, drivers)
                elif on is None and reflex.if_unknown == "stop":
                    if name in before:
                        state.active[name] = before[name]
                    if doubt is None and (not drivers or layer.arbitration != "priority"):
                        doubt = reflex.until if reflex.until and name in before else reflex.when
            if doubt:
                requests[layer_name] = Request(ZERO, now_s + layer.timeout_s, self._why(doubt))
            elif drivers:
                requests[layer_name] = self._request(self._arbitrate(layer_name, layer, drivers), layer)
            else:
                requests.pop(layer_name, None)
                state.picked.pop(layer_name, None)
        for layer_name in state.masked:
            requests.pop(layer_name, None)

    def _stays_on(self, reflex: Reflex, when: bool | None, age_s: float) -> bool | None:
        if reflex.until:
            ended = reflex.until.evaluate(self._world.fact)
            when = None if ended is None else not ended
        return True if when is False and age_s < reflex.hold_s else when

    def _act(self, name: str, reflex: Reflex, drivers: list[str]) -> None:
        state = self._state
        if reflex.drive:
            drivers.append(name)
        for lower in reflex.suppress:
            state.suppressed.setdefault(lower, name)
        for lower in reflex.mask:
            state.masked.setdefault(lower, name)
        if reflex.propose:
            self._propose(name, reflex.propose)

    def _propose(self, name: str, proposal: ReflexProposal) -> None:
        state, now_s = self._state, self._world.clock.ros_s
        if name not in state.proposed_s or now_s - state.proposed_s[name] >= proposal.every_s:
            state.proposed_s[name] = now_s
            candidate = Candidate(proposal.skill, dict(proposal.params), id=name)
            request = f"reflex-{name}-{self._out.seq}"
            state.proposals.append(Proposed(request, proposal.proposer, (candidate,), proposal.task))

    def _arbitrate(self, layer_name: str, layer: Layer, drivers: list[str]) -> str:
        if layer.arbitration == "priority":
            return drivers[0]
        state, reflexes = self._state, self._base.reflexes
        if layer.arbitration == "vote":
            # Reflexes that ask for the same velocity pool their weights.
            ballots = [self._request(name, layer).velocity for name in drivers]
            votes: dict[Velocity, float] = {}
            for name, ballot in zip(drivers, ballots, strict=True):
                votes[ballot] = votes.get(ballot, 0.0) + reflexes[name].weight
            return drivers[ballots.index(max(votes, key=votes.__getitem__))]
        # A draw stands while the same reflexes are on: one for each tick would only jitter.
        picked = state.picked.get(layer_name)
        if picked is None or picked[1] != tuple(drivers):
            state.draws += 1
            weights = [reflexes[name].weight for name in drivers]
            drawn = Random(f"{self._base.seed}/{state.draws}").choices(drivers, weights)[0]
            picked = state.picked[layer_name] = drawn, tuple(drivers)
        return picked[0]

    def _request(self, name: str, layer: Layer) -> Request:
        drive, fact = self._base.reflexes[name].drive, self._world.fact
        assert drive is not None
        until_s = self._world.clock.ros_s + layer.timeout_s
        axes = drive.forward_mps, drive.sideways_mps, drive.turn_radps
        values = forward, sideways, turn = [axis.evaluate(fact) for axis in axes]
        if None in values:
            return Request(ZERO, until_s, self._why(axes[values.index(None)]))
        return Request((float(forward), float(sideways), float(turn)), until_s)

    def _why(self, expression: Expression) -> Reason:
        return self._world.why_unknown(expression)[0]
