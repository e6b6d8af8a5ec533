"""Stops what the gate has started, once the gate can no longer do so itself."""

import time
from typing import Any

from action_msgs.srv import CancelGoal
from decision_gate import msg
from decision_gate.srv import GetPolicy
from rclpy.node import Node

from decision_core.policy.root import Policy
from decision_core.policy.skills import Skill
from decision_core.policy.templates import fill, placeholders
from decision_core.reasons import BadInput
from decision_core.ros import names
from decision_core.ros.interfaces import build, load_type

_DISCOVERY_S = 5.0
"""A gate that is running can go unheard for this long after the watchdog's start."""
_AGAIN_S = 0.25
_ANSWER_S = 2.0


class _Call:
    """A service client with one request out at most, so that a dead server makes nothing pile up."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._kind, self.client = kind, node.create_client(kind, name)
        self._future: Any = None
        self._sent_s = 0.0

    def poll(self) -> Any:
        """The answer to the last request, if it has come. It asks again when that is due."""
        now_s, future = time.monotonic(), self._future
        if future and future.done():
            self._future = None
            return future.result()
        if now_s - self._sent_s > (_ANSWER_S if future else _AGAIN_S) and self.client.service_is_ready():
            if future:
                self.client.remove_pending_request(future)
            self._future, self._sent_s = self.client.call_async(self._kind.Request()), now_s
        return None


class Watchdog:
    """It runs on the steady clock, and needs no action's type: an empty `CancelGoal` means every goal."""

    def __init__(self, node: Node, gate: str, timeout_s: float, policy: Policy | None) -> None:
        self._node, self._log, self._timeout_s = node, node.get_logger(), timeout_s
        self._gate: str = node.resolve_topic_name(gate)
        self._deadline_s = time.monotonic() + max(timeout_s, _DISCOVERY_S)
        self._heard: Any = None
        self._silent = False
        self._digest = ""
        self._actions: dict[str, _Call] = {}
        self._publishers: dict[str, Any] = {}
        self._stops: list[tuple[Any, Any]] = []
        self._unsent: list[tuple[Any, Any]] = []
        self._found: list[str] | None = None
        self._get_policy = _Call(node, GetPolicy, f"{self._gate}/{names.GET_POLICY}")
        node.create_subscription(msg.Status, f"{self._gate}/{names.STATUS}", self._hear, 1)
        if policy:
            self._adopt(policy)

    def _resolve(self, name: str) -> str:
        return str(self._node.resolve_topic_name(name.replace("~", self._gate)))

    def _adopt(self, policy: Policy) -> None:
        old, self._actions, self._stops, self._digest = self._actions, {}, [], policy.digest
        for name, skill in policy.skills.items():
            if skill.target.action and (action := self._resolve(skill.target.action)) not in self._actions:
                service = f"{action}/_action/cancel_goal"
                kept = old.pop(action, None)
                self._actions[action] = kept or _Call(self._node, CancelGoal, service)
            elif skill.target.topic:
                self._add_stop(name, skill)
        for call in old.values():
            self._node.destroy_client(call.client)

    def _add_stop(self, name: str, skill: Skill) -> None:
        target = skill.target
        try:
            if target.cancel is None or set(placeholders(target.cancel)) - {"skill"}:
                raise BadInput("it has no `cancel` message, or one that depends on the proposal")
            kind, topic = load_type(str(target.type)), self._resolve(str(target.topic))
            message = build(kind, fill(target.cancel, {"skill": name}))
        except BadInput as error:
            self._log.warning(f"{name} cannot be stopped from here: {error}")
            return
        if topic not in self._publishers:
            self._publishers[topic] = self._node.create_publisher(kind, topic, 10)
        if (stop := (self._publishers[topic], message)) not in self._stops:
            self._stops.append(stop)

    def _hear(self, status: Any) -> None:
        self._heard, self._deadline_s = status, time.monotonic() + self._timeout_s

    def turn(self) -> None:
        # The goals that run beside a shadow are not the gate's.
        if time.monotonic() > self._deadline_s and not (self._heard and self._heard.shadow):
            self._halt()
        elif self._heard:
            self._follow()

    def _follow(self) -> None:
        if self._heard.policy != self._digest and (answer := self._get_policy.poll()):
            try:
                self._adopt(Policy.from_json(answer.policy_json))
            except ValueError:  # a gate of a later release
                self._log.error("the gate's policy cannot be read; the earlier targets stay")
                self._digest = self._heard.policy
        found = [name for name, call in self._actions.items() if call.client.service_is_ready()]
        found += [name for name, each in self._publishers.items() if each.get_subscription_count()]
        if self._digest and (self._silent or found != self._found):
            absent = ", ".join(name for name in (*self._actions, *self._publishers) if name not in found)
            self._log.info(
                f"watching {self._gate}; can stop: {', '.join(found) or 'nothing'}"
                + (f"; not found: {absent}" if absent else "")
            )
        self._silent, self._found = False, found

    def _halt(self) -> None:
        """For as long as the silence lasts, since a goal may be in flight, or its server undiscovered."""
        if not self._silent:
            self._silent, self._unsent = True, list(self._stops)
            what = (
                "cancelling its controllers' goals"
                if self._digest
                else "without --policy, no target is known"
            )
            self._log.error(f"{self._gate} is silent: {what}")
        for name, call in self._actions.items():
            if (answer := call.poll()) and answer.goals_canceling:
                self._log.warning(f"{name} is cancelling {len(answer.goals_canceling)} goal(s)")
        for stop in [stop for stop in self._unsent if stop[0].get_subscription_count()]:
            self._unsent.remove(stop)
            stop[0].publish(stop[1])
