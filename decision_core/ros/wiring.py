"""Faults in how the gate is connected: types, QoS, absent ends and rival publishers."""

from collections.abc import Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible

from decision_core.messages.subscriptions import subscriptions
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput
from decision_core.ros.interfaces import check_templates, load_type


def _topics(node: Node, policy: Policy) -> Iterator[tuple[str, str, bool]]:
    """Each resolved topic, its type, and whether the gate writes it."""
    for each in subscriptions(policy):
        yield node.resolve_topic_name(each.topic), each.type, False
    for skill in policy.skills.values():
        if skill.target.topic and skill.target.type:
            yield node.resolve_topic_name(skill.target.topic), skill.target.type, True
    if base := policy.base:
        yield node.resolve_topic_name(base.output.topic), f"geometry_msgs/msg/{base.output.type}", True


def check_policy(node: Node, policy: Policy, running: Policy | None) -> None:
    """Raises `BadInput` for what only this machine's types and this node's remappings can show."""
    for name, skill in policy.skills.items():
        check_templates(name, skill)
    before = {topic: type_name for topic, type_name, _ in _topics(node, running)} if running else {}
    types: dict[str, str] = {}
    for topic, type_name, _ in _topics(node, policy):
        load_type(type_name)
        if types.setdefault(topic, type_name) != type_name:
            raise BadInput(f"{topic} is used both as {types[topic]} and as {type_name}")
        if before.get(topic, type_name) != type_name:
            raise BadInput(f"changing {topic} from {before[topic]} to {type_name} needs a restart")
    if base := policy.base:
        output = node.resolve_topic_name(base.output.topic)
        for name, layer in base.layers.items():
            if layer.topic and node.resolve_topic_name(layer.topic) == output:
                raise BadInput(f"the layer {name} reads {output}, the output: the gate would feed itself")
        for name, skill in policy.skills.items():
            if skill.target.topic and node.resolve_topic_name(skill.target.topic) == output:
                raise BadInput(f"the skill {name} would publish on {output}, past the velocity lane")


def _who(endpoint: Any) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def _qos(profile: Any) -> str:
    return f"{profile.reliability.name.lower()}, {profile.durability.name.lower()}"


def _agree(publisher_qos: Any, subscription_qos: Any) -> bool:
    return bool(qos_check_compatible(publisher_qos, subscription_qos)[0] != QoSCompatibility.ERROR)


def _own_qos(node: Node, endpoints: list[Any]) -> list[Any]:
    """From the graph, which spells out the defaults as it does for the other side."""
    return [each.qos_profile for each in endpoints if _who(each) == node.get_fully_qualified_name()]


def input_faults(node: Node, type_name: str, topic: str) -> Iterator[str]:
    others = node.get_publishers_info_by_topic(topic)
    own = _own_qos(node, node.get_subscriptions_info_by_topic(topic)) if others else []
    for other in others:
        if other.topic_type != type_name:
            yield f"{topic}: {_who(other)} publishes {other.topic_type}, but the gate reads {type_name}"
        elif own and not any(_agree(other.qos_profile, profile) for profile in own):
            offered, needed = _qos(other.qos_profile), _qos(own[0])
            yield f"{topic}: {_who(other)} offers QoS {offered}, but the gate needs {needed}"


def output_faults(node: Node, type_name: str, topic: str) -> Iterator[str]:
    own = _own_qos(node, node.get_publishers_info_by_topic(topic))
    for other in node.get_subscriptions_info_by_topic(topic):
        if other.topic_type != type_name:
            yield f"{topic}: {_who(other)} reads {other.topic_type}, but the gate publishes {type_name}"
        elif own and not _agree(own[0], other.qos_profile):
            offered, needed = _qos(own[0]), _qos(other.qos_profile)
            yield f"{topic}: {_who(other)} needs QoS {needed}, but the gate offers {offered}"


def rivals(node: Node, publisher: Any) -> list[str]:
    """The other publishers on the output. One that has the gate's own name is a rival too."""
    topic = publisher.topic_name
    others = [_who(each) for each in node.get_publishers_info_by_topic(topic)]
    if (own := node.get_fully_qualified_name()) in others:
        others.remove(own)
    return [f"{topic}: {other} publishes here too, past the gate" for other in others]


def other_clients(node: Node, policy: Policy) -> Iterator[str]:
    """Of the controllers behind proxies. Older releases of Jazzy ignore an action's remap, in silence."""
    actions = (skill.target.action for skill in policy.skills.values() if skill.proxy)
    for action in dict.fromkeys(map(node.resolve_topic_name, actions)):
        for each in node.get_subscriptions_info_by_topic(f"{action}/_action/feedback"):
            if _who(each) != node.get_fully_qualified_name():
                yield f"{action}: {_who(each)} is a client too, past the gate"
