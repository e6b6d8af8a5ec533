"""The topics that a policy reads."""

from enum import StrEnum

from msgspec import Struct

from decision_core.policy.root import Policy

TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
ODOMETRY = "nav_msgs/msg/Odometry"
SCAN = "sensor_msgs/msg/LaserScan"
RANGE = "sensor_msgs/msg/Range"
CLOUD = "sensor_msgs/msg/PointCloud2"
TF = "tf2_msgs/msg/TFMessage"
_JOINTS = "sensor_msgs/msg/JointState"
_WRENCH = "geometry_msgs/msg/WrenchStamped"
_BOOL = "std_msgs/msg/Bool"
_RANGED = {"scan": SCAN, "range": RANGE, "cloud": CLOUD}
_OBSERVED = {"Observation": "decision_gate/msg/Observation", "String": "std_msgs/msg/String"}


class Role(StrEnum):
    COMMAND = "command"
    ODOMETRY = "odometry"
    SCAN = "scan"
    RANGE = "range"
    CLOUD = "cloud"
    SWITCH = "switch"
    STOP = "stop"
    LOCK = "lock"
    FACTS = "facts"
    JOINTS = "joints"
    WRENCH = "wrench"
    OBSERVER = "observer"
    TF = "tf"
    TF_STATIC = "tf_static"


class Qos(StrEnum):
    COMMAND = "command"
    """Volatile, depth 1: a stall must release no old ones."""
    SENSOR = "sensor"
    """Best effort: only the latest matters."""
    STATE = "state"
    """It may have been published once, before the gate started."""
    STREAM = "stream"
    """Volatile, with a deep queue: each message matters."""
    WHOLE = "whole"
    """Volatile, and nothing is overwritten: a flood must not push a hazard out before it is read."""


_RAW_ROLES = frozenset({Role.COMMAND, Role.ODOMETRY, Role.SCAN, Role.CLOUD, Role.TF, Role.TF_STATIC})


class Subscription(Struct, frozen=True):
    """`name` is the policy's name for it; for facts, which share a subscription, the first of them."""

    role: Role
    name: str
    topic: str
    type: str
    qos: Qos

    @property
    def raw(self) -> bool:
        """Whether `Converter.convert_raw` takes it."""
        return self.role in _RAW_ROLES


def subscriptions(policy: Policy) -> list[Subscription]:
    found = [
        Subscription(Role.STOP, name, stop.topic, _BOOL, Qos.STATE) for name, stop in policy.stops.items()
    ]
    found += _of_base(policy)
    if arm := policy.arm:
        found.append(Subscription(Role.JOINTS, "joints", arm.joint_states, _JOINTS, Qos.SENSOR))
        if arm.wrench:
            found.append(Subscription(Role.WRENCH, "wrench", arm.wrench.topic, _WRENCH, Qos.SENSOR))
    groups: dict[tuple[str, str], list[str]] = {}
    for name, fact in policy.facts.items():
        groups.setdefault((fact.topic, fact.type), []).append(name)
    for (topic, type_name), names in groups.items():
        qos = Qos.SENSOR if all(policy.facts[name].timeout_s for name in names) else Qos.STATE
        found.append(Subscription(Role.FACTS, names[0], topic, type_name, qos))
    for name, observer in policy.observers.items():
        found.append(Subscription(Role.OBSERVER, name, observer.topic, _OBSERVED[observer.type], Qos.WHOLE))
    if policy.zones or (policy.base and any(not source.mount for source in policy.base.ranged.values())):
        found.append(Subscription(Role.TF_STATIC, "tf_static", "/tf_static", TF, Qos.STATE))
        found.append(Subscription(Role.TF, "tf", "/tf", TF, Qos.STREAM))
    return found


def _of_base(policy: Policy) -> list[Subscription]:
    if (base := policy.base) is None:
        return []
    found = [Subscription(Role.LOCK, name, lock.topic, _BOOL, Qos.STATE) for name, lock in base.locks.items()]
    for name, layer in base.layers.items():
        if layer.topic:
            type_name = f"geometry_msgs/msg/{layer.type}"
            found.append(Subscription(Role.COMMAND, name, layer.topic, type_name, Qos.COMMAND))
    if base.odometry:
        found.append(Subscription(Role.ODOMETRY, "odom", base.odometry.topic, ODOMETRY, Qos.SENSOR))
    for name, source in base.sources.items():
        if source.is_switch:
            qos = Qos.SENSOR if source.timeout_s else Qos.STATE
            found.append(Subscription(Role.SWITCH, name, source.topic, source.type, qos))
        else:
            found.append(
                Subscription(Role(source.kind), name, source.topic, _RANGED[source.kind], Qos.SENSOR)
            )
    return found
