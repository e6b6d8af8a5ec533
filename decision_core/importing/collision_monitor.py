"""The sources and polygons of Nav2's collision monitor, as sources and guards. The defaults are Nav2's."""

import re
from math import pi
from typing import Any

from decision_core.importing.nodes import Block
from decision_core.importing.parameters import Parameters, policy_name
from decision_core.policy.sensing import check_polygon

_KINDS = {"scan": "scan", "pointcloud": "cloud", "range": "range"}
_SOURCE_TIMEOUT_S = 2.0
_ASSUMED_RADIUS_M = 0.3
_NO_CORNERS: tuple[object, ...] = (None, [], "", "[]")


def is_monitor(block: Block) -> bool:
    """Nav2's collision detector has the same parameters, but only reports."""
    node = block.name.rpartition("/")[2]
    has_zones = "polygons" in block.values or ("observation_sources" in block.values and "monitor" in node)
    return has_zones and "detector" not in node


def is_local_costmap(block: Block) -> bool:
    return block.name.endswith("local_costmap")


def _corners(node: Parameters, key: str) -> tuple[list[float], ...]:
    """From a string of pairs, or from Humble's flat list."""
    text = str(node.required(key))
    try:
        numbers = [float(each) for each in re.findall(r"""[^\s,\[\]'"]+""", text)]
        pairs = re.findall(r"\[([^\[\]]*)\]", text)
        if len(numbers) < 6 or len(numbers) % 2 or (len(pairs) > 1 and len(pairs) * 2 != len(numbers)):
            raise ValueError("should list three or more [x, y] corners")
        corners = tuple(zip(numbers[::2], numbers[1::2], strict=True))
        check_polygon(corners)
    except ValueError as error:
        raise node.fault(key, str(error)) from None
    return tuple(list(corner) for corner in corners)


def footprint_of(costmap: Parameters | None, monitor: Parameters) -> dict[str, Any]:
    """What the costmap would publish: its footprint, padded."""
    if costmap and costmap.values.keys() & {"footprint", "robot_radius"}:
        padding_m = costmap.number("footprint_padding", 0.01)
        costmap.note("", "its footprint is taken as fixed: the gate follows no footprint topic")
        if costmap.get("footprint") in _NO_CORNERS:
            return {"radius_m": round(costmap.number("robot_radius") + padding_m, 6)}
        corners = _corners(costmap, "footprint")
        padded = ([round(v + padding_m * ((v > 0) - (v < 0)), 6) for v in xy] for xy in corners)
        return {"polygon_m": tuple(padded)}
    monitor.note("", f"assumed a footprint of radius {_ASSUMED_RADIUS_M} m: set base.radius_m or polygon_m")
    return {"radius_m": _ASSUMED_RADIUS_M}


class Monitor:
    def __init__(self, node: Parameters) -> None:
        self._node = node
        self.sources: dict[str, dict[str, Any]] = {}
        self.guards: dict[str, dict[str, Any]] = {}
        self._source_names: dict[str, str] = {}
        self._foreign: list[str] = []
        timeout_s = node.number("source_timeout", _SOURCE_TIMEOUT_S)
        for name in node.names("observation_sources"):
            self._source(name, timeout_s)
        enabled = node.flag("enabled", True)
        for name in node.names("polygons"):
            if enabled:
                self._polygon(name)
            else:
                node.leave_out(name, "the whole monitor is disabled")
        self._note_differences()

    @property
    def needs_footprint(self) -> bool:
        return any(not guard.keys() & {"radius_m", "polygon_m", "cases"} for guard in self.guards.values())

    def _note_differences(self) -> None:
        node = self._node
        if not self.guards:
            node.note("polygons", "no zone is in force, so the policy stops for no obstacle")
        if any(source["kind"] == "scan" for source in self.sources.values()):
            node.note(
                "", "unlike Nav2, the gate stops on a scan with no valid beam, or that loses every return"
            )
        if any(guard["min_points"] > 1 for guard in self.guards.values()):
            node.note("", "min_points counts fewer points of a dense source: about one in each half degree")
        for block in dict.fromkeys(key.partition(".")[0] for key in node.unread() if key.endswith(".type")):
            if len(node.under(block)) == sum(key.startswith(f"{block}.") for key in node.unread()):
                node.leave_out(block, "it is not listed in `polygons` or `observation_sources`")

    def _source(self, name: str, default_s: float) -> None:
        node = self._node
        if not node.flag(f"{name}.enabled", True):
            return node.leave_out(name, "it is disabled")
        if (kind := node.text(f"{name}.type", "scan")) not in _KINDS:
            self._foreign.append(name)
            return node.leave_out(
                name, f"the gate has no source of type `{kind}`, and will NOT see its obstacles"
            )
        if (timeout_s := node.number(f"{name}.source_timeout", default_s)) <= 0:
            timeout_s = _SOURCE_TIMEOUT_S
            node.note(f"{name}.source_timeout", f"the gate trusts no reading for ever; assumed {timeout_s} s")
        source = {"kind": _KINDS[kind], "topic": node.topic(f"{name}.topic", "scan"), "timeout_s": timeout_s}
        if kind == "pointcloud":
            source["min_height_m"] = node.number(f"{name}.min_height", 0.05)
            source["max_height_m"] = node.number(f"{name}.max_height", 0.5)
            source["view_rad"] = [-3.1416, 3.1416]  # as in Nav2, an empty cloud is then a clear one
        self._source_names[name] = policy_name(name, self.sources)
        self.sources[self._source_names[name]] = source
        return None

    def _polygon(self, name: str) -> None:
        node = self._node
        if not node.under(name):
            return node.note("polygons", f"not carried over: `{name}` is listed but not defined")
        if not node.flag(f"{name}.enabled", True):
            return node.leave_out(name, "it is disabled")
        if (action := node.text(f"{name}.action_type")) == "none":
            return node.leave_out(name, "its action is `none`")
        guard = self._action(name, action)
        if (shape := self._shape(name, action)) is None:
            return node.leave_out(name, f"its shape comes from a topic, so this `{action}` zone is MISSING")
        wanted = node.names(f"{name}.sources_names") or [*self._source_names, *self._foreign]
        if not (sources := [self._source_names[each] for each in wanted if each in self._source_names]):
            if set(wanted) & set(self._foreign):
                raise node.fault(name, "reads only sources of a type that the gate does not have")
            return node.leave_out(name, "it has no enabled source")
        if node.under(f"{name}.max_points"):
            node.get(f"{name}.min_points")
            guard["min_points"] = max(1, int(node.number(f"{name}.max_points")) + 1)
        else:
            guard["min_points"] = max(1, int(node.number(f"{name}.min_points", 4)))
        if len(sources) < len(self.sources):
            guard["sources"] = sources
        self.guards[policy_name(name, self.guards)] = guard | shape
        return None

    def _action(self, name: str, action: str) -> dict[str, Any]:
        number = self._node.number
        match action:
            case "stop":
                return {"then": "stop", "escape": False}
            case "slowdown":
                return {"then": "limit", "limit": {"scale": min(number(f"{name}.slowdown_ratio", 0.5), 1.0)}}
            case "limit":
                speed_mps, turn_radps = (
                    number(f"{name}.linear_limit", 0.5),
                    number(f"{name}.angular_limit", 0.5),
                )
                return {"then": "limit", "limit": {"speed_mps": speed_mps, "turn_radps": turn_radps}}
            case "approach":
                return {
                    "then": "approach",
                    "ahead_s": number(f"{name}.time_before_collision", 2.0),
                    "escape": False,
                }
        raise self._node.fault(
            f"{name}.action_type", f"`{action}` is not stop, slowdown, limit, approach or none"
        )

    def _shape(self, name: str, action: str) -> dict[str, Any] | None:
        """Empty for the footprint, and None for another shape that arrives at run time."""
        node = self._node
        kind = node.text(f"{name}.type")
        if kind == "velocity_polygon":
            holonomic = node.flag(f"{name}.holonomic", False)
            cases = [
                self._case(f"{name}.{case}", holonomic) for case in node.names(f"{name}.velocity_polygons")
            ]
            if not cases:
                raise node.fault(f"{name}.velocity_polygons", "is required")
            node.note(name, "a command that fits no case meets all the shapes; Nav2 would keep the last one")
            return {"cases": cases}
        if kind not in ("circle", "polygon"):
            raise node.fault(f"{name}.type", f"`{kind}` is not polygon, circle or velocity_polygon")
        if kind == "circle" and node.under(f"{name}.radius"):
            return {"radius_m": node.number(f"{name}.radius")}
        if kind == "polygon" and node.get(f"{name}.points") not in _NO_CORNERS:
            return {"polygon_m": _corners(node, f"{name}.points")}
        if action == "approach":
            node.get(f"{name}.footprint_topic")
            return {}
        if node.under(f"{name}.polygon_sub_topic"):
            return None
        raise node.fault(name, f"needs `{'radius' if kind == 'circle' else 'points'}`")

    def _case(self, key: str, holonomic: bool) -> dict[str, Any]:
        number = self._node.number
        linear = [number(f"{key}.linear_min"), number(f"{key}.linear_max")]
        case = {"speed_mps" if holonomic else "forward_mps": linear}
        case["turn_radps"] = [number(f"{key}.theta_min"), number(f"{key}.theta_max")]
        if holonomic:
            heading = [number(f"{key}.direction_start_angle", -pi), number(f"{key}.direction_end_angle", pi)]
            case |= {} if heading == [-pi, pi] else {"heading_rad": heading}
        return {**case, "polygon_m": _corners(self._node, f"{key}.points")}
