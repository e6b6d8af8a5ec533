"""The node that turns `vision_msgs` detection arrays into observations."""

from collections.abc import Collection, Iterator, Mapping
from math import hypot
from typing import Any

from decision_gate import msg
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from decision_core import limits
from decision_core.messages.fields import stamp_of
from decision_core.ros import codec, names
from decision_core.ros.interfaces import load_type
from decision_core.ros.sightings import UNIDENTIFIED, Debouncer, Settings, Sighting, class_name

_COMPLAINT_S = 10.0


def read_sightings(frame: Any, labels: Mapping[str, str], ignored: Collection[str]) -> Iterator[Sighting]:
    """A box with no hypothesis is still something. Distances are from the origin of the frame."""
    for detection in frame.detections:
        centre = detection.bbox.center.position
        distance_m = hypot(centre.x, centre.y, centre.z) if hasattr(centre, "z") else None
        guesses = [(each.hypothesis.class_id, each.hypothesis.score) for each in detection.results]
        for class_id, score in guesses or [(UNIDENTIFIED, 1.0)]:
            if (name := class_name(labels.get(class_id, class_id))) not in ignored:
                yield Sighting(name, score, distance_m)


class Detections:
    def __init__(
        self, node: Node, output: str, settings: Settings, labels: Mapping[str, str], ignored: Collection[str]
    ) -> None:
        self._node, self._debouncer = node, Debouncer(settings)
        self._labels, self._ignored = labels, {class_name(name) for name in ignored}
        self._lifetime = Duration(seconds=settings.lifetime_s).to_msg()
        self._publisher = node.create_publisher(msg.Observation, output, limits.SUBJECTS)

    def listen(self, topic: str, type_name: str, gate: str) -> None:
        self._node.create_subscription(load_type(type_name), topic, self._take, qos_profile_sensor_data)
        self._node.create_subscription(msg.Status, f"{gate}/{names.STATUS}", self._hear, 1)

    def _hear(self, status: Any) -> None:
        self._debouncer.inherit(
            seen.subject for seen in codec.read_status(status).observations if seen.expired
        )

    def _take(self, frame: Any) -> None:
        now_s = self._node.get_clock().now().nanoseconds * 1e-9
        stamp_s = stamp_of(frame) or now_s
        if fault := self._debouncer.fault(stamp_s, now_s):
            self._node.get_logger().warning(f"ignoring a frame: {fault}", throttle_duration_sec=_COMPLAINT_S)
            return
        sightings = read_sightings(frame, self._labels, self._ignored)
        for subject, text in self._debouncer.take(sightings, stamp_s, now_s).items():
            message = msg.Observation(subject=subject, text=text, lifetime=self._lifetime)
            message.header.stamp, message.header.frame_id = codec.stamp(stamp_s), frame.header.frame_id
            self._publisher.publish(message)
