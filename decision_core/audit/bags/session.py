"""Steps the engine as the node would, with ticks and S1's answers, and shows each step to its observers."""

from contextlib import ExitStack
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from decision_core import events
from decision_core.audit.bags.advice import Advisor
from decision_core.audit.bags.clocks import RosClock
from decision_core.audit.bags.tally import Tally
from decision_core.audit.story import Story
from decision_core.effects import AskS1, Commit, Drive
from decision_core.engine import Engine
from decision_core.events import ZERO, Event, Input
from decision_core.storage.journal.writer import JournalledEngine

if TYPE_CHECKING:
    from decision_core.reviewers.service import ReviewService

_TICK = events.Tick()
_LONGEST_TICKING_S = 60.0
"""Every timeout has long passed by then, and a bag's times can leap by decades."""


class Session:
    def __init__(
        self,
        engine: Engine,
        clock: RosClock,
        journal: JournalledEngine | None,
        story: Story | None,
        stack: ExitStack,
    ) -> None:
        policy = engine.policy
        assert policy.base
        self.tally, self.advisor = Tally(), Advisor(engine)
        self._engine, self._clock, self._story, self._stack = engine, clock, story, stack
        self._step = journal.step if journal else engine.step
        self._tick_s = 1 / policy.tick_hz
        ramps = policy.base.max_accel_mps2 or policy.base.max_turn_accel_radps2
        self._paced = bool(ramps or policy.base.reflexes or policy.reads_hazards)
        self._reviewers: ReviewService | None = None
        self._answers: SimpleQueue[Any] = SimpleQueue()
        self._seq, self._origin_s, self.due_s = 0, 0.0, 0.0
        self.ros_s = self.steady_s = 0.0

    def start(self, received_s: float) -> None:
        self._origin_s, self.due_s = received_s, received_s + self._tick_s
        self.move(received_s)
        # Stamped commands that were on their way as the recording began do not predate a running gate.
        self.ros_s -= self._engine.policy.clock.jump_s * 0.9
        self.take(events.Started("audit", sim_time=self._clock.simulated))
        self.take(events.Activated())

    def move(self, received_s: float) -> None:
        self.ros_s, self.steady_s = self._clock.at(received_s), received_s - self._origin_s

    def tick_until(self, received_s: float) -> None:
        """Unless the policy counts on ticks, they only fill the silences in which a layer is live."""
        state, last_s = self._engine.state.motion, min(received_s, self.due_s + _LONGEST_TICKING_S)
        while self.due_s < last_s and (self._paced or state.layer):
            self.move(self.due_s)
            self.take(_TICK)
            self.due_s += self._tick_s
        self.due_s = max(self.due_s, received_s)

    def looked(self, received_s: float) -> None:
        """A command or a reading has just made the lane check every timeout, as a tick would."""
        if not self._paced:
            self.due_s = received_s + self._tick_s

    def take(self, item: Input) -> None:
        self._seq += 1
        event = Event(self._seq, self.ros_s, self.steady_s, item)
        effects = self._step(event)
        if self._story:
            self._story.add(event, effects, self._engine)
        drive = None
        for effect in effects:
            if type(effect) is Drive:
                drive = effect
                self.tally.drive(drive, self.steady_s)
                if drive.reasons and drive.layer:
                    self.advisor.drive(drive)
        if type(item) is events.Command:
            self._count(item, drive)
        if len(effects) > (drive is not None):
            for effect in effects:
                if type(effect) is Commit:
                    self.take(events.Committed(effect.ticket))
                elif type(effect) is AskS1:
                    self.take(self._ask(effect))

    def _count(self, command: events.Command, drive: Drive | None) -> None:
        if drive is None or drive.layer != command.layer:
            assert self._engine.motion
            drive = Drive(
                ZERO, command.layer, command.velocity, tuple(self._engine.motion.why_masked(command.layer))
            )
        self.tally.command(drive, self.steady_s)
        self.advisor.command(command, self.ros_s)

    def _ask(self, ask: AskS1) -> Input:
        """The recording's time stands still while S1 thinks."""
        if self._reviewers is None:
            from decision_core.reviewers.service import ReviewService

            self._reviewers = ReviewService.for_policy(self._engine.policy, self._answers.put)
            self._stack.callback(self._reviewers.close)
            self._reviewers.ready()
        self._reviewers.submit(ask)
        answer: Input = self._answers.get()
        return answer
