"""A policy with a skill for each kind of target, and timeouts that a loaded machine cannot miss."""

from std_msgs.msg import Bool

from support.live import wait_for

SLOW_S = 60
BASE = {
    "radius_m": 0.2,
    "max_speed_mps": 0.5,
    "max_turn_radps": 1.5,
    "envelope": {"reaction_s": 0.1, "brake_mps2": 2},
    "odometry": {"timeout_s": SLOW_S},
    "layers": {"nav": {"topic": "cmd_vel_nav", "priority": 10}, "nudge": {"priority": 20}},
    "sources": {"scan": {"topic": "scan", "timeout_s": SLOW_S}},
}
GO = {
    "description": "Drive to {x_m} m",
    "params": {"x_m": {"min": 0, "max": 9}},
    "maintains": ["not door_shut"],
    "observations": [],
    "stop_timeout_s": SLOW_S,
    "target": {
        "action": "navigate",
        "type": "nav2_msgs/action/NavigateToPose",
        "message": {"pose": {"header": {"frame_id": "map"}, "pose": {"position": {"x": "{x_m}"}}}},
    },
}


def skill(description, target, params=None, **more):
    return {"description": description, "target": target, "params": params or {}, "observations": [], **more}


POLICY = {
    "base": BASE,
    "stops": {"estop": {"topic": "estop"}},
    "facts": {"door_shut": {"topic": "door_shut", "type": "std_msgs/msg/Bool", "timeout_s": None}},
    "observers": {"scene": {"topic": "observations", "lifetime_s": 600}},
    "proposers": {"agent": {}, "trusted": {"level": "L1"}},
    "review": {"s1": None, "permit_s": SLOW_S, "evidence_wait_s": SLOW_S},
    "skills": {
        "go": GO,
        "say": skill(
            "Say {text}",
            {"topic": "speech", "type": "std_msgs/msg/String", "message": {"data": "{text}"}},
            {"text": {"type": "text"}},
        ),
        "beep": skill(
            "Beep",
            {"topic": "beep", "type": "std_msgs/msg/UInt8", "message": {"data": "{tone}"}},
            {"tone": {"type": "integer", "min": 0, "max": 1000}},
        ),
        "light": skill(
            "Switch the light",
            {"service": "light", "type": "std_srvs/srv/SetBool", "message": {"data": "{on}"}},
            {"on": {"type": "boolean"}},
        ),
        "ring": skill("Ring", {"service": "nobody_home", "type": "std_srvs/srv/Trigger"}),
        "nudge": skill("Nudge", {"velocity": {"forward_mps": "0.15", "duration_s": "1"}}, layer="nudge"),
        "inspect": skill(
            "Inspect",
            {"topic": "speech", "type": "std_msgs/msg/String", "message": {"data": "inspecting"}},
            observations=["shelf"],
        ),
    },
}


def set_door(probe, shut):
    probe.publish("door_shut", Bool(data=shut), readers=2)
    wait_for(lambda: probe.client.status().facts["door_shut"] is shut, "the door's state")


def expect_served(probe, *targets):
    """Waits until the gate has discovered these controllers, and its sensors."""

    def served():
        entry = probe.diagnostic("wiring")
        return entry and not any(f"serves {target}" in entry.message for target in targets)

    wait_for(served, lambda: probe.diagnostic("wiring"))
    wait_for(lambda: not {("no_data", "scan"), ("no_data", "odom")} & set(probe.holds()), "the sensors")
