"""One proposal's latency through each way into the gate, and the command line's start-up.

The proposal is a preview at level L1, so that no model or disk is timed: only the way in and back.
The topic carries a velocity instead. The proxy carries a real trajectory to a controller, commit included.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from queue import SimpleQueue
from statistics import median, quantiles
from tempfile import TemporaryDirectory

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "36"}
sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
import mcp
from geometry_msgs.msg import TwistStamped
from rclpy.action import ActionClient
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from decision_core.events import Intent
from decision_core.policy.root import Policy
from decision_core.review import Candidate
from decision_core.ros.interfaces import load_type
from decision_core.storage.policy_file import shipped
from support.controllers import GoalController
from support.harness import Harness
from support.live import COMMAND, DEADLINE_S, running, wait_for
from support.sensing import BASE
from support.workshop import expect_served

CALLS, GOALS, STARTS = 200, 20, 7
SAY = {
    "description": "{action}",
    "observations": [],
    "target": {"topic": "speech", "type": "std_msgs/msg/String", "message": {"data": "{action}"}},
}
FOLLOW = "control_msgs/action/FollowJointTrajectory"
JOINTS = [f"joint_{number}" for number in range(6)]
JOINT = {"min": -3, "max": 3, "max_velocity": 1}
MOVE = {
    "description": "Move the arm",
    "observations": [],
    "params": {"goal": {"type": "message"}},
    "proxy": {"action": "gated/arm"},
    "target": {"action": "arm", "type": FOLLOW, "message": "{goal}"},
}
POLICY = {
    "proposers": {"agent": {"level": "L1"}},
    "review": {"s1": None},
    "skills": {"say": SAY, "move": MOVE},
    "base": BASE,
    "arm": {"joints": dict.fromkeys(JOINTS, JOINT), "timeout_s": DEADLINE_S},
}
ASK = {"skill": "say", "action": "Say hello"}


def timed_ms(call: Callable[[], object], count: int) -> list[float]:
    """The first call warms up, and is left out."""
    times_ms = []
    for _ in range(count + 1):
        start_s = time.perf_counter()
        assert call()
        times_ms.append((time.perf_counter() - start_s) * 1e3)
    return times_ms[1:]


def command(*words: object) -> bytes:
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, check=True).stdout


def through_library() -> list[float]:
    gate = Harness(Policy.model_validate(POLICY))

    def preview() -> bool:
        gate.effects.clear()
        gate.propose(Candidate(**ASK), intent=Intent.PREVIEW)
        return gate.decision().verdict == "allow"

    return timed_ms(preview, CALLS)


def through_topic(probe) -> list[float]:
    sent, speeds_mps = SimpleQueue(), (0.1 + number / 1e5 for number in range(CALLS + 1))
    probe.node.create_subscription(TwistStamped, "cmd_vel", lambda each: sent.put(each.twist.linear.x), 10)
    probe.drive(0.05, topic="nav")
    wait_for(lambda: not sent.empty() and sent.get() == 0.05, "the first velocity")
    probe.stream("nav", None)

    def drive() -> bool:
        probe.publisher("nav", TwistStamped).publish(probe.twist(speed_mps := next(speeds_mps)))
        while sent.get(timeout=DEADLINE_S) != speed_mps:
            pass
        return True

    return timed_ms(drive, CALLS)


def through_proxy(probe) -> dict[str, list[float]]:
    """From sending a goal to its result, with a controller that succeeds at once."""
    action, ends = load_type(FOLLOW), SimpleQueue()
    arm = GoalController(probe, action, "arm")
    arm.server.register_handle_accepted_callback(lambda goal: (goal.execute(), arm.end(goal)))
    client = probe.client.in_turn(ActionClient, probe.node, action, "gated/arm")
    probe.stream("joint_states", lambda: probe.stamped(JointState(name=JOINTS, position=[0.0] * 6)))
    expect_served(probe, "arm")
    wait_for(client.server_is_ready)

    def accepted(future) -> None:
        future.result().get_result_async().add_done_callback(lambda end: ends.put(end.result().result))

    def move(goal) -> bool:
        probe.client.in_turn(lambda: client.send_goal_async(goal).add_done_callback(accepted))
        result = ends.get(timeout=DEADLINE_S)
        assert not result.error_code, result.error_string
        return True

    rows = {}
    for count in (10, 1000):
        points = [
            JointTrajectoryPoint(positions=[step / 1001] * 6, velocities=[0.01] * 6, accelerations=[0.0] * 6)
            for step in range(1, count + 1)
        ]
        for step, point in enumerate(points, start=1):
            point.time_from_start = Duration(seconds=step / 10).to_msg()
        goal = action.Goal(trajectory=JointTrajectory(joint_names=JOINTS, points=points))
        rows[f"proxy ({count} waypoints)"] = timed_ms(partial(move, goal), GOALS)
    return rows


async def through_mcp(namespace: str) -> list[float]:
    words = [*COMMAND[1:], "mcp", "--namespace", namespace, "--timeout", "30"]
    server = mcp.StdioServerParameters(command=COMMAND[0], args=words, env=dict(os.environ))
    async with mcp.Client(server) as client:
        loop = asyncio.get_running_loop()

        def preview() -> bool:
            call = asyncio.run_coroutine_threadsafe(client.call_tool("robot_preview", ASK), loop)
            return call.result().structured_content["verdict"] == "allow"

        return await asyncio.to_thread(timed_ms, preview, CALLS)


def main() -> None:
    rows = {"library (the engine)": through_library()}
    with TemporaryDirectory() as folder:
        with redirect_stdout(StringIO()), running(folder, POLICY) as (gate, probe):  # it prints its log
            rows["topic (a velocity)"] = through_topic(probe)
            rows["ROS action"] = timed_ms(lambda: probe.client.preview(**ASK).verdict == "allow", CALLS)
            rows |= through_proxy(probe)
            rows["MCP"] = asyncio.run(through_mcp(gate.namespace))
        (cases := Path(folder) / "case.jsonl").write_text(json.dumps({"id": "one", **ASK}))
        rows["command line (a whole `decide`)"] = timed_ms(
            lambda: json.loads(command("decide", cases, "--policy", gate.policy_file))["verdict"] == "allow",
            STARTS,
        )
    rows["--help (target 200 ms)"] = timed_ms(lambda: command("--help"), STARTS)
    rows["check (target 500 ms)"] = timed_ms(lambda: command("check", shipped("service_robot.yaml")), STARTS)
    bare = [sys.executable, "-c", ""]
    rows["Python alone"] = timed_ms(lambda: subprocess.run(bare, check=True), STARTS)
    for name, times_ms in rows.items():
        slow_ms = quantiles(times_ms, n=20, method="inclusive")[-1]
        print(f"{name:34} median {median(times_ms):8.2f} ms   p95 {slow_ms:8.2f} ms")


if __name__ == "__main__":
    main()
