"""The TurtleBot 3 example between stand-ins for Nav2, a joystick and the wheels; and its markers."""

import pytest
from ruamel.yaml import YAML
from visualization_msgs.msg import Marker, MarkerArray

from decision_core.cli.main import main
from decision_core.storage.policy_file import shipped
from support.action_client import sender
from support.controllers import GoalController
from support.live import DEADLINE_S, running, wait_for
from support.scenarios import only_zero_follows
from support.workshop import expect_served

pytestmark = pytest.mark.ros
NAV, DOCK, JOYSTICK = "cmd_vel_monitored", "cmd_vel_dock", "cmd_vel_joy"


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    from nav2_msgs.action import NavigateToPose  # The Jazzy run collects this file without it.

    with running(tmp_path_factory.mktemp("nav2"), shipped("examples/turtlebot3.yaml")) as (_, probe):
        probe.nav2 = GoalController(probe, NavigateToPose, "nav2/navigate_to_pose")
        probe.send = sender(probe, NavigateToPose, "navigate_to_pose")
        yield probe


@pytest.fixture
def probe(live):
    live.obstacle_m = None
    live.sensors_on()
    for topic in (NAV, DOCK, JOYSTICK):
        live.stream(topic, None)
    live.nav2.goals.clear()
    expect_served(live, "nav2/navigate_to_pose")
    wait_for(lambda: live.client.resume().ok and not live.holds(), live.holds)
    return live


def goal():
    from nav2_msgs.action import NavigateToPose

    message = NavigateToPose.Goal()
    message.pose.header.frame_id, message.pose.pose.position.x = "map", 2.0
    return message


def test_a_joystick_takeover_pauses_goals_until_they_are_resumed(probe):
    first = probe.send(goal())
    assert probe.nav2.expect_goal().request == goal()
    probe.drive(0.2, topic=NAV)
    probe.expect_velocity(0.2)

    probe.drive(-0.1, topic=JOYSTICK)
    probe.expect_velocity(-0.1)
    assert first.end()[0] == "aborted"
    assert probe.nav2.cancelled == probe.nav2.goals
    assert not probe.client.resume().ok

    probe.stream(JOYSTICK, None)
    only_zero_follows(probe)
    status, result = probe.send(goal()).end()
    assert (status, len(probe.nav2.goals)) == ("aborted", 1)
    assert "decision-gate resume" in result.error_msg

    assert main(["resume", "--namespace", probe.namespace, "--timeout", str(DEADLINE_S)]) == 0
    last = probe.send(goal())
    probe.expect_velocity(0.2)
    probe.nav2.end(probe.nav2.expect_goal(2))
    assert last.end()[0] == "succeeded"


def test_nav2_cannot_drive_for_a_goal_that_went_around_the_gate(probe):
    probe.drive(0.2, topic=NAV)
    wait_for(lambda: any(subject == "nav" for _, subject in probe.holds()), probe.holds)
    only_zero_follows(probe)


@pytest.mark.parametrize("reading_m", [0.08, 0.0], ids=["within the margin", "too near to measure"])
def test_only_the_docking_server_may_close_in_on_the_dock(probe, reading_m):
    ranges = [reading_m if 150 < beam < 210 else 3.0 for beam in range(360)]
    probe.stream("scan", lambda: probe.scan(ranges))
    probe.drive(0.15, topic=JOYSTICK)
    probe.expect_hold("obstacle" if reading_m else "blind_sector", "scan")
    only_zero_follows(probe)

    probe.stream(JOYSTICK, None)
    since = len(probe.sent)
    probe.drive(0.15, topic=DOCK)
    wait_for(lambda: any(forward > 0 for forward, _ in probe.velocities(since)), probe.holds)
    assert max(forward for forward, _ in probe.velocities(since)) <= 0.1


def test_markers_show_the_envelope_and_what_blocks_it(probe):
    arrays = probe.record("decision_gate/markers", MarkerArray)

    def drawn(*expected):
        shown = {each.ns: each for each in arrays[-1].markers if each.action == Marker.ADD} if arrays else {}
        return set(shown) == set(expected) and shown

    def front_m(marker):
        return max(point.x for point in marker.points)

    probe.obstacle_m = 0.08
    probe.drive(0.2, topic=JOYSTICK)
    only_zero_follows(probe)
    arrays.clear()
    shown = wait_for(lambda: drawn("envelope", "requested", "blocking"), "all three markers")
    assert {marker.header.frame_id for marker in shown.values()} == {"base_link"}
    assert [point.x for point in shown["blocking"].points] == pytest.approx([0.08] * 11, abs=1e-3)
    assert front_m(shown["envelope"]) == pytest.approx(0.04 + 0.05, abs=0.005)
    assert front_m(shown["requested"]) > 0.15

    probe.obstacle_m = None
    assert front_m(wait_for(lambda: drawn("envelope"), "the envelope alone")["envelope"]) > 0.15


def test_a_guard_zone_is_drawn_in_its_own_shape(tmp_path):
    corners = [(0.0, -0.3), (0.6, -0.3), (0.6, 0.3), (0.0, 0.3)]
    policy = YAML(typ="safe").load(shipped("examples/turtlebot3.yaml"))
    policy["base"]["guards"] = {"front": {"polygon_m": corners, "then": "stop"}}
    with running(tmp_path, policy) as (_, probe):
        arrays = probe.record("decision_gate/markers", MarkerArray)
        (zone,) = (each for each in wait_for(lambda: arrays)[-1].markers if each.ns == "guard/front")
    assert {(round(point.x, 3), round(point.y, 3)) for point in zone.points} == set(corners)
    assert zone.points[0] == zone.points[-1]
