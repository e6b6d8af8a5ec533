"""Audits one recording, through the node's own converter and engine."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from decision_core.audit.bags.advice import Hint
from decision_core.audit.bags.bag import Bag
from decision_core.audit.bags.clocks import RosClock, Unbuncher, choose_clock
from decision_core.audit.bags.decoding import Decoders
from decision_core.audit.bags.files import Topic
from decision_core.audit.bags.session import Session
from decision_core.audit.bags.survey import Survey
from decision_core.audit.bags.tally import Cause
from decision_core.audit.bags.topics import Wiring
from decision_core.audit.bags.words import hint_text
from decision_core.audit.story import Story
from decision_core.engine import Engine
from decision_core.events import Input
from decision_core.messages.converter import Converter
from decision_core.messages.subscriptions import Role, Subscription
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput
from decision_core.storage.journal.writer import JournalledEngine
from decision_core.storage.policy_data import with_settings

Progress: TypeAlias = Callable[[int, int], None]
"""Takes the messages that have been read, and their total."""
_Route: TypeAlias = tuple[Subscription, Callable[[bytes], Any] | None]
_PROGRESS_EVERY = 2_000
_LANE_ROLES = frozenset({Role.COMMAND, Role.ODOMETRY})


class Options(Struct, frozen=True):
    """`types` are folders of message definitions. `restamp` dates every message by its receipt."""

    types: tuple[Path, ...] = ()
    journal: Path | None = None
    story: bool = False
    restamp: bool = False


class Audit(Struct):
    """`reasons` counts the commands that each cause changed. Unless `complete`, some of the bag was lost."""

    bag: str
    commands: int
    passed: int
    limited: int
    stopped: int
    seconds_stopped: float
    reasons: dict[str, int]
    causes: dict[str, Cause]
    seconds: float
    complete: bool
    topics: dict[str, str]
    frame: str
    clock: str
    notes: list[str]
    hints: list[Hint]
    journal: str | None = None
    story: Story | None = None


def audit_bag(
    path: Path, policy: Policy, options: Options | None = None, progress: Progress | None = None
) -> Audit:
    with ExitStack() as stack:
        return _Auditor(Bag(path, stack), policy, options or Options(), stack).run(progress)


class _Auditor:
    def __init__(self, bag: Bag, policy: Policy, options: Options, stack: ExitStack) -> None:
        self._bag, self._options = bag, options
        self._wiring = wiring = Wiring(bag, policy)
        self._decoders, self._notes = Decoders(bag, options.types), wiring.notes
        survey = Survey(bag, wiring, self._decoders)
        frame, moving = survey.base_frame(policy)
        if frame != policy.frame:
            self._notes.append(f"No transform leads to `{policy.frame}`, so `{frame}` is the robot's frame.")
            policy = with_settings(policy, {"frame": frame})
        if not (moving or policy.zones):
            wiring.drop(Role.TF)
        self._policy, self._converter = policy, Converter(policy)
        # A live gate already has the transforms, however late the recorder found them.
        for link in survey.moving:
            self._converter.frames.add(link, static=False)
        for link in survey.static:
            self._converter.frames.add(link, static=True)
        self._routes: dict[Topic, list[_Route]] = {}
        for each, topic in wiring.feeds:
            decode = None if each.raw and topic.encoding == "cdr" else self._decoders.of(topic)
            self._routes.setdefault(topic, []).append((each, decode))
        self._clock: RosClock = choose_clock(survey, policy)
        if self._clock.topic:
            self._routes.setdefault(self._clock.topic, [])
        engine = Engine(policy)
        self._journal = (
            stack.enter_context(JournalledEngine(engine, options.journal)) if options.journal else None
        )
        self._story = Story(str(bag.path)) if options.story else None
        self._session = Session(engine, self._clock, self._journal, self._story, stack)

    def run(self, progress: Progress | None) -> Audit:
        session, clock, routes, unbuncher = self._session, self._clock, self._routes, Unbuncher()
        total, followed = sum(self._bag.counts[topic] for topic in routes), clock.topic
        for done, (topic, time_ns, data) in enumerate(unbuncher.spread(self._bag.messages(routes))):
            received_s = time_ns / 1e9
            if not done:
                session.start(received_s)
            elif received_s > session.due_s:
                session.tick_until(received_s)
            if topic == followed:
                clock.hear(received_s, data)
            session.move(received_s)
            for subscription, decode in routes[topic]:
                if decode:
                    inputs = self._converter.convert(subscription, decode(data), session.ros_s)
                else:
                    inputs = self._converter.convert_raw(subscription, data, session.ros_s)
                for item in inputs:
                    session.take(self._restamped(item) if self._options.restamp else item)
                if subscription.role in _LANE_ROLES:
                    session.looked(received_s)
                elif subscription.role is Role.SCAN and session.advisor.wants_scan(subscription.name):
                    session.advisor.scan(subscription.name, self._decoders.of(topic)(data))
            if progress and not done % _PROGRESS_EVERY:
                progress(done, total)
        if unbuncher.stalls:
            self._notes.append(
                f"The recorder stalled {unbuncher.stalls} times; those messages are dated by stamp."
            )
        return self._result()

    def _restamped(self, item: Any) -> Input:
        restamped: Input = replace(item, stamp_s=self._session.ros_s) if hasattr(item, "stamp_s") else item
        return restamped

    def _result(self) -> Audit:
        bag, session, tally, story = self._bag, self._session, self._session.tally, self._story
        gaps = [f"{name} is not read in full: {cause}" for name, cause in bag.gaps.items()]
        if not tally.verdicts:
            raise BadInput(f"{bag.path}: nothing to audit: {'; '.join(gaps) or 'no command could be read'}")
        tally.close(session.steady_s)
        if not tally.wanted_motion:
            self._notes.append("Every command is zero, which always passes: this says nothing of the policy.")
        causes = {
            name: replace(
                cause, first_s=round(cause.first_s, 3), seconds_stopped=round(cause.seconds_stopped, 3)
            )
            for name, cause in sorted(
                tally.causes.items(), key=lambda each: -each[1].stopped - each[1].limited
            )
        }
        notes, hints = gaps + self._notes, session.advisor.hints(causes, self._wiring)
        if story:
            story.close()
            story.notes += [*notes, *map(hint_text, hints)]
        return Audit(
            bag=str(bag.path),
            commands=tally.verdicts.total(),
            passed=tally.verdicts["passed"],
            limited=tally.verdicts["limited"],
            stopped=tally.verdicts["stopped"],
            seconds_stopped=round(tally.seconds_stopped, 3),
            reasons={name: cause.limited + cause.stopped for name, cause in causes.items()},
            causes=causes,
            seconds=round(session.steady_s, 3),
            complete=not gaps,
            topics={each.name: topic.name for each, topic in self._wiring.feeds},
            frame=self._policy.frame,
            clock=self._clock.description,
            notes=notes,
            hints=hints,
            journal=str(self._journal.folder) if self._journal else None,
            story=story,
        )
