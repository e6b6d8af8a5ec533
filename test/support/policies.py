"""Small policies for tests of the action lane."""

from copy import deepcopy

from support.harness import Harness


def fact(timeout_s=None, **more):
    return {"topic": "state", "type": "std_msgs/msg/Float32", "timeout_s": timeout_s, **more}


def skill(description="Fetch it", **more):
    return {"description": description, "target": {"action": "act", "type": "pkg/action/Act"}, **more}


ARM = {
    "stops": {"estop": {"topic": "estop"}},
    "facts": {"battery": fact(), "door": fact(), "joint_speed": fact()},
    "rules": {"flat": {"when": "battery < 10"}},
    "skills": {
        "fetch": skill(
            "Fetch at {speed_mps} m/s",
            params={"speed_mps": {"min": 0, "max": 1, "default": 0.5}},
            resources=["arm"],
            target={"action": "fetch", "type": "pkg/action/Fetch", "message": {"speed": "{speed_mps}"}},
        ),
        "look": skill("Look around"),
    },
}


def merged(base, changes):
    result = deepcopy(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both else value
    return result


def arm(floor="dry", harness=None, **changes):
    """A gate for an arm, with a charged battery and one observation."""
    gate = Harness(merged(ARM, changes), **(harness or {}))
    gate.facts(battery=80.0)
    if floor:
        gate.see("floor", floor, lifetime_s=1000)
    return gate


def codes(record):
    return [reason.code for reason in record.reasons]
