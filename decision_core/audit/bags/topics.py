"""Which recorded topic feeds each of the policy's inputs: by name, then in a namespace, then by type."""

from collections.abc import Iterable

from msgspec.structs import replace

from decision_core.audit.bags.bag import Bag, listed
from decision_core.audit.bags.decoding import OLD_TF
from decision_core.audit.bags.files import Topic
from decision_core.messages.subscriptions import TF, TWIST, TWIST_STAMPED, Role, Subscription, subscriptions
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput

RANGED = (Role.SCAN, Role.RANGE, Role.CLOUD)
_KINDS = {TWIST: (TWIST, TWIST_STAMPED), TWIST_STAMPED: (TWIST, TWIST_STAMPED), TF: (TF, OLD_TF)}
_SECTIONS = {
    Role.COMMAND: "base.layers",
    Role.LOCK: "base.locks",
    Role.STOP: "stops",
    Role.FACTS: "facts",
    Role.OBSERVER: "observers",
}


def section_of(subscription: Subscription) -> str:
    """Where the policy describes an input."""
    if subscription.role is Role.ODOMETRY:
        return "base.odometry"
    return f"{_SECTIONS.get(subscription.role, 'base.sources')}.{subscription.name}"


def _absolute(name: str) -> str:
    return f"/{name.lstrip('~/')}"


def _named(topics: Iterable[Topic], name: str, exact: bool) -> list[Topic]:
    name = _absolute(name)
    return [topic for topic in topics if (topic.name == name if exact else topic.name.endswith(name))]


class Wiring:
    """`feeds` pairs inputs with topics, and `absent` lists the inputs that the bag has nothing for."""

    def __init__(self, bag: Bag, policy: Policy) -> None:
        self._bag, self._policy = bag, policy
        self._readable = [topic for topic in bag.counts if topic.encoding in ("cdr", "ros1")]
        self.feeds: list[tuple[Subscription, Topic]] = []
        self.notes: list[str] = []
        wanted = subscriptions(policy)
        self._wire_commands([each for each in wanted if each.role is Role.COMMAND])
        self.absent = [each for each in wanted if each.role is not Role.COMMAND]
        for exact in (True, False):
            self.absent = [each for each in self.absent if not self._wire_by_name(each, exact)]
        self.absent = [each for each in self.absent if not self._wire_by_type(each)]

    def topics(self, *roles: Role) -> list[Topic]:
        return list(dict.fromkeys(topic for each, topic in self.feeds if each.role in roles))

    def drop(self, role: Role) -> None:
        self.feeds = [feed for feed in self.feeds if feed[0].role is not role]

    def unused(self, type_name: str) -> list[Topic]:
        taken = {topic for _, topic in self.feeds}
        return [t for t in self._readable if t.type in _KINDS.get(type_name, (type_name,)) and t not in taken]

    def _wire(self, subscription: Subscription, topics: list[Topic]) -> bool:
        """One name can have been recorded with two types, as Twist and TwistStamped."""
        names = {topic.name for topic in topics}
        if len(names) > 1:
            # Each robot of a fleet has transforms of its own, in the namespace of its commands.
            spaces = {topic.name.split("/")[1] for _, topic in self.feeds if topic.name.count("/") > 1}
            topics = [topic for topic in topics if topic.name.split("/")[1] in spaces]
            if len({topic.name for topic in topics}) != 1:
                key = "" if subscription.type == TF else f" with --set {section_of(subscription)}.topic=TOPIC"
                raise BadInput(
                    f"{self._bag.path}: several topics could be `{subscription.name}`: "
                    f"{listed(names)}; choose one{key}"
                )
        self.feeds += [(replace(subscription, type=topic.type), topic) for topic in topics]
        return bool(topics)

    def _wire_commands(self, layers: list[Subscription]) -> None:
        base, recorded = self._policy.base, self.unused(TWIST)
        if base is None or not layers:
            raise BadInput(f"{self._bag.path}: nothing to audit: the policy has no layer with a topic")
        if not recorded:
            names = {topic.name for topic in self._bag.counts}
            unread = {t.encoding for t in self._bag.counts if t.type in _KINDS[TWIST]}
            cause = (
                f"no Twist or TwistStamped commands among {listed(names)}" if names else "it has no messages"
            )
            cause = f"its commands are encoded as {listed(unread)}, not CDR" if unread else cause
            raise BadInput(f"{self._bag.path}: nothing to audit: {cause}")
        lowest = min(layers, key=lambda s: (base.layers[s.name].needs_action, base.layers[s.name].priority))
        for exact in (True, False):
            for layer in layers:
                self._wire(layer, _named(recorded, layer.topic, exact))
            # What went to the controller is what the gate would have been given.
            for name in (base.output.topic, "cmd_vel"):
                if not self.feeds:
                    self._wire(lowest, _named(recorded, name, exact))
            if self.feeds:
                break
        if not self.feeds:
            self._wire(lowest, [topic for topic in recorded if "cmd" in topic.name] or recorded)
            name = self.feeds[0][1].name
            self.notes.append(
                f"{name} is taken for the commands by its type; check that it is no measurement."
            )
        if others := {topic.name for topic in self.unused(TWIST)}:
            self.notes.append(
                f"Not audited: {listed(others)}. To audit one: --set {section_of(lowest)}.topic=TOPIC"
            )

    def _wire_by_name(self, subscription: Subscription, exact: bool) -> bool:
        kinds = _KINDS.get(subscription.type, (subscription.type,))
        named = _named(self._readable, subscription.topic, exact)
        fitting = [topic for topic in named if topic.type in kinds]
        if exact and named and not fitting:
            self.notes.append(
                f"{named[0].name} is a {named[0].type}; the policy wants a {subscription.type}."
            )
        free = self.unused(subscription.type)
        return self._wire(subscription, fitting if exact else [topic for topic in fitting if topic in free])

    def _wire_by_type(self, subscription: Subscription) -> bool:
        """A type such as Bool says nothing of what a topic means, so those go by name alone."""
        telling = subscription.role is Role.FACTS and not subscription.type.startswith("std_msgs/")
        if not (telling or subscription.role in (*RANGED, Role.ODOMETRY)):
            return False
        free = self.unused(subscription.type)
        if sum(each.type == subscription.type for each in self.absent) > 1 and len(free) == 1:
            return False
        return self._wire(subscription, free)
