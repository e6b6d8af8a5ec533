"""Replay under another policy: the decisions that would change, and those that the recording cannot tell."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, structs

from decision_core import events
from decision_core.audit.explain_words import cause_names, velocity_text
from decision_core.audit.replay import Replay, Result
from decision_core.audit.replay_compare import Likeness, compare
from decision_core.decisions import Decision, Phase
from decision_core.effects import AskOperator, AskS1, AskS2, Drive, Effect
from decision_core.engine import Engine
from decision_core.events import ZERO, Event
from decision_core.policy.model import Section
from decision_core.policy.root import Policy
from decision_core.storage.journal.reader import Step, find_runs, read_run
from decision_core.storage.journal.records import Opening

_MERGE_S = 1.0
_AWAITED: dict[Phase, tuple[str, tuple[type, ...]]] = {
    Phase.S1: ("an answer from S1", (events.S1Answered,)),
    Phase.S2: ("an answer from S2", (events.S2Answered,)),
    Phase.OPERATOR: ("the operator's answer", (events.OperatorAnswered,)),
    Phase.EVIDENCE: ("the evidence that it would ask for", (events.Observed, events.FactsRead)),
    Phase.COMMITTING: ("a commit: it would be permitted, and the recheck follows that", (events.Committed,)),
}
"""What a proposal waits for in each phase, and the inputs that bring it."""
_OPEN_LOOP = "the robot's motion and the controller's reports stay as recorded, whatever would have been sent"


class _Stretch(Struct):
    """Velocities that differ with no long pause, and the pair that differs most."""

    start_s: float
    end_s: float
    count: int = 0
    widest: tuple[float, int, Drive, Drive] | None = None


class _Ending(Struct, frozen=True):
    at_s: float
    result: tuple[str, str]
    text: str


class _WhatIf(Replay):
    def __init__(self, result: Result, policy: Policy) -> None:
        super().__init__(result)
        self._policy = policy
        self._sent = [Drive(ZERO), Drive(ZERO)]
        self._stretch: _Stretch | None = None
        self._ended: tuple[dict[str, _Ending], dict[str, _Ending]] = ({}, {})
        self._hashes: dict[str, str] = {}
        self._unanswered: set[str] = set()
        self._running: set[tuple[int, str]] = set()
        self._lacks: dict[str, str] = {}
        self._reload = False

    def _open(self, opening: Opening) -> None:
        if self.engine:
            return
        old = Policy.from_json(opening.policy)
        self._caveats(old)
        self._reload = bool(opening.steps) and _names(old) != _names(self._policy)
        policy = old if self._reload else self._policy.model_copy()
        self.engine = Engine(policy, opening.state if opening.steps else None)
        self._pose_as(old.digest)
        motion = self.engine.state.motion
        self._sent = [Drive(motion.sent), Drive(motion.sent)]
        if self._reload:
            self.result.note(
                f"part {opening.part} starts as after a reload, which drops commands and permits"
            )

    def _pose_as(self, digest: str) -> None:
        """Questions name the policy, so only under the recorded digest can a recorded answer fit one."""
        assert self.engine
        vars(self.engine.policy)["digest"] = digest

    def _caveats(self, old: Policy) -> None:
        new, note = self._policy, self.result.note
        note(_OPEN_LOOP)
        before = _inputs(old)
        if unread := [name for name in _inputs(new) if name not in before]:
            note(f"the recording holds no data for: {', '.join(unread)}")
        if reread := [name for name, how in _inputs(new).items() if before.get(name, how) != how]:
            note(f"recorded as the old policy read them (topic, field, mount, masks): {', '.join(reread)}")
        if (new.review.s1, new.review.s2) != (old.review.s1, old.review.s2):
            note("reviewers' answers are the recorded ones, given under the old models and thresholds")

    def _decide(self, engine: Engine, step: Step) -> list[Effect]:
        event, recorded = step.event, step.effects
        if self._reload:
            self._reload, digest = False, engine.policy.digest
            engine.step(structs.replace(event, input=events.PolicyLoaded(self._policy.to_json())))
            self._pose_as(digest)
        waiting = [(p, p.phase, len(p.trail)) for p in engine.state.actions.proposals.values()]
        effects = engine.step(structs.replace(event, input=self._translated(engine, event.input)))
        for proposal, phase, stages in waiting:
            if phase in _AWAITED and len(proposal.trail) > stages:
                awaited, answers = _AWAITED[phase]
                if not isinstance(event.input, answers):
                    self._lacks.setdefault(proposal.id, awaited)
        if isinstance(event.input, events.PolicyLoaded):
            old = Policy.from_json(event.input.json)
            self._pose_as(old.digest)
            self._caveats(old)
        for effect in recorded:
            if isinstance(effect, AskS2 | AskOperator):
                self._hashes[effect.ticket] = effect.question.hash()
        for effect in effects:
            if isinstance(effect, AskS1):
                self._unanswered.update(part.key() for part in effect.parts)
        if isinstance(event.input, events.PlanFound):
            self.result.note("plans are the recorded ones: no search is run again")
        self._compare_velocities(event, recorded, effects)
        self._compare_endings(recorded, effects)
        return recorded

    def _translated(self, engine: Engine, item: events.Input) -> events.Input:
        """An answer counts only for the very question that it was given to."""
        if isinstance(item, events.PolicyLoaded):
            return events.PolicyLoaded(self._policy.to_json())
        if isinstance(item, events.S1Answered):
            self._unanswered.difference_update(item.keys)
        elif isinstance(item, events.S2Answered | events.OperatorAnswered) and item.ticket in self._hashes:
            proposal = engine.state.actions.proposals.get(item.ticket.rpartition(".")[0])
            attempt = proposal.attempt if proposal else None
            fits = attempt and attempt.hash == self._hashes[item.ticket]
            return structs.replace(item, ticket=attempt.id if attempt and fits else "")
        return item

    def _compare_velocities(self, event: Event, *sides: list[Effect]) -> None:
        drives = [
            (side, each) for side, effects in enumerate(sides) for each in effects if type(each) is Drive
        ]
        for side, drive in drives:
            self._sent[side] = drive
        old, new = self._sent
        if not drives or compare(old.velocity, new.velocity)[0] is not Likeness.CHANGED:
            return
        self.result.mismatches += 1
        if self._stretch and self.at_s - self._stretch.end_s > _MERGE_S:
            self._end_stretch()
        stretch = self._stretch = self._stretch or _Stretch(self.at_s, self.at_s)
        stretch.end_s, stretch.count = self.at_s, stretch.count + 1
        width = sum(abs(a - b) for a, b in zip(old.velocity, new.velocity, strict=True))
        if stretch.widest is None or width > stretch.widest[0]:
            stretch.widest = (width, event.seq, old, new)

    def _end_stretch(self) -> None:
        stretch, self._stretch = self._stretch, None
        if stretch and stretch.widest:
            _, seq, *drives = stretch.widest
            old, new = (f"{velocity_text(d.velocity)} ({cause_names(d.reasons) or 'passed'})" for d in drives)
            text = f"{stretch.count} velocities over {stretch.end_s - stretch.start_s:.2f} s; at most, "
            self._differ(f"v{seq}", f"{text}{old} would be {new}", stretch.start_s)

    def _compare_endings(self, *sides: list[Effect]) -> None:
        """A proposal is compared by its verdict and choice: at its dispatch, or else at its end."""
        for side, effects in enumerate(sides):
            for each in effects:
                if isinstance(each, Decision) and self._is_verdict(side, each):
                    result = (each.verdict.value, each.selected)
                    text = f"{each.verdict} {each.selected or f'({cause_names(each.reasons)})'}"
                    self._ended[side][each.id] = _Ending(self.at_s, result, text)
                    if each.id in self._ended[1 - side]:
                        self._settle(each.id)

    def _is_verdict(self, side: int, decision: Decision) -> bool:
        if not decision.command:
            return decision.final
        key = (side, decision.id)
        if decision.phase is not Phase.RUNNING:
            self._running.discard(key)
        elif key not in self._running:
            self._running.add(key)
            return True
        return False

    def _settle(self, name: str) -> None:
        old, new = (side.pop(name, None) for side in self._ended)
        self._hashes = {ticket: h for ticket, h in self._hashes.items() if ticket.rpartition(".")[0] != name}
        lacks = self._lacks.pop(name, "")
        waiting = self.engine.state.actions.proposals.get(name) if self.engine else None
        if waiting and waiting.phase in _AWAITED:
            lacks = lacks or _AWAITED[waiting.phase][0]
        if not (old or new) or (
            old and new and (old.text == new.text if lacks else old.result == new.result)
        ):
            return
        self.result.mismatches += 1
        self.result.undetermined += bool(lacks)
        becomes = "is undetermined" if lacks else f"would be {new.text}" if new else "would not be proposed"
        at_s = min(each.at_s for each in (old, new) if each)
        self._differ(name, f"{old.text if old else 'no verdict'} {becomes}", at_s, lacks)

    def _stop(self) -> None:
        self._end_stretch()
        for name in [*self._ended[0], *self._ended[1]]:
            self._settle(name)
        if self._unanswered:
            count = len(self._unanswered)
            self.result.note(f"S1 would be asked {count} things that the recording has no answer to")
        self._unanswered = set()
        super()._stop()


def _inputs(policy: Policy) -> dict[str, object]:
    """Each input, with those of its settings that act before the journal."""
    engine_side = {"timeout_s", "bands", "scale", "lifetime_s", "direction_rad"}
    sections: list[Mapping[str, Section]] = [policy.facts, policy.stops, policy.observers]
    sections += [policy.base.sources, policy.base.locks] if policy.base else []
    inputs: dict[str, object] = {
        name: each.model_dump(exclude=engine_side) for section in sections for name, each in section.items()
    }
    layers = policy.base.layers if policy.base else {}
    return inputs | {name: layer.topic for name, layer in layers.items() if layer.topic}


def _names(policy: Policy) -> list[set[str]]:
    """All that a saved state can refer to."""
    base = policy.base
    lane = [set(base.layers), set(base.reflexes)] if base else []
    return [set(_inputs(policy)), set(policy.skills), set(policy.proposers), set(policy.modes), *lane]


def replay_under(path: Path, policy: Policy) -> Result:
    result = Result()
    for run in find_runs(path):
        for _ in _WhatIf(result, policy).steps(read_run(run)):
            pass
    result.differences.sort(key=lambda difference: (difference.run, difference.at_s))
    result.verified = False  # the recorded decisions themselves were not checked
    return result
