"""Numbers and stamps inputs, steps the engine, and hands each effect to whoever carries it out."""

import os
import secrets
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from difflib import unified_diff
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from msgspec import Struct

from decision_core import effects, events
from decision_core.decisions import Decision, PlanReport
from decision_core.engine import Engine
from decision_core.policy.root import Policy
from decision_core.runtime.child import GRACE_S
from decision_core.runtime.commits import Commits
from decision_core.runtime.recording import Recording
from decision_core.runtime.thinkers import Planner, Reviewers
from decision_core.runtime.worker import Host, Worker
from decision_core.storage.ledger import Ledger, lock_folder

ControllerEffect: TypeAlias = effects.Drive | effects.Dispatch | effects.Cancel | effects.Reconcile
Announcement: TypeAlias = (
    Decision | PlanReport | effects.RequestEvidence | effects.AskOperator | effects.Notice
)


class Outside(Protocol):
    """What the runtime needs of the program around it."""

    def ros_s(self) -> float: ...

    def command(self, effect: ControllerEffect) -> None: ...

    def announce(self, effect: Announcement) -> None: ...

    def complain(self, error: Exception) -> None:
        """Reports a fault of the gate's own code."""

    def wake(self) -> None:
        """From any thread: call `Runtime.poll` soon."""


class Link(Protocol):
    """The gate's end of a worker."""

    @property
    def worker(self) -> Worker | None: ...

    def poll(self) -> None: ...

    def close(self) -> None: ...


class Settings(Struct, frozen=True):
    state: Path
    journal: Path
    shadow: bool = False
    sim_time: bool = False


class Runtime:
    """Not thread-safe. Once `crash` is set it takes nothing more, and its owner must halt and exit."""

    def __init__(self, policy: Policy, settings: Settings, outside: Outside) -> None:
        self.settings, self._outside = settings, outside
        self.engine = Engine(policy)
        self.run = secrets.token_hex(4)
        self.crash: Exception | None = None
        self._seq = 0
        self._queue: deque[events.Input] = deque()
        self._stepping = False
        self._reply: effects.Reply | None = None
        # The workers inherit the lock, and those of a killed gate hold it until they have finished.
        self._lock = lock_folder(settings.state, wait_s=GRACE_S + 1)
        try:
            with closing(Ledger(settings.state)) as ledger:
                rows, latched = ledger.rows(), ledger.begin_run()
        except BaseException:
            os.close(self._lock)
            raise
        self._started = events.Started(self.run, latched, settings.shadow, settings.sim_time, rows)
        host = Host(outside.wake, (self._lock,))
        self._commits = Commits(host, settings.state, self.take)
        self._recording = Recording(host, settings.journal, self.engine, self.take)
        self._reviewers, self._planner = Reviewers(host, policy, self.take), Planner(host, policy, self.take)
        self._links: dict[str, Link] = {
            "ledger": self._commits,
            "journal": self._recording,
            "reviewers": self._reviewers,
            "planner": self._planner,
        }
        self._carriers: dict[type, Callable[[Any], None]] = {
            effects.Dispatch: outside.command,
            effects.Cancel: outside.command,
            effects.Reconcile: outside.command,
            effects.AskS1: self._reviewers.ask,
            effects.AskS2: self._reviewers.ask,
            effects.AskSteps: self._reviewers.ask,
            effects.AskPlan: self._planner.ask,
            effects.Commit: self._commits.commit,
            effects.Reply: self._keep_reply,
        }

    def start(self) -> None:
        self.take(self._started)

    @property
    def workers(self) -> dict[str, Worker]:
        return {name: link.worker for name, link in self._links.items() if link.worker}

    def take(self, item: events.Input) -> None:
        """An input that arises while effects are being carried out waits until they all have been."""
        self._queue.append(item)
        if self._stepping:
            return
        self._stepping = True
        try:
            while self._queue and not self.crash:
                self._step(self._queue.popleft())
        finally:
            self._stepping = False
            self._queue.clear()

    def _step(self, item: events.Input) -> None:
        event = events.Event(self._seq, self._outside.ros_s(), time.monotonic(), item)
        self._seq += 1
        try:
            produced = self.engine.step(event)
        except Exception as error:
            # Half a step may have been made, so nothing that this engine says can be trusted again.
            error.add_note(f"on event {event.seq}: {item!r:.500}")
            self.crash = error
            return
        for effect in produced:
            if type(effect) is effects.Drive:
                self._guarded(self._outside.command, effect)
        self._guarded(self._recording.record, event, produced)
        for effect in produced:
            if type(effect) is not effects.Drive:
                self._guarded(self._carriers.get(type(effect), self._outside.announce), effect)

    def _guarded(self, call: Callable[..., None], *arguments: object) -> None:
        """One effect's failure must not lose the others: a cancellation may be among them."""
        try:
            call(*arguments)
        except Exception as error:
            self.fault(error)

    def fault(self, error: Exception) -> None:
        """The gate's own code failed outside the engine: it reports that, and latches the stop."""
        if self.engine.state.world.latch.cause is None:
            self.take(events.StopRequested("fault", f"{type(error).__name__}: {error}"[:300]))
        self._outside.complain(error)

    def _keep_reply(self, reply: effects.Reply) -> None:
        self._reply = reply

    def call(self, item: events.Input) -> effects.Reply:
        """Takes an operator's input, and returns the engine's answer to it."""
        self._reply = None
        self.take(item)
        return self._reply or effects.Reply("", False, "the gate has failed, and is exiting")

    def reload(self, policy: Policy) -> str:
        """Puts a policy in force, and returns how it differs from the last."""
        old, new = (each.model_dump_json(indent=2).splitlines() for each in (self.engine.policy, policy))
        diff = "\n".join(unified_diff(old, new, "before", "after", lineterm=""))
        self._reviewers.follow(policy)
        self._planner.follow(policy)
        self.take(events.PolicyLoaded(policy.to_json(), diff))
        self._recording.follow()
        return diff

    def tick(self) -> None:
        self.take(events.Tick())
        self.poll()

    def poll(self) -> None:
        """Takes an answer of each worker, and restarts those that have died."""
        for link in self._links.values():
            self._guarded(link.poll)

    def close(self) -> None:
        """Waits for the workers. Only a run that gets through this lets the next start unlatched."""
        with ExitStack() as stack:
            stack.callback(os.close, self._lock)
            for link in self._links.values():
                link.close()
            ledger = stack.enter_context(closing(Ledger(self.settings.state)))
            ledger.commit(self._commits.unsaved)
            if not self._seq:
                ledger.end_run(self._started.latched)
            elif not self.crash:
                cause = self.engine.state.world.latch.cause
                ledger.end_run(f"the gate exited with its stop latched by {cause.subject}" if cause else "")
