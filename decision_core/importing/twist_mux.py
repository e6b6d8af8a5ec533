"""twist_mux's inputs and locks, as layers and locks."""

from collections.abc import Iterable
from typing import Any

from decision_core.importing.nodes import Block
from decision_core.importing.parameters import Parameters, policy_name

_INPUTS = ("topics", "cmd_vel_inputs")
_FIELDS = ("topic", "timeout", "priority")
_HIGHEST_PRIORITY = 255
_TIMEOUT_S = 0.5


def _entries(keys: Iterable[str], sections: tuple[str, ...]) -> list[str]:
    found = (key.rpartition(".") for key in keys if key.partition(".")[0] in sections and key.count(".") > 1)
    return list(dict.fromkeys(entry for entry, _, field in found if field in _FIELDS))


def is_mux(block: Block) -> bool:
    entries = _entries(block.values, (*_INPUTS, "locks"))
    return any("mux" in block.name or f"{entry}.priority" in block.values for entry in entries)


def is_controller(mux: Parameters) -> bool:
    """Husarion's twist_mux_controller, which runs inside ros2_control."""
    return bool(mux.under("cmd_vel_inputs"))


def _priority(mux: Parameters, entry: str) -> int:
    given = mux.number(f"{entry}.priority")
    priority = min(max(int(given), 0), _HIGHEST_PRIORITY)
    if priority != given:
        mux.note(f"{entry}.priority", f"counts as {priority}, as it does in twist_mux")
    return priority


def layers_of(mux: Parameters, listed_order: bool) -> dict[str, dict[str, Any]]:
    """Of equal priorities the first wins: in ROS 1 as listed, and in ROS 2 by name."""
    layers: dict[str, dict[str, Any]] = {}
    entries = _entries(mux.values, _INPUTS)
    for entry in entries if listed_order else sorted(entries):
        name, priority = policy_name(entry.partition(".")[2], layers), _priority(mux, entry)
        if priority == 0 and not is_controller(mux):
            mux.leave_out(entry, "twist_mux never passes an input of priority 0")
            continue
        timeout_s = mux.number(f"{entry}.timeout", 0.0)
        if timeout_s <= 0:
            timeout_s = _TIMEOUT_S
            mux.note(f"{entry}.timeout", f"the gate keeps no command for ever; assumed {timeout_s} s")
        topic = mux.topic(f"{entry}.topic", f"cmd_vel_{len(layers)}", required=True)
        layers[name] = {"topic": topic, "priority": priority, "timeout_s": timeout_s}
    return dict(sorted(layers.items(), key=lambda item: -item[1]["priority"]))


def locks_of(mux: Parameters) -> dict[str, dict[str, Any]]:
    locks: dict[str, dict[str, Any]] = {}
    for entry in _entries(mux.values, ("locks",)):
        topic = mux.topic(f"{entry}.topic", f"lock_{len(locks)}", required=True)
        lock = {"topic": topic, "priority": _priority(mux, entry)}
        # A heartbeat that is assumed away would fail open, so its timeout has no default once it is given.
        if mux.under(f"{entry}.timeout") and (timeout_s := mux.number(f"{entry}.timeout")) > 0:
            lock["timeout_s"] = timeout_s
        locks[policy_name(entry.partition(".")[2], locks)] = lock
    return locks
