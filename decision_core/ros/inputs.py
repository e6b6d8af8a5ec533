"""The policy's subscriptions: messages in, the engine's inputs out."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy

from decision_core.events import Input
from decision_core.messages.converter import Converter
from decision_core.messages.subscriptions import Qos, Role, Subscription, subscriptions
from decision_core.policy.root import Policy
from decision_core.ros.interfaces import load_type

_STALL_S = 0.25
_AFTER_STALL_S = 0.1


def profiles(subscription: Subscription) -> list[QoSProfile]:
    """Best effort hears every publisher. State needs more: no one profile is sure to get it from all."""
    best_effort = ReliabilityPolicy.BEST_EFFORT
    match subscription.qos:
        case Qos.COMMAND:
            return [QoSProfile(depth=1, reliability=best_effort)]
        case Qos.SENSOR:  # of a switch or a fact, a short pulse matters too
            return [QoSProfile(depth=1 if subscription.raw else 5, reliability=best_effort)]
        case Qos.STREAM:
            return [QoSProfile(depth=100)]
        case Qos.WHOLE:
            return [QoSProfile(history=HistoryPolicy.KEEP_ALL)]
        case Qos.STATE:
            latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            return [latched, QoSProfile(depth=100), QoSProfile(depth=100, reliability=best_effort)]


class Inputs:
    def __init__(
        self, node: Node, policy: Policy, ros_s: Callable[[], float], take: Callable[[Input], None]
    ) -> None:
        self._node, self._ros_s, self._take = node, ros_s, take
        self.converter = Converter(policy)
        self.handles: dict[Subscription, list[Any]] = {}
        self._wanted: set[Subscription] = set()
        self._states: dict[tuple[str, str], tuple[Any, dict[str, Any]]] = {}
        self._awake_s = time.monotonic()
        self._stall = 0.0, 0.0

    def prepare(self, policy: Policy) -> Callable[[], None]:
        """Subscribes to what a policy reads. None of it is taken until the returned function is called."""
        wanted, converter = subscriptions(policy), Converter(policy, self.converter)
        for each in wanted:
            if each not in self.handles:
                self.handles[each] = self._subscribe(each)

        def adopt() -> None:
            self.converter, self._wanted = converter, set(wanted)
            self.prune()
            # State that is published only on a change would never reach what the policy now reads in it.
            last, self._states = self._states, {}
            for each in wanted:
                if each.qos is Qos.STATE and not each.raw and (each.topic, each.type) in last:
                    self._receive(each, *last[each.topic, each.type])

        return adopt

    def _receive(self, subscription: Subscription, message: Any, info: dict[str, Any]) -> None:
        if subscription.qos is Qos.STATE and subscription.role in (Role.FACTS, Role.SWITCH):
            self._states[subscription.topic, subscription.type] = message, info
        convert = self.converter.convert_raw if subscription.raw else self.converter.convert
        for item in convert(subscription, message, self._ros_s(), self._waited_s(info)):
            self._take(item)

    def _subscribe(self, subscription: Subscription) -> list[Any]:
        raw, is_state, last_sent_ns = subscription.raw, subscription.qos is Qos.STATE, 0

        def receive(message: Any, info: dict[str, Any]) -> None:
            nonlocal last_sent_ns
            if is_state:
                if info["source_timestamp"] == last_sent_ns != 0:
                    return  # the same message, through another profile
                last_sent_ns = info["source_timestamp"]
            if subscription in self._wanted:
                self._receive(subscription, message, info)

        message_type = load_type(subscription.type)
        return [
            self._node.create_subscription(
                message_type,
                subscription.topic,
                receive,
                profile,
                raw=raw,
            )
            for profile in profiles(subscription)
        ]

    def note_awake(self) -> float:
        """A frozen process stamps no receipts, so what comes just after a stall may be as old as that."""
        now_s = time.monotonic()
        if now_s - self._awake_s > _STALL_S:
            self._stall = now_s - self._awake_s, now_s + _AFTER_STALL_S
        self._awake_s = now_s
        return self._stall[0] if now_s < self._stall[1] else 0.0

    def _waited_s(self, info: dict[str, Any]) -> float:
        received_ns = info["received_timestamp"]
        return max(self.note_awake(), (time.time_ns() - received_ns) * 1e-9 if received_ns else 0.0)

    def prune(self) -> None:
        for subscription in set(self.handles) - self._wanted:
            for handle in self.handles.pop(subscription):
                self._node.destroy_subscription(handle)

    def destroy(self) -> None:
        self._wanted = set()
        self.prune()
