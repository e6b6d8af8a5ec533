"""The envelope, the guard zones and the blocking points, for RViz."""

from collections.abc import Sequence
from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from decision_core.engine import Engine
from decision_core.motion.caps import within_limits
from decision_core.motion.outline import envelope_outline
from decision_core.motion.shapes import Shape
from decision_core.ros import names

_PERIOD_S = 0.2
_GREEN, _AMBER, _RED, _BLUE = (0.1, 0.8, 0.2), (1.0, 0.7, 0.0), (1.0, 0.1, 0.1), (0.3, 0.5, 1.0)
_WIDTHS_M = {Marker.LINE_STRIP: 0.01, Marker.POINTS: 0.03}

_Places = Sequence[tuple[float, float]]


def _marker(frame: str, name: str, kind: int, colour: tuple[float, float, float], places: _Places) -> Any:
    if kind == Marker.LINE_STRIP:
        places = [*places, *places[:1]]
    red, green, blue = colour
    return Marker(
        header=Header(frame_id=frame),  # no stamp, so that RViz takes the latest transform
        ns=name,
        type=kind,
        action=Marker.ADD if places else Marker.DELETE,
        scale=Vector3(x=_WIDTHS_M[kind], y=_WIDTHS_M[kind] if kind == Marker.POINTS else 0.0),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        lifetime=Duration(sec=1),  # a dead gate must not leave a green outline behind
        frame_locked=True,
        points=[Point(x=float(x_m), y=float(y_m)) for x_m, y_m in places],
    )


def _markers(engine: Engine) -> list[Any]:
    base, frame, state = engine.policy.base, engine.policy.frame, engine.state.motion
    if base is None or engine.motion is None:
        return []
    markers = [
        _marker(
            frame,
            f"guard/{name}",
            Marker.LINE_STRIP,
            _BLUE,
            [(each.real, each.imag) for each in Shape(guard.radius_m, guard.polygon_m).outline(0.0)],
        )
        for name, guard in base.guards.items()
        if guard.has_shape
    ]
    if base.has_shape:
        now_s, refused = engine.world.clock.ros_s, []
        feeds = [reading.feed for name, reading in state.readings.items() if name in base.ranged]
        ages_s = [now_s - feed.stamp_s for feed in feeds if feed.stamp_s and not feed.problem(now_s)]
        age_s = max([0.0, *ages_s])
        request = state.owned.get(state.layer) or state.requests.get(state.layer)
        if (
            request
            and not request.fault
            and (asked := within_limits(base, request.velocity, [])) != state.sent
        ):
            refused = envelope_outline(base, asked, age_s)
        markers += [
            _marker(frame, "envelope", Marker.LINE_STRIP, _GREEN, envelope_outline(base, state.sent, age_s)),
            _marker(frame, "requested", Marker.LINE_STRIP, _AMBER, refused),
            _marker(frame, "blocking", Marker.POINTS, _RED, engine.motion.blocking_points()),
        ]
    return markers


class Markers:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(MarkerArray, f"~/{names.MARKERS}", 1)

    def draw(self, engine: Engine) -> float:
        """Costs nothing while nobody watches. Returns the seconds until it is next due."""
        if self._publisher.get_subscription_count() and (markers := _markers(engine)):
            self._publisher.publish(MarkerArray(markers=markers))
        return _PERIOD_S

    def destroy(self) -> None:
        self._node.destroy_publisher(self._publisher)
