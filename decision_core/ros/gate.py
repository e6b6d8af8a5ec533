"""A configured gate: the runtime, joined to its subscriptions, controllers, servers and reports."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from rclpy.node import Node

from decision_core import events
from decision_core.decisions import Decision, PlanReport
from decision_core.effects import Cancel, Drive, Reply
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput
from decision_core.ros import codec, wiring
from decision_core.ros.controllers import Controllers
from decision_core.ros.inputs import Inputs
from decision_core.ros.markers import Markers
from decision_core.ros.operator import OperatorServices
from decision_core.ros.proposals import Proposals
from decision_core.ros.proxy import Proxies
from decision_core.ros.reports import Reports
from decision_core.runtime.log import Log
from decision_core.runtime.runtime import Announcement, Runtime, Settings
from decision_core.storage.policy_file import load_policy

_STATUS_S = 0.1
_DIAGNOSTICS_S = 1.0


class Gate:
    """The runtime's `Outside`. Its owner calls `run_due` between callbacks."""

    def __init__(self, node: Node, file: Path, settings: Settings, log: Log) -> None:
        self._node, self._file, self._log, self._executor = node, file, log, node.executor
        self._clock = node.get_clock() if settings.sim_time else None
        self._closed = self._faulted = False
        policy = self._read_policy(None)
        with ExitStack() as parts:
            self.controllers = Controllers(node, settings.shadow, self.ros_s, self._take)
            self.command = self.controllers.command
            self.inputs = Inputs(node, policy, self.ros_s, self._take)
            self._proposals = Proposals(node, self._take, self.announce)
            self._proxies = Proxies(node, settings.shadow, self.ros_s, self._take, self.controllers.listeners)
            self._reports = Reports(node, log)
            for part in (self.controllers, self.inputs, self._proposals, self._proxies, self._reports):
                parts.callback(part.destroy)
            self._markers = Markers(node)
            parts.callback(self._markers.destroy)
            self.runtime = Runtime(policy, settings, self)
            parts.callback(self.runtime.close)
            for adopt in self._prepare(policy):
                adopt()
            parts.callback(OperatorServices(node, self.runtime, self.reload).destroy)
            self._parts = parts.pop_all()
        self._due_s = dict.fromkeys((self._tick, self._report, self._diagnose, self._draw), time.monotonic())
        self.runtime.start()

    @property
    def policy(self) -> Policy:
        return self.runtime.engine.policy

    def _read_policy(self, running: Policy | None) -> Policy:
        policy = load_policy(self._file)
        try:
            wiring.check_policy(self._node, policy, running)
        except BadInput as error:
            raise BadInput(f"{self._file}: {error}") from None
        return policy

    def _prepare(self, policy: Policy) -> list[Callable[[], None]]:
        try:
            parts = (self.controllers, self.inputs, self._proposals, self._proxies)
            return [part.prepare(policy) for part in parts]
        except Exception as error:  # rclpy has no common base for its refusals
            raise BadInput(f"{self._file}: ROS refuses it: {' '.join(str(error).split())}") from None

    def reload(self) -> Reply:
        """All that can fail comes first. The withdrawals then go to the old policy's controllers."""
        if self.runtime.engine.state.motion.sent != events.ZERO:
            self.command(Drive(events.ZERO))  # no scan and no stop is taken while the file is read
        try:
            policy = self._read_policy(self.policy)
            steps = self._prepare(policy)
        except (BadInput, OSError) as error:
            self.inputs.prune()
            self._log.say("error", f"reload refused: {error}")
            return Reply("", False, f"{error}; the old policy stays in force")
        diff = self.runtime.reload(policy)
        for adopt in steps:
            adopt()
        return Reply("", True, f"policy {policy.digest[:12]} is in force\n{diff or 'nothing has changed'}")

    def _take(self, item: events.Input) -> None:
        if not self._closed:
            self.runtime.take(item)

    def ros_s(self) -> float:
        return float(self._clock.now().nanoseconds * 1e-9) if self._clock else time.time()

    def announce(self, effect: Announcement) -> None:
        if isinstance(effect, Decision):
            message = codec.decision_message(effect, self.ros_s())
            self._proposals.tell(effect, message)
            self._proxies.tell(effect)
            self._reports.decision(effect, message)
        elif isinstance(effect, PlanReport):
            message = codec.plan_message(effect, self.ros_s())
            self._proposals.tell(effect, message)
            self._reports.plan(effect, message)
        else:
            self._reports.announce(effect, self.ros_s())

    def complain(self, error: Exception) -> None:
        self._faulted = True
        self._log.fault(error)

    def wake(self) -> None:
        if not self._closed:
            self._executor.create_task(self._poll)

    def _poll(self) -> None:
        if not self._closed:
            self.runtime.poll()

    def run_due(self) -> float:
        """Does the periodic work, on the steady clock, and returns the seconds until there is more."""
        if self.runtime.crash:
            return _STATUS_S  # the heartbeat stops with the engine
        now_s = time.monotonic()
        for job, due_s in self._due_s.items():
            if now_s >= due_s:
                self._due_s[job] = now_s + _STATUS_S  # a job that fails must not spin the loop
                period_s = job()
                self._due_s[job] = due_s + period_s if now_s < due_s + period_s else now_s + period_s
                return 0.0  # a message that came meanwhile goes ahead of the next job
        return min(self._due_s.values()) - now_s

    def _tick(self) -> float:
        self.runtime.tick()
        if self._faulted:  # the fault may have cost the engine its news of a goal
            self._faulted = False
            self.controllers.cancel_goals()
        if cause := self.runtime.engine.state.world.latch.cause:
            self._proxies.interrupt(cause)
        return 1 / self.policy.tick_hz

    def _report(self) -> float:
        self.inputs.note_awake()
        self.controllers.watch()
        self._reports.status(self.runtime.engine.status(), self.runtime.run, self.ros_s())
        return _STATUS_S

    def _draw(self) -> float:
        return self._markers.draw(self.runtime.engine)

    def rivals(self) -> list[str]:
        return wiring.rivals(self._node, self.controllers.output) if self.controllers.output else []

    def _diagnose(self) -> float:
        node, output, base = self._node, self.controllers.output, self.policy.base
        self._proposals.prune()
        self._proxies.prune()
        faults = self.rivals()
        for subscription, handles in self.inputs.handles.items():
            faults += wiring.input_faults(node, subscription.type, handles[0].topic_name)
        absent = [target.name for target in self.controllers.skills.values() if not target.is_there()]
        if output and base:
            faults += wiring.output_faults(node, f"geometry_msgs/msg/{base.output.type}", output.topic_name)
            absent += [] if output.get_subscription_count() else [output.topic_name]
        warnings = [f"nothing serves {name}" for name in dict.fromkeys(absent)]
        warnings += wiring.other_clients(node, self.policy) if self.controllers.skills else ()
        self._reports.diagnostics(
            self.runtime.engine.status(), faults, warnings, self.runtime.workers, self.ros_s()
        )
        return _DIAGNOSTICS_S

    def deactivate(self) -> None:
        was_active = self.runtime.engine.state.world.active
        self._take(events.Deactivated())
        if was_active or self.controllers.goals:
            self.controllers.halt()
        if not self.runtime.crash:
            self._report()

    def abort(self, crash: Exception) -> None:
        """The gate cannot go on, so the stop is made without the engine."""
        self.runtime.crash = crash
        with ExitStack() as steps:  # from the last to the first, and each even if another fails
            steps.callback(self._reports.crash, crash, self.ros_s())
            steps.callback(self.complain, crash)
            for proposal in self.runtime.engine.state.actions.proposals.values():
                if (run := proposal.run) and run.cancel is not None:
                    steps.callback(self.command, Cancel(run.command, run.skill, run.cancel))
            self.controllers.halt()

    def close(self) -> None:
        self._closed = True
        self._parts.close()
