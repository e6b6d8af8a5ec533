"""Joins a twist_mux and a collision monitor into one policy, in the order in which commands pass them."""

import sys
from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from decision_core.importing import twist_mux
from decision_core.importing.collision_monitor import Monitor, footprint_of, is_local_costmap, is_monitor
from decision_core.importing.nodes import Nodes
from decision_core.importing.parameters import Parameters
from decision_core.reasons import BadInput
from decision_core.storage.policy_data import policy_from
from decision_core.storage.text import printable

_NO_LIMITS = {"max_speed_mps": 10.0, "max_turn_radps": 20.0}
_MUX_OUTPUT = "cmd_vel_out"
_DISPLAY = "the gate has markers and diagnostics of its own"
_TRANSFORMS = "the gate uses the latest transform, and does not shift points by the robot's motion"
_WHY_NOT = {
    **dict.fromkeys(
        ("visualize", "polygon_pub_topic", "state_topic", "collision_points_marker_3d"), _DISPLAY
    ),
    **dict.fromkeys(("odom_frame_id", "transform_tolerance", "base_shift_correction"), _TRANSFORMS),
    **dict.fromkeys(("min_height", "max_height"), "heights apply only to point clouds, as in Nav2"),
    "use_sim_time": "give it to the gate's node",
    "stop_pub_timeout": "the gate sends zero for as long as it stops a command",
    "simulation_time_step": "the gate computes the time to contact exactly",
    "exclusion_zones": "put zones that are fixed to the robot in base.self_masks_m",
}


class Imported(NamedTuple):
    """`notes` name all that was assumed, left out or differs."""

    text: str
    notes: list[str]


def import_files(
    files: Sequence[Path], variables: Mapping[str, str] | None = None, chosen: Sequence[str] = ()
) -> Imported:
    nodes, origin = Nodes(files, variables or {}, chosen), ", ".join(map(str, files))
    mux, monitor = nodes.find("twist_mux", twist_mux.is_mux), nodes.find("collision_monitor", is_monitor)
    if (first := mux or monitor) is None:
        raise BadInput(f"{origin}: holds no twist_mux or collision_monitor parameters")
    data: dict[str, Any] = {}
    base: dict[str, Any] = {"drive": "omni", **_NO_LIMITS, "envelope": None, "odometry": None}
    base |= {"output": {"topic": _MUX_OUTPUT}, "layers": {}, "locks": {}, "sources": {}}
    if mux:
        ros1 = all(block.ros1 for block in nodes.blocks if twist_mux.is_mux(block))
        base |= {"layers": twist_mux.layers_of(mux, listed_order=ros1), "locks": twist_mux.locks_of(mux)}
        if twist_mux.is_controller(mux) and not mux.flag("holonomic", False):
            base["drive"] = "differential"
    if monitor:
        data["frame"] = monitor.ros_name("base_frame_id", "base_footprint")
        zones = Monitor(monitor)
        if zones.needs_footprint:
            base = footprint_of(nodes.find("local_costmap", is_local_costmap), monitor) | base
        base |= {"sources": zones.sources, "guards": zones.guards}
        _chain(base, mux, monitor)
    if mux:
        _finish_mux(base, mux)
    _set_types(base, mux, monitor)
    first.note(
        "", "assumed no speed limit and no stopping envelope: set base.max_speed_mps and max_turn_radps"
    )
    for node in filter(None, (mux, monitor)):
        _note_rest(node)
    for file in files:
        others = [block.name for block in nodes.blocks if block.file == file and block not in nodes.used]
        if others or all(block.file != file for block in nodes.used):
            nodes.notes.append(f"{file}: not carried over: {', '.join(filter(None, others)) or 'all of it'}")
    data["base"] = {key: value for key, value in base.items() if value != {} or key == "sources"}
    policy_from(data, origin)
    notes = list(dict.fromkeys(nodes.notes))
    return Imported(_written(data, files), notes)


def _chain(base: dict[str, Any], mux: Parameters | None, monitor: Parameters) -> None:
    taken = monitor.topic("cmd_vel_in_topic", "cmd_vel_smoothed")
    given = monitor.topic("cmd_vel_out_topic", "cmd_vel")
    if taken == given:
        raise monitor.fault("cmd_vel_out_topic", "is the same topic as cmd_vel_in_topic")
    layers = base["layers"]
    if fed := [name for name, layer in layers.items() if layer["topic"].lstrip("/") == given.lstrip("/")]:
        for name in fed:
            layers[name]["topic"] = taken
        for guard in base["guards"].values():
            guard["layers"] = list(fed)
        monitor.note(
            "cmd_vel_out_topic",
            f"feeds twist_mux, so the zones bind only `{fed[0]}`, which now reads {taken}; "
            "a source that falls silent stops every layer",
        )
        return
    base["output"]["topic"] = given
    if not layers:
        layers["nav"] = {"topic": taken, "priority": 10, "timeout_s": 0.5}
        monitor.note("cmd_vel_in_topic", "assumed a timeout of 0.5 s, after which the gate sends zero")
    elif mux and taken.lstrip("/") != _MUX_OUTPUT:
        monitor.note(
            "cmd_vel_in_topic", f"assumed that {taken} is twist_mux's output: the zones bind every layer"
        )


def _finish_mux(base: dict[str, Any], mux: Parameters) -> None:
    if not base["layers"]:
        base["layers"]["input"] = {"topic": "cmd_vel_in", "priority": 1, "timeout_s": 0.5}
        mux.note(
            "topics", "none is given; assumed one input, cmd_vel_in: import the file of topics with this one"
        )
    output = base["output"]
    if output["topic"] == _MUX_OUTPUT:
        while any(layer["topic"].lstrip("/") == output["topic"] for layer in base["layers"].values()):
            output["topic"] += "_gated"
        mux.note("", f"assumed the output {output['topic']}: set base.output.topic to the controller's topic")
    mux.note("", "unlike twist_mux, the gate sends zero when a lock engages or the last input falls silent")


def _set_types(base: dict[str, Any], mux: Parameters | None, monitor: Parameters | None) -> None:
    keys = [(node, key) for node, key in ((mux, "use_stamped"), (monitor, "enable_stamped_cmd_vel")) if node]
    stamped = [node.flag(key, False) for node, key in keys if key in node.values]
    if not stamped:
        stamped = [mux is not None and twist_mux.is_controller(mux)]
        node, key = keys[0]
        kind = "TwistStamped" if stamped[0] else "Twist"
        node.note(key, f"is not given, and its default depends on the ROS release; assumed {kind}")
    elif len(set(stamped)) > 1:
        keys[0][0].note(keys[0][1], "disagrees with the collision monitor; check each `type`")
    for each in base["layers"].values():
        each["type"] = "TwistStamped" if stamped[0] else "Twist"
    base["output"]["type"] = "TwistStamped" if stamped[-1] else "Twist"


def _note_rest(node: Parameters) -> None:
    if namespace := node.name.rpartition("/")[0]:
        node.note("", f"run the gate in the namespace /{namespace}, so that relative topics stay the same")
    groups: dict[str, list[str]] = {}
    for key in node.unread():
        groups.setdefault(_WHY_NOT.get(key.rpartition(".")[2], "the gate has no such setting"), []).append(
            key
        )
    for why, keys in groups.items():
        node.note("", f"not carried over: {', '.join(keys)}: {why}")


class _Representer(SafeRepresenter):
    """A tuple, which here is a polygon, stays on one line."""


_Representer.add_representer(
    tuple, lambda self, data: self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)
)


def _written(data: dict[str, Any], files: Sequence[Path]) -> str:
    yaml, stream = YAML(typ="safe", pure=True), StringIO()
    yaml.Representer = _Representer
    yaml.default_flow_style, yaml.width = None, sys.maxsize  # folding would split a corner in two
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(data, stream)
    return (
        f"# Imported from {printable(', '.join(file.name for file in files))}.\n"
        "# It limits no speed yet: set max_speed_mps and max_turn_radps to the robot's own.\n"
        "# For the stopping envelope, give a footprint and a source, and remove `envelope` and `odometry`.\n"
        f"{stream.getvalue()}"
    )
