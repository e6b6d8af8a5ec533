"""One message in, the engine's inputs out. A malformed message gives a fault, never an exception."""

import struct
from collections.abc import Callable
from math import inf, isnan, nan
from typing import Any

from decision_core import events
from decision_core.events import Input
from decision_core.messages import cdr, records
from decision_core.messages.clouds import CloudReducer
from decision_core.messages.fields import field_at, seconds, stamp_of
from decision_core.messages.joints import JointReader, wrench_facts
from decision_core.messages.reduction import UnusableError
from decision_core.messages.scans import ScanReducer
from decision_core.messages.subscriptions import TWIST, Role, Subscription
from decision_core.policy.root import Policy
from decision_core.policy.sensing import Source
from decision_core.reasons import Code, Reason
from decision_core.world.frames import Frames, Link

_MALFORMED = (AttributeError, LookupError, OverflowError, TypeError, ValueError, struct.error)
_FROM_OBJECT: dict[Role, Callable[[Any], Any]] = {
    Role.ODOMETRY: records.odometry,
    Role.SCAN: records.scan,
    Role.CLOUD: records.cloud,
    Role.TF: records.links,
    Role.TF_STATIC: records.links,
}
_FROM_BYTES: dict[Role, Callable[[bytes], Any]] = {
    Role.ODOMETRY: cdr.odometry,
    Role.SCAN: cdr.scan,
    Role.CLOUD: cdr.cloud,
    Role.TF: cdr.links,
    Role.TF_STATIC: cdr.links,
}
_COMMAND = Role.COMMAND


def _touching(value: Any, source: Source) -> bool | None:
    """Of a field, or of everything in it: one contact settles it, and otherwise one unknown does."""
    if isinstance(value, dict | list):
        items = [item for key, item in value.items() if key != "header"] if isinstance(value, dict) else value
        found = [_touching(item, source) for item in items]
        return True if True in found else None if None in found else False
    if not isinstance(value, int | float) or isnan(value):
        return None
    if source.equals is not None:
        return value == source.equals
    return value != 0 if source.above is None else value > source.above


class Converter:
    """After a reload, `previous` hands on the transforms, which may never be published again."""

    def __init__(self, policy: Policy, previous: "Converter | None" = None) -> None:
        self._policy = policy
        self.frames: Frames = previous.frames if previous else Frames()
        self._sources = policy.base.sources if policy.base else {}
        self._scans: dict[str, ScanReducer] = {}
        self._clouds: dict[str, CloudReducer] = {}
        for name, source in self._sources.items():
            if source.kind == "cloud":
                self._clouds[name] = CloudReducer(name, source, policy, self.frames)
            elif not source.is_switch:
                self._scans[name] = ScanReducer(name, source, policy, self.frames)
                if previous and name in previous._scans:
                    self._scans[name].follow(previous._scans[name])
        self._joints = JointReader(policy.arm) if policy.arm else None
        self._located: events.Located | None = None

    def convert(
        self, subscription: Subscription, message: Any, now_s: float, waited_s: float = 0.0
    ) -> list[Input]:
        """Takes an rclpy or a rosbags object. `waited_s` is how long the middleware held it."""
        try:
            if subscription.role is _COMMAND:
                return [records.command(subscription.name, message, waited_s)]
            read = _FROM_OBJECT.get(subscription.role)
            return self._inputs(subscription, read(message) if read else message, now_s, waited_s)
        except _MALFORMED as error:
            return self._malformed(subscription, now_s, error)

    def convert_raw(
        self, subscription: Subscription, data: bytes, now_s: float, waited_s: float = 0.0
    ) -> list[Input]:
        """Takes the serialised message of a subscription whose `raw` is set."""
        try:
            if subscription.role is _COMMAND:
                return [cdr.command(subscription.name, data, subscription.type != TWIST, waited_s)]
            return self._inputs(subscription, _FROM_BYTES[subscription.role](data), now_s, waited_s)
        except _MALFORMED as error:
            return self._malformed(subscription, now_s, error)

    def _inputs(self, subscription: Subscription, message: Any, now_s: float, waited_s: float) -> list[Input]:
        name = subscription.name
        match subscription.role:
            case Role.ODOMETRY:
                return [message]
            case Role.TF | Role.TF_STATIC:
                return self._transforms(message, subscription.role is Role.TF_STATIC, now_s)
            case Role.SCAN | Role.RANGE | Role.CLOUD:
                return self._sensed(subscription, message, now_s)
            case Role.STOP | Role.LOCK:
                return [events.Signal(name, message.data != 0)]
            case Role.SWITCH:
                source = self._sources[name]
                paths = (source.field,) if isinstance(source.field, str) else source.field
                active = _touching([field_at(message, path) for path in paths], source)
                return [events.Touched(name, active, _dated(message, now_s, waited_s))]
            case Role.FACTS:
                values = {key: field_at(message, path) for key, path in self._fields(subscription).items()}
                return [events.FactsRead(values, _dated(message, now_s, waited_s))]
            case Role.JOINTS | Role.WRENCH:
                stamp_s = _dated(message, now_s, waited_s)
                joints = self._joints if subscription.role is Role.JOINTS else None
                facts = joints.facts(message, stamp_s or now_s) if joints else wrench_facts(message)
                return [events.FactsRead(facts, stamp_s)] if facts else []
            case _:
                return [self._observed(name, message, _dated(message, now_s, waited_s))]

    def _fields(self, subscription: Subscription) -> dict[str, str]:
        facts = self._policy.facts
        first = facts[subscription.name]
        return {key: f.field for key, f in facts.items() if f.topic == first.topic and f.type == first.type}

    def _sensed(self, subscription: Subscription, message: Any, now_s: float) -> list[Input]:
        name = subscription.name
        try:
            if subscription.role is Role.CLOUD:
                return [self._clouds[name].cloud(message, now_s)]
            if subscription.role is Role.RANGE:
                return [self._scans[name].range(message, now_s)]
            sensed = self._scans[name].scan(message, now_s)
        except UnusableError as error:
            sensed = events.Sensed(name, now_s, fault=Reason(error.code, name, str(error)))
        return [sensed] if sensed else []

    def _observed(self, name: str, message: Any, stamp_s: float | None) -> events.Observed:
        if not hasattr(message, "subject"):
            subject = self._policy.observers[name].subject or name
            return events.Observed(name, subject, str(message.data), None, stamp_s)
        lifetime_s = seconds(message.lifetime) if hasattr(message, "lifetime") else float(message.lifetime_s)
        return events.Observed(name, str(message.subject), str(message.text), lifetime_s or None, stamp_s)

    def _transforms(self, links: list[Link], static: bool, now_s: float) -> list[Input]:
        policy = self._policy
        for link in links:
            self.frames.add(link, static)
        if not policy.zones or (found := self.frames.lookup(policy.location.frame, policy.frame)) is None:
            return []
        transform, stamp_s = found
        located = events.Located(now_s if stamp_s == inf else stamp_s, transform.x_m, transform.y_m)
        before, self._located = self._located, located
        return [] if located == before else [located]

    def _malformed(self, subscription: Subscription, now_s: float, error: Exception) -> list[Input]:
        """Whatever the message might have said, the cautious reading of it."""
        name = subscription.name
        match subscription.role:
            case Role.COMMAND:
                return [events.Command(name, records.INVALID)]
            case Role.ODOMETRY:
                return [events.Odometry(now_s, records.INVALID, (nan, nan, nan))]
            case Role.SCAN | Role.RANGE | Role.CLOUD:
                fault = Reason(Code.INVALID_DATA, name, f"it is no {subscription.type}: {str(error)[:100]}")
                return [events.Sensed(name, now_s, fault=fault)]
            case Role.STOP | Role.LOCK:
                return [events.Signal(name, True)]
            case Role.SWITCH:
                return [events.Touched(name, None)]
            case Role.FACTS:
                return [events.FactsRead(dict.fromkeys(self._fields(subscription)))]
            case _:
                return []


def _dated(message: Any, now_s: float, waited_s: float) -> float | None:
    """Its stamp, or else its receipt by the middleware."""
    return stamp_of(message) or (now_s - waited_s if waited_s > 0 else None)
