"""An imported policy passes `check`, and drives the engine as twist_mux and the collision monitor would."""

import pytest

from decision_core import events as ev
from decision_core.cli.main import main
from decision_core.storage.policy_file import load_policy
from support.sensing import Robot

MUX = """\
twist_mux:
  ros__parameters:
    topics:
      nav: {topic: nav_vel, timeout: 0.5, priority: 10}
      joy: {topic: joy_vel, timeout: 0.2, priority: 100}
    locks:
      pause: {topic: pause, timeout: 0.0, priority: 100}
"""
DOTTED = """\
/**:
  ros__parameters:
    topics.nav.topic: nav_vel
    topics.nav.timeout: 0.5
    topics.nav.priority: 10
    topics.joy: {topic: joy_vel, timeout: 0.2, priority: 100}
    locks.pause.topic: pause
    locks.pause.priority: 100
"""
LISTED = """\
topics:
- {name: nav, topic: nav_vel, timeout: 0.5, priority: 10}
- {name: joy, topic: joy_vel, timeout: 0.2, priority: 100}
locks:
- {name: pause, topic: pause, timeout: 0, priority: 100}
"""
SQUARE = "[[0.5, 0.5], [0.5, -0.5], [-0.5, -0.5], [-0.5, 0.5]]"
FRONT = [(0.45, y / 100) for y in range(4)]


def monitor(zone="action_type: stop", shape=f"type: polygon, points: '{SQUARE}'", more=""):
    return f"""\
collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    polygons: [Zone]
    Zone: {{{shape}, {zone}}}
    observation_sources: [scan]
    scan: {{topic: scan}}
    {more}
"""


def nested(namespace, text):
    return f"{namespace}:\n" + "".join(f"  {line}\n" for line in text.splitlines())


@pytest.fixture
def imported(tmp_path, capsys):
    """The policy, or None on exit 2, and standard error."""

    def run(*texts, words=()):
        files = [tmp_path / f"参数 {number}.yaml" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text.encode())
        status, (out, err) = main(["import", *map(str, files), *words]), capsys.readouterr()
        if status:
            assert (status, out, err.count("\n")) == (2, "", 1)
            return None, err
        (tmp_path / "policy.yaml").write_text(out, encoding="utf-8")
        return load_policy(tmp_path / "policy.yaml"), err

    return run


def sent(policy, points, forward=0.0, turn=0.0, sideways=0.0, layer="nav"):
    robot = Robot(policy)
    robot.look(*points)
    return robot.ask(forward, turn, sideways, layer).velocity


@pytest.mark.parametrize(
    "texts",
    [
        [DOTTED],
        [LISTED],
        [nested("twist_mux", LISTED)],
        [nested("/**", MUX)],
        [MUX.replace("twist_mux", "/*/twist_mux")],
        [nested("robot1", MUX)],
        ["\ufeff" + MUX.replace("\n", "\r\n")],
        [
            MUX.partition("    locks:")[0],
            "twist_mux:\n  ros__parameters:\n    locks:" + MUX.partition("locks:")[2],
        ],
        [MUX.replace("    locks:", "twist_mux:\n  ros__parameters:\n    locks:")],
        [MUX.replace("0.2", "'0.2'")],
    ],
)
def test_every_form_of_twist_mux_gives_the_same_policy(imported, texts):
    assert imported(*texts)[0] == imported(MUX)[0] is not None


def test_priorities_timeouts_and_locks_behave_as_in_twist_mux(imported):
    robot = Robot(imported(MUX)[0])
    assert robot.ask(2.5, 3.0, 0.4).velocity == (2.5, 0.4, 3.0)
    assert robot.ask(0.1, layer="joy").velocity == (0.1, 0, 0)
    assert robot.ask(0.3) is None
    robot.wait(0.25)
    assert robot.ask(0.3).velocity == (0.3, 0, 0)
    robot.send(ev.Signal("pause", True))
    assert robot.ask(0.3).velocity == ev.ZERO
    assert robot.ask(0.1, layer="joy").velocity == (0.1, 0, 0)


def test_a_lock_with_a_timeout_is_a_heartbeat(imported):
    robot = Robot(imported(MUX.replace("timeout: 0.0", "timeout: 0.3"))[0])
    assert robot.ask(0.3).velocity == ev.ZERO
    robot.send(ev.Signal("pause", False))
    assert robot.ask(0.3).velocity == (0.3, 0, 0)


@pytest.mark.parametrize(("text", "first"), [(MUX, "joy"), (LISTED, "nav")])
def test_of_equal_priorities_the_same_one_wins(imported, text, first):
    robot = Robot(imported(text.replace("priority: 10}", "priority: 100}"))[0])
    robot.ask(0.1, layer="nav"), robot.ask(0.2, layer="joy")
    assert robot.last.layer == first


@pytest.mark.parametrize(
    ("zone", "points", "asked", "expected"),
    [
        ("action_type: stop", FRONT, (0.4, 0.2), ev.ZERO),
        ("action_type: stop", FRONT, (-0.4, 0.0), ev.ZERO),
        ("action_type: stop", FRONT[:3], (0.4, 0.2), (0.4, 0, 0.2)),
        ("action_type: stop", [(0.51, y) for _, y in FRONT], (0.4, 0.2), (0.4, 0, 0.2)),
        ("action_type: stop, max_points: 2", FRONT[:3], (0.4, 0.2), ev.ZERO),
        ("action_type: stop, max_points: 3", FRONT[:3], (0.4, 0.2), (0.4, 0, 0.2)),
        ("action_type: stop, enabled: False", FRONT, (0.4, 0.2), (0.4, 0, 0.2)),
        ("action_type: slowdown", FRONT, (0.4, 0.2), (0.2, 0, 0.1)),
        ("action_type: slowdown, slowdown_ratio: 0.25", FRONT, (0.4, 0.2), (0.1, 0, 0.05)),
        ("action_type: limit, linear_limit: 0.1", FRONT, (0.4, 0.2), (0.1, 0, 0.05)),
        ("action_type: limit, angular_limit: 0.1", FRONT, (0.4, 0.2), (0.2, 0, 0.1)),
        ("action_type: limit", FRONT, (0.4, 0.2), (0.4, 0, 0.2)),
        ("action_type: approach", [(1.0, y) for _, y in FRONT], (0.5, 0.0), (0.25, 0, 0)),
        ("action_type: approach", [(1.0, y) for _, y in FRONT], (-0.5, 0.0), (-0.5, 0, 0)),
        ("action_type: approach", FRONT, (-0.5, 0.0), ev.ZERO),
    ],
)
def test_zones_act_as_in_the_collision_monitor(imported, zone, points, asked, expected):
    assert sent(imported(monitor(zone))[0], points, *asked) == pytest.approx(expected, abs=1e-4)


def test_humbles_flat_list_of_points_is_the_same_polygon(imported):
    flat = "type: polygon, points: [0.5, 0.5, 0.5, -0.5, -0.5, -0.5, -0.5, 0.5]"
    assert imported(monitor(shape=flat))[0] == imported(monitor())[0] is not None


def case(name, points, bounds):
    return f"{name}: {{points: '{points}', theta_min: -1.0, theta_max: 1.0, {bounds}}}"


@pytest.mark.parametrize(
    ("holonomic", "ahead", "behind"),
    [
        (False, "linear_min: 0.0, linear_max: 1.0", "linear_min: -1.0, linear_max: 0.0"),
        (
            True,
            "linear_min: 0.0, linear_max: 1.0, direction_start_angle: -1.0, direction_end_angle: 1.0",
            "linear_min: 0.0, linear_max: 1.0, direction_start_angle: 2.0, direction_end_angle: -2.0",
        ),
    ],
)
def test_a_velocity_polygon_follows_the_command(imported, holonomic, ahead, behind):
    cases = case("ahead", SQUARE, ahead), case("behind", "[[0, 1], [0, -1], [-1, 0]]", behind)
    shape = f"type: velocity_polygon, holonomic: {holonomic}, velocity_polygons: [ahead, behind]"
    policy, _ = imported(monitor(shape=", ".join([shape, *cases])))
    assert [sent(policy, FRONT, forward)[0] for forward in (0.3, -0.3, -1.5)] == [0, -0.3, 0]


@pytest.mark.parametrize(
    ("costmap", "edge_m"),
    [("robot_radius: 0.39", 0.4), (f"robot_radius: 0.1, footprint: '{SQUARE}', footprint_padding: 0.1", 0.6)],
)
def test_an_approach_takes_the_costmaps_footprint(imported, costmap, edge_m):
    whole = f"local_costmap: {{local_costmap: {{ros__parameters: {{{costmap}}}}}}}\n"
    whole += "amcl: {ros__parameters: {alpha1: 0.2}}\n"
    policy, err = imported(whole + monitor("action_type: approach, min_points: 1", "type: polygon"))
    assert sent(policy, [(1.0, 0.0)], 0.5)[0] == pytest.approx((1.0 - edge_m) / 2, abs=1e-4)
    assert "not carried over: amcl" in err


def test_a_silent_source_stops_after_its_timeout(imported):
    robot = Robot(imported(monitor(more="source_timeout: 1.0"))[0])
    robot.look()
    robot.wait(0.9)
    assert robot.ask(0.3).velocity == (0.3, 0, 0)
    robot.wait(0.2)
    assert robot.ask(0.3).velocity == ev.ZERO


def test_a_monitor_after_the_mux_binds_every_layer_and_before_it_only_its_own(imported):
    after, _ = imported(MUX, monitor())
    before, _ = imported(MUX.replace("nav_vel", "cmd_vel"), monitor())
    assert [sent(after, FRONT, 0.3, layer=name)[0] for name in ("nav", "joy")] == [0, 0]
    assert [sent(before, FRONT, 0.3, layer=name)[0] for name in ("nav", "joy")] == [0, 0.3]
    assert (after.base.output.topic, before.base.layers["nav"].topic) == ("cmd_vel", "cmd_vel_smoothed")


@pytest.mark.parametrize(
    ("given", "words", "topic"),
    [
        ("<robot_namespace>/scan", (), "scan"),
        ("/$(var ns)/front/scan", (), "front/scan"),
        ("$(var ns)/scan", ("--var", "ns=/r1"), "/r1/scan"),
        ("$(env SCAN rear_scan)", (), "rear_scan"),
        ("$(var topic)", (), "scan"),
        ("substitute_me", (), "scan"),
    ],
)
def test_launch_substitutions_are_filled_in_or_named(imported, given, words, topic):
    policy, err = imported(monitor().replace("topic: scan}", f"topic: '{given}'}}"), words=words)
    assert (policy.base.sources["scan"].topic, "scan.topic: assumed" in err) == (topic, not words)


@pytest.mark.parametrize(("given", "remedy"), [("$(var t)", "see --var"), ("substitute_me", "in the policy")])
def test_var_is_advised_only_where_it_would_work(imported, given, remedy):
    assert remedy in imported(monitor().replace("topic: scan}", f"topic: '{given}'}}"))[1]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (monitor(more="future_option: 3"), "not carried over: future_option"),
        (
            monitor(more="Spare: {type: circle, radius: 1.0}"),
            ":10: Spare: not carried over: it is not listed",
        ),
        (monitor(more="enabled: false"), "Zone: not carried over: the whole monitor is disabled"),
        (monitor(more="source_timeout: 0.0"), "assumed 2.0 s"),
        (monitor(more="cmd_vel_out_topic: out"), "is given more than once"),
        (monitor(shape="type: polygon, polygon_sub_topic: zone"), "this `stop` zone is MISSING"),
        (monitor("action_type: approach", "type: polygon"), "assumed a footprint"),
        (monitor("action_type: stop, trigger_consecutive_points: 3"), "Zone.trigger_consecutive_points"),
        (monitor().replace("[Zone]", "[Zone, Gone]"), "`Gone` is listed but not defined"),
        (monitor(more="map: {type: costmap}").replace("[scan]", "[scan, map]"), "will NOT see its obstacles"),
        (
            MUX.replace("timeout: 0.2", "timeout: 0.0"),
            "topics.joy.timeout: the gate keeps no command for ever",
        ),
        (MUX.replace("priority: 10}", "priority: 0}"), "never passes an input of priority 0"),
        (MUX.replace("priority: 10}", "priority: 300}"), "counts as 255"),
        (nested("robot1", MUX), "namespace /robot1"),
    ],
)
def test_nothing_is_dropped_or_assumed_in_silence(imported, text, note):
    policy, err = imported(text)
    assert (policy is not None, note in err) == (True, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no twist_mux or collision_monitor parameters"),
        (monitor().replace("collision_monitor", "collision_detector"), "holds no"),
        ("a: [", "not valid YAML"),
        (MUX.replace("priority: 10}", "priority: high}"), ":4: topics.nav.priority: should be a number"),
        (MUX.replace("nav_vel", "nav vel"), "is no ROS topic name"),
        (monitor(shape="type: circle, radius: $(var r)"), "give it with --var"),
        (monitor(shape="type: circle, radius: -1.0"), "radius_m"),
        (monitor(shape="type: polygon, points: '[[1, 1], [0, 0], [1, 0], [0, 1]]'"), "crosses itself"),
        (monitor(shape="type: polygon, points: '[[1, 1, 0], [0, 0, 0], [1, 0]]'"), "[x, y] corners"),
        (monitor("action_type: halt"), "`halt` is not stop"),
        (monitor().replace("{topic: scan}", "{type: costmap}"), "reads only sources of a type"),
        (nested("r1", MUX) + nested("r2", MUX), "r1/twist_mux, r2/twist_mux; choose one with --node"),
    ],
)
def test_bad_input_names_file_and_cause(imported, text, cause):
    policy, err = imported(text)
    assert (policy, "参数 0.yaml" in err, cause in err) == (None, True, True)


def test_one_of_several_robots_can_be_chosen(imported):
    fleet = nested("r1", MUX) + nested("r2", MUX.replace("nav_vel", "other_vel"))
    assert imported(fleet, words=["--node", "/r2"])[0].base.layers["nav"].topic == "other_vel"


@pytest.mark.parametrize(
    ("name", "layers", "locks", "guards"),
    [
        ("twist_mux/clearpath_common", 4, 1, 0),
        ("twist_mux/husarion_panther_mux_controller", 3, 0, 0),
        ("twist_mux/husky_humble", 3, 1, 0),
        ("twist_mux/husky_ros1_list_form", 4, 1, 0),
        ("twist_mux/upstream_locks", 1, 3, 0),
        ("twist_mux/upstream_topics", 4, 0, 0),
        ("collision_monitor/alliander_panther", 1, 0, 2),
        ("collision_monitor/nav2_upstream", 1, 0, 1),
        ("collision_monitor/robotino_base", 1, 0, 0),
        ("collision_monitor/turtlebot3_burger", 1, 0, 3),
    ],
)
def test_real_robots_files(imported, shared_data, name, layers, locks, guards):
    policy, _ = imported((shared_data / "configs" / f"{name}.yaml").read_text())
    assert (len(policy.base.layers), len(policy.base.locks), len(policy.base.guards)) == (
        layers,
        locks,
        guards,
    )
    assert sent(policy, [], 0.9, 0.5, layer=next(iter(policy.base.layers))) == (0.9, 0, 0.5)
