"""The example arm behind its proxies, with the gate and the watchdog in processes of their own."""

import json
import signal

import pytest
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from decision_core.cli.main import main
from decision_core.ros.interfaces import load_type
from decision_core.storage.policy_file import load_policy, shipped
from support.action_client import sender
from support.companions import companion
from support.controllers import GoalController
from support.live import running, wait_for
from support.workshop import SLOW_S, expect_served, skill

pytestmark = pytest.mark.ros
JOINTS = ["waist", "shoulder", "elbow"]
ARM, GRIPPER = "arm_controller/follow_joint_trajectory", "gripper_controller/gripper_cmd"
FOLLOW, GRIP = "control_msgs/action/FollowJointTrajectory", "control_msgs/action/GripperCommand"


def patient_example():
    policy = json.loads(load_policy(shipped("examples/arm.yaml")).to_json())
    policy["arm"]["timeout_s"] = policy["arm"]["wrench"]["timeout_s"] = SLOW_S
    policy["proposers"]["planner"]["level"], policy["review"] = "L1", {"s1": None, "permit_s": SLOW_S}
    policy["skills"]["move_arm"]["stop_timeout_s"] = SLOW_S
    belt = {"topic": "belt", "type": "std_msgs/msg/String", "cancel": {"data": "halt {skill}"}}
    policy["skills"]["convey"] = skill("Run the belt", belt)
    return policy


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with running(tmp_path_factory.mktemp("arm"), patient_example(), sensors=False) as (gate, probe):
        probe.gate, probe.speed, probe.force_n = gate, 0.0, 0.0
        probe.arm = GoalController(probe, load_type(FOLLOW), ARM)
        probe.gripper = GoalController(probe, load_type(GRIP), GRIPPER)
        probe.move = sender(probe, load_type(FOLLOW), f"gated/{ARM}")
        probe.grip = sender(probe, load_type(GRIP), f"gated/{GRIPPER}")
        probe.belt = probe.record("belt", String)

        def wrench():
            message = probe.stamped(WrenchStamped())
            message.wrench.force.z = probe.force_n
            return message

        def joints():
            return probe.stamped(JointState(name=JOINTS, position=[0.0] * 3, velocity=[probe.speed, 0, 0]))

        probe.stream("wrench", wrench)
        probe.stream("joint_states", joints)
        expect_served(probe, ARM, GRIPPER)
        yield probe


def feel(probe, speed=0.0, force_n=0.0):
    probe.speed, probe.force_n = speed, force_n
    wanted = {"joint.waist.velocity": speed, "wrench.force_n": force_n}
    wait_for(lambda: wanted.items() <= probe.client.status().facts.items(), "the arm's state")


@pytest.fixture
def probe(live):
    for seen in (live.arm.goals, live.arm.cancelled, live.gripper.goals):
        seen.clear()
    feel(live)
    return live


def turn(angle):
    point = JointTrajectoryPoint(positions=[angle, 0.0, 0.0], time_from_start=Duration(sec=5))
    return load_type(FOLLOW).Goal(trajectory=JointTrajectory(joint_names=JOINTS, points=[point]))


@pytest.mark.parametrize(("angle", "words"), [(-2.6, "arm_limit waist"), (2.0, "arm_limit seat")])
def test_a_trajectory_past_a_limit_is_denied_with_a_failing_code(probe, angle, words):
    status, result = probe.move(turn(angle)).end()
    assert (status, result.error_code) == ("aborted", result.INVALID_GOAL)
    assert words in result.error_string
    assert not probe.arm.goals


def test_a_trajectory_too_long_to_pass_on_whole_is_refused(probe):
    goal = turn(-1.0)
    goal.trajectory.points *= 4097
    assert "send it in parts" in probe.move(goal).end()[1].error_string


def test_the_wrench_withdraws_a_trajectory_which_is_stopped_only_once_the_joints_agree(probe):
    sent = probe.move(turn(-1.0))
    goal = probe.arm.expect_goal()
    assert goal.request == turn(-1.0)
    feel(probe, speed=0.25)
    feel(probe, speed=0.25, force_n=41.0)
    wait_for(lambda: [each.phase for each in probe.client.status().activities] == ["stopping"], "the cancel")
    feel(probe, speed=0.125)
    assert probe.arm.cancelled == [goal]
    assert [each.phase for each in probe.client.status().activities] == ["stopping"]
    assert not sent.future.done()
    feel(probe)
    status, result = sent.end()
    assert (status, result.error_code) == ("aborted", result.INVALID_GOAL)
    assert "wrench.force_n: it is 41, over 40" in result.error_string
    wait_for(lambda: probe.decisions[-1].outcome == "stopped", "the decision")


def test_a_grip_passes_only_with_a_bounded_effort(probe):
    goal = load_type(GRIP).Goal()
    goal.command.position = 0.02
    assert probe.grip(goal).end() == ("aborted", load_type(GRIP).Result(reached_goal=False))
    goal.command.max_effort = 10.0
    sent = probe.grip(goal)
    probe.gripper.end(probe.gripper.expect_goal(), position=0.03, stalled=True)
    assert sent.end() == ("succeeded", load_type(GRIP).Result(position=0.03, stalled=True))
    assert [each.request for each in probe.gripper.goals] == [goal]


@pytest.mark.parametrize("timeout", ["0", "nan", "inf"])
def test_a_watchdog_that_could_never_work_does_not_start(timeout):
    with pytest.raises(SystemExit, match="2"):
        main(["watchdog", "--timeout", timeout])


def test_the_watchdog_cancels_the_goal_of_a_killed_gate(probe, tmp_path):
    """It comes last, since it ends the gate."""
    with companion(tmp_path, "watchdog", "--namespace", probe.namespace, "--timeout", "2") as log:
        wait_for(lambda: any("can stop" in s and "not found" not in s for s in log().splitlines()), log)
        probe.move(turn(-1.0))
        goal = probe.arm.expect_goal()
        assert probe.gate.end(signal.SIGKILL) == -signal.SIGKILL
        wait_for(lambda: probe.arm.cancelled == [goal], "the cancellation")
        wait_for(lambda: String(data="halt convey") in probe.belt, "the belt's stop")
        late = sender(probe, load_type(FOLLOW), ARM)(turn(-1.0))
        assert late.end()[0] == "cancelled"
