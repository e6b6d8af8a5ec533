"""Decides a journal's events again, with no ROS and no model, and compares the effects."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import DecodeError, Struct, msgpack
from pydantic import ValidationError

from decision_core.audit.replay_compare import Likeness, compare
from decision_core.decisions import Decision
from decision_core.effects import Drive, Effect
from decision_core.engine import Engine, EngineState
from decision_core.events import Event
from decision_core.policy.root import Policy
from decision_core.storage.journal.reader import Item, Problem, Step, decode_effects, find_runs, read_run
from decision_core.storage.journal.records import Opening

LISTED = 1_000
_encode = msgpack.Encoder().encode


class Difference(Struct, frozen=True, omit_defaults=True):
    """`id` is what `explain` takes. With `lacks`, the recording cannot tell how it would have ended."""

    run: str
    id: str
    at_s: float
    text: str
    lacks: str = ""


class Result(Struct):
    """`decisions` are `velocities` sent plus `proposals` answered. Only the first differences are listed."""

    decisions: int = 0
    mismatches: int = 0
    complete: bool = True
    verified: bool = False
    drifted: int = 0
    undetermined: int = 0
    events: int = 0
    velocities: int = 0
    proposals: int = 0
    parts: int = 0
    seconds: float = 0.0
    platform: dict[str, str] = {}
    versions: dict[str, str] = {}
    problems: list[str] = []
    notes: list[str] = []
    differences: list[Difference] = []
    unlisted: int = 0

    def note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < LISTED:
            self.notes.append(text)

    def add(self, difference: Difference) -> None:
        if len(self.differences) < LISTED:
            self.differences.append(difference)
        else:
            self.unlisted += 1


class Replay:
    """Of one run. While `steps` yields, `engine` has just taken that event, or is None if it could not."""

    def __init__(self, result: Result | None = None) -> None:
        self.result = Result() if result is None else result
        self.engine: Engine | None = None
        self.opening: Opening | None = None
        self.origin_s = 0.0
        self.at_s = 0.0

    def steps(self, items: Iterable[Item]) -> Iterator[tuple[Event, list[Effect]]]:
        """Yields what was recorded, whatever the engine decides now."""
        result, last_s = self.result, None
        for item in items:
            if isinstance(item, Step):
                event = item.event
                self.at_s = event.steady_s - self.origin_s
                result.events += 1
                result.seconds += 0.0 if last_s is None else event.steady_s - last_s
                last_s, effects = event.steady_s, self._take(item)
                for effect in effects:
                    if type(effect) is Drive:
                        result.velocities += 1
                    elif type(effect) is Decision and effect.final:
                        result.proposals += 1
                yield event, effects
            elif isinstance(item, Problem):
                self._break(str(item))
                last_s = None
            else:
                self._begin(item)
        self._stop()
        result.decisions = result.velocities + result.proposals
        result.verified = result.complete and not result.mismatches

    def _begin(self, opening: Opening) -> None:
        result = self.result
        if self.opening is None and opening.part:
            result.note(
                f"{opening.run} is read from part {opening.part}, after its first {opening.steps} events"
            )
        self.opening, result.platform, result.versions = opening, opening.platform, opening.versions
        self.origin_s = opening.origin_s or 0.0
        result.parts += 1
        try:
            self._open(opening)
        except (ValidationError, DecodeError) as error:
            cause = " ".join(str(error).split())[:300]
            self._break(f"{opening.run}: this release cannot start from part {opening.part}: {cause}")

    def _break(self, problem: str) -> None:
        self._stop()
        self.result.complete = False
        self.result.problems.append(problem)

    def _stop(self) -> None:
        self.engine = None

    def _open(self, opening: Opening) -> None:
        if self.engine:
            name = f"part {opening.part}"
            if (saved := self.engine.save()) != opening.state:
                states = [msgpack.decode(each, type=EngineState) for each in (opening.state, saved)]
                self._compare(name, "state", *states)
        self.engine = Engine(Policy.from_json(opening.policy), opening.state)

    def _take(self, step: Step) -> list[Effect]:
        if self.engine is None:
            return self._recorded(step)
        try:
            return self._decide(self.engine, step)
        except (
            Exception
        ) as error:  # whatever the engine raises, the rest of the journal is still worth reading
            self.result.mismatches += 1
            self._differ(f"v{step.event.seq}", f"the engine failed: {error!r:.300}")
            self._stop()
            return self._recorded(step)

    def _recorded(self, step: Step) -> list[Effect]:
        try:
            return step.effects
        except DecodeError as error:
            if self.result.complete:
                self._break(f"the effects of event {step.event.seq} cannot be read: {error}")
            return []

    def _decide(self, engine: Engine, step: Step) -> list[Effect]:
        effects = engine.step(step.event)
        if (encoded := _encode(effects)) == bytes(step.encoded):
            return effects
        recorded = step.effects
        decided = next((each.id for each in (*recorded, *effects) if isinstance(each, Decision)), None)
        self._compare(decided or f"v{step.event.seq}", "effects", recorded, decode_effects(encoded))
        return recorded

    def _compare(self, name: str, what: str, old: object, new: object) -> None:
        likeness, where = compare(old, new)
        if likeness is Likeness.CHANGED:
            self.result.mismatches += 1
            self._differ(name, what + where)
        elif likeness is Likeness.DRIFTED:
            self.result.drifted += 1

    def _differ(self, name: str, text: str, at_s: float | None = None, lacks: str = "") -> None:
        at_s = round(self.at_s if at_s is None else at_s, 3)
        self.result.add(Difference(self.opening.run if self.opening else "", name, at_s, text, lacks))


def replay(path: Path) -> Result:
    result = Result()
    for run in find_runs(path):
        for _ in Replay(result).steps(read_run(run)):
            pass
    if path.is_file():
        result.note("this is one part on its own; give its folder to check the whole run")
    return result
