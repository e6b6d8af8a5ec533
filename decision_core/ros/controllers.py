"""The one exit: every command for a controller leaves through `Controllers.command`."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node

from decision_core.effects import Cancel, Dispatch, Drive, Reconcile
from decision_core.events import ZERO, ControllerReported, Input, Progress
from decision_core.messages.cdr import TwistWriter
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput
from decision_core.ros.interfaces import build, load_type
from decision_core.ros.targets import TARGETS, ActionTarget, Listener, Target, TopicTarget
from decision_core.runtime.runtime import ControllerEffect

_LINGER_S = 2.0
"""For how long a target that a reload has dropped stays, so that its last message gets out."""


class Controllers:
    """In shadow mode it creates nothing, and so can send nothing."""

    def __init__(
        self, node: Node, shadow: bool, ros_s: Callable[[], float], take: Callable[[Input], None]
    ) -> None:
        self._node, self._shadow, self._ros_s, self._take = node, shadow, ros_s, take
        self.listeners: dict[str, Listener] = {}
        """By `Dispatch.request`, for whoever wants a goal's own feedback and result."""
        self.skills: dict[str, Target] = {}
        self.output: Any = None
        self._writer: TwistWriter | None = None
        self._targets: dict[tuple[str, str], Target] = {}
        self._outputs: dict[str, Any] = {}
        self._adopted_s = 0.0

    def prepare(self, policy: Policy) -> Callable[[], None]:
        """Creates what a policy needs. Nothing goes there until the returned function is called."""
        if self._shadow:
            return lambda: None
        skills, output, writer = {}, None, None
        for name, skill in policy.skills.items():
            target = skill.target
            if target.type:
                key = getattr(target, target.kind), target.type
                if key not in self._targets:
                    self._targets[key] = TARGETS[target.kind](self._node, *key, self._report)
                skills[name] = self._targets[key]
        if policy.base:
            topic, type_name = policy.base.output.topic, f"geometry_msgs/msg/{policy.base.output.type}"
            if topic not in self._outputs:
                self._outputs[topic] = self._node.create_publisher(load_type(type_name), topic, 1)
            output, writer = self._outputs[topic], TwistWriter(type_name, policy.frame)

        def adopt() -> None:
            self.skills, self.output, self._writer, self._adopted_s = skills, output, writer, time.monotonic()

        return adopt

    def command(self, effect: ControllerEffect) -> None:
        if self._shadow:
            return
        if isinstance(effect, Drive):
            if self._writer:
                self.output.publish(self._writer.write(effect.velocity, self._ros_s()))
            return
        running = (each for each in self._targets.values() if effect.command in each.waiting)
        match effect, next(running, self.skills.get(effect.skill)):
            case Dispatch() as dispatch, Target() as target:
                try:
                    message = build(target.message_type, dispatch.message)
                except BadInput as error:
                    self._report(effect.command, Progress.REJECTED, str(error))
                    return
                if target.is_there():
                    target.send(effect.command, message, self.listeners.get(dispatch.request))
                else:
                    self._report(effect.command, Progress.REJECTED, f"nothing serves {target.name}")
            case Cancel(message=dict() as fields), TopicTarget() as topic:
                topic.publish(build(topic.message_type, fields))
            case Cancel(), ActionTarget() as action:
                action.cancel(effect.command)
            case Reconcile(), ActionTarget() as action:
                action.reconcile(effect.command)
            case _:
                self._report(effect.command, Progress.LOST, f"the policy has no target for {effect.skill}")

    def _report(self, command: str, progress: Progress, detail: str) -> None:
        self._take(ControllerReported(command, progress, detail))

    @property
    def goals(self) -> list[str]:
        """The commands whose goals may still be running."""
        actions = [each for each in self._targets.values() if isinstance(each, ActionTarget)]
        return [command for action in actions for command in action.waiting]

    def halt(self) -> None:
        """Zero, and every goal cancelled, without the engine's help. It also reaches goals in flight."""
        try:
            self.command(Drive(ZERO))
        finally:
            self.cancel_goals()

    def cancel_goals(self) -> None:
        with ExitStack() as cancellations:  # one failure must not lose the others
            for command in self.goals:
                cancellations.callback(self.command, Cancel(command, ""))

    def flush(self, timeout_s: float) -> None:
        if self.output:
            self.output.wait_for_all_acked(Duration(seconds=timeout_s))

    def watch(self) -> None:
        """Notices vanished servers, and drops what the policy no longer needs."""
        settled = time.monotonic() - self._adopted_s > _LINGER_S
        for key, target in list(self._targets.items()):
            target.watch()
            if settled and not target.waiting and target not in self.skills.values():
                self._targets.pop(key).destroy()
        for topic in [topic for topic, each in self._outputs.items() if settled and each is not self.output]:
            self._node.destroy_publisher(self._outputs.pop(topic))

    def destroy(self) -> None:
        for target in self._targets.values():
            target.destroy()
        for publisher in self._outputs.values():
            self._node.destroy_publisher(publisher)
        self._targets, self._outputs, self.skills, self.output, self._writer = {}, {}, {}, None, None
