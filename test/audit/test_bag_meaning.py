"""An audit says what the live gate would have done: topics, clocks, frames, and the hints that follow."""

from math import cos, inf, pi, sin

import pytest

from decision_core.audit.bags.run import Options
from decision_core.events import S1Answered
from decision_core.reasons import BadInput
from support.bags import START_S, audit, clock, counts, drive, stamped, write_bag
from support.harness import scripted_finding
from support.sensing import cloud, msg, ranges_with, scan, transforms, twist

DRIVE = (20, 10, 10)
OPEN = [4.0] * 360


@pytest.fixture
def record(tmp_path):
    def write(*parts):
        records = sorted((each for part in parts for each in part), key=lambda each: each[0])
        return write_bag(tmp_path / f"bag{len(list(tmp_path.iterdir()))}", records)

    return write


def renamed(records, **names):
    """None drops a topic."""
    return [(t, name, m) for t, topic, m in records if (name := names.get(topic[1:], topic))]


def only(records, topic, name):
    return [(t, name, m) for t, each, m in records if each == topic]


def steady(step, now_s):
    return twist(0.3)


def cruise(**changes):
    return drive(**{"ranges": lambda _: OPEN, "command": steady} | changes)


def advice(result):
    return {key: value for hint in result.hints for key, value in hint.settings.items()}


def test_topics_are_found_in_a_namespace_and_by_type(record):
    names = {"cmd_vel": "/r1/cmd_vel", "scan": "/lidar/front", "odom": "/ekf", "tf_static": "/r1/tf_static"}
    result = audit(record(renamed(drive(), **names), only(drive(), "/cmd_vel", "/measured")))
    assert counts(result) == DRIVE
    assert set(result.topics.values()) == set(names.values())


def test_the_policys_names_come_before_the_recorded_output_and_other_scans(record):
    bag = record(cruise(), only(drive(), "/cmd_vel", "/cmd_vel_nav"), only(drive(), "/scan", "/stable_scan"))
    result = audit(bag)
    assert counts(result) == (30, 10, 0)
    assert result.notes[0].startswith("Not audited: /cmd_vel.")


@pytest.mark.parametrize(
    ("topic", "key"),
    [("scan", "base.sources.scan"), ("odom", "base.odometry"), ("cmd_vel", "base.layers.nav")],
)
def test_an_ambiguous_topic_lists_the_choices_and_the_setting(record, topic, key):
    bag = record(renamed(drive(), **{topic: "/one"}), only(drive(), f"/{topic}", "/two"))
    with pytest.raises(BadInput, match=f"/one, /two; choose one with --set {key}.topic=TOPIC"):
        audit(bag)
    assert counts(audit(bag, {f"{key}.topic": "/two"})) == DRIVE


def test_a_masked_layers_commands_count_as_stopped(record):
    teleop = [(START_S + 1.05, "/cmd_vel_teleop", twist(0.1))]
    result = audit(record(renamed(cruise(), cmd_vel="/cmd_vel_nav"), teleop))
    assert (counts(result), result.reasons, result.seconds_stopped) == ((36, 0, 5), {"masked teleop": 5}, 0)


def test_a_recorded_stop_latches_and_another_bool_does_not(record):
    pressed = msg("std_msgs/Bool", True)
    result = audit(record(cruise(), [(START_S + 1, "/lights", pressed), (START_S + 3, "/estop", pressed)]))
    assert result.reasons == {"stop_latched estop": 10}


def test_a_rule_reads_a_recorded_fact(record):
    settings = {
        "facts": {"load.kg": {"topic": "load", "type": "std_msgs/msg/Float32", "timeout_s": 9.0}},
        "rules.heavy": {"when": "load.kg > 20"},
        "facts.load.kg.scale": 10.0,
    }
    loads = [(START_S + at_s, "/load", msg("std_msgs/Float32", kg)) for at_s, kg in ((0, 1.0), (2.5, 3.0))]
    assert audit(record(cruise(), loads), settings).reasons == {"rule heavy": 15}
    assert audit(record(cruise()), settings).stopped == 40


def test_a_command_to_stand_still_is_never_stopped(record):
    result = audit(record(cruise(ranges=lambda _: None, command=lambda *_: twist())))
    assert (counts(result), result.seconds_stopped) == ((40, 0, 0), 0)
    assert "Every command is zero" in result.notes[0]
    assert not audit(record(cruise())).notes


def test_stamped_commands_from_just_before_the_recording_pass(record):
    assert counts(audit(record(cruise(command=lambda _, now_s: stamped(now_s - 0.3, 0.3))))) == (40, 0, 0)


@pytest.mark.parametrize("rate", [0.3, 1.0, 4.0])
@pytest.mark.parametrize("published", [True, False])
def test_simulation_stamps_with_wall_clock_receipts(record, rate, published):
    gap = drive(start_s=50.0, ranges=lambda step: None if 20 <= step < 30 else OPEN)
    ticks = [(50 + n / 50, "/clock", clock(50 + n / 50)) for n in range(200 * published)]
    result = audit(record((START_S + t / rate, topic, m) for t, topic, m in (*gap, *ticks)))
    assert list(result.reasons) == ["speed_limit max_speed_mps", "stale scan"]
    assert result.stopped in (5, 6)  # one scan is exactly as old as its timeout
    assert ("/clock" in result.clock) == published


@pytest.mark.parametrize("skew_s", [-3600.0, -0.19, 0.45, 86_400.0])
def test_a_recorder_on_another_clock_changes_nothing(record, skew_s):
    assert counts(audit(record((t + skew_s, topic, m) for t, topic, m in drive()))) == DRIVE


def test_odometry_that_is_held_up_is_no_jump_of_its_clock(record):
    late = [
        (max(t, START_S + 1.45) if topic == "/odom" and t > START_S + 1 else t, topic, m)
        for t, topic, m in cruise()
    ]
    assert set(audit(record((t + 99, topic, m) for t, topic, m in late)).reasons) <= {"stale odom"}


def test_the_clock_recovers_from_a_pause_of_the_simulation(record):
    paused = [(START_S + t + 30 * (t > 14.95), topic, m) for t, topic, m in cruise(seconds=20, start_s=1.0)]
    assert audit(record(paused)).passed >= 190


def test_s1_judges_recorded_observations_for_a_rule(record, monkeypatch):
    class Scripted:
        def __init__(self, policy, deliver):
            self.deliver, self.ready, self.close = deliver, dict, dict

        def submit(self, ask):
            keys = tuple(part.key() for part in ask.parts)
            self.deliver(S1Answered(keys, tuple(map(scripted_finding, ask.parts)), "scripted"))

    monkeypatch.setattr("decision_core.reviewers.service.ReviewService.for_policy", Scripted)
    said = [
        (START_S + at_s, "/floor", msg("std_msgs/String", text)) for at_s, text in ((0, "dry"), (3, "wet"))
    ]
    settings = {
        "observers.floor": {"topic": "floor", "type": "String"},
        "rules.wet.when": "hazard.slippery_floor",
    }
    assert audit(record(cruise(), said), settings).reasons == {"rule wet": 10}


def test_one_sensor_on_another_clock_is_refused_as_it_would_be_live(record):
    behind = [(t + 5, topic, m) for t, topic, m in only(drive(start_s=START_S - 5), "/scan", "/scan")]
    bag = record(renamed(drive(), scan=None), behind)
    assert audit(bag).reasons == {"clock_skew scan": 40}
    assert counts(audit(bag, options=Options(restamp=True))) == DRIVE


def test_a_stall_of_the_recorder_is_no_stall_of_the_robot(record):
    order = {"/cmd_vel": 1, "/scan": 2, "/odom": 3}
    stalled = [
        (
            START_S + 1.6 + order[topic] / 1e3 + (t - START_S) / 1e4 if 0.35 < t - START_S < 1.65 else t,
            topic,
            m,
        )
        for t, topic, m in drive()
    ]
    result = audit(record(stalled))
    assert counts(result) == DRIVE
    assert result.seconds_stopped == pytest.approx(1.0, abs=0.01)
    assert "stalled" in result.notes[0]


def test_a_real_silence_stops_the_robot_between_commands_too(record):
    late = cruise(
        ranges=lambda step: None if 10 < step < 20 else OPEN, command=lambda n, _: n == 14 and twist(0.3)
    )
    result = audit(record(late))
    assert (counts(result), result.reasons) == ((1, 0, 0), {"stale scan": 0})
    assert result.seconds_stopped == pytest.approx(0.4, abs=0.06)


def test_a_leap_of_decades_in_the_receive_times_takes_no_time(record):
    bag = record([(1.0, "/cmd_vel", twist(0.3))], drive())
    assert audit(bag, {"base.max_accel_mps2": 99.0}).commands == 41


def test_the_mount_comes_from_tf_however_late_it_was_recorded(record):
    late = [(START_S + 3 if topic == "/tf_static" else t, topic, m) for t, topic, m in drive()]
    assert counts(audit(record(late))) == DRIVE
    assert counts(audit(record(drive(yaw=pi)))) == (30, 10, 0)


def test_a_mount_on_the_moving_tf_is_followed(record):
    links = [(t, "/tf", transforms(t, "base_link", "laser")) for t in (START_S + n / 10 for n in range(40))]
    assert counts(audit(record(renamed(drive(), tf_static=None), links))) == DRIVE


@pytest.mark.parametrize("base", ["base_footprint", "r1/base_link", "chassis"])
def test_another_base_frame_is_found(record, base):
    result = audit(record(drive(base=base)))
    assert (counts(result), result.frame) == (DRIVE, base)
    assert f"`{base}` is the robot's frame" in result.notes[0]


def body(step):
    return ranges_with(0.15, -2, 2)


def with_a_cloud():
    ring = [(3 * cos(n / 50), 3 * sin(n / 50), 0.5) for n in range(315)]
    return [(t, "/points", cloud(t, ring)) if topic == "/scan" else (t, topic, m) for t, topic, m in cruise()]


def sideways(step, now_s):
    return twist(-0.2, 0.1)


@pytest.mark.parametrize(
    ("records", "cause", "keys"),
    [
        (lambda: renamed(cruise(), scan=None), "no_data scan", {"base.sources"}),
        (with_a_cloud, "no_data scan", {"base.sources.scan"}),
        (lambda: renamed(cruise(), odom=None), "no_data odom", {"base.odometry"}),
        (lambda: renamed(cruise(), tf_static=None), "no_transform scan", {"base.sources.scan.mount"}),
        (
            lambda: cruise(ranges=lambda n: None if n % 9 else OPEN),
            "stale scan",
            {"base.sources.scan.timeout_s"},
        ),
        (
            lambda: cruise(ranges=lambda _: ranges_with(0, -40, 40)),
            "blind_sector scan",
            {"base.sources.scan.zero"},
        ),
        (
            lambda: cruise(ranges=lambda _: ranges_with(0.01, -40, 40)),
            "blind_sector scan",
            {"base.sources.scan.below_min"},
        ),
        (
            lambda: cruise(ranges=lambda n: [inf] * 360 if n > 9 else OPEN),
            "invalid_data scan",
            {"base.sources.scan.all_lost"},
        ),
        (lambda: cruise(ranges=body), "obstacle scan", {"base.self_masks_m"}),
        (
            lambda: cruise(ranges=lambda n: ranges_with(0.13, 89, 89) if 9 < n < 14 else OPEN),
            "obstacle scan",
            {"base.radius_m", "base.margin_m"},
        ),
        (lambda: cruise(command=lambda *_: twist(0.9, 0, 2.0)), "speed_limit max_speed_mps", None),
        (lambda: cruise(command=sideways), "speed_limit drive", {"base.drive"}),
    ],
)
def test_a_misfit_is_never_clear_and_its_hint_lifts_it(record, records, cause, keys):
    bag = record(records())
    result = audit(bag)
    assert result.reasons[cause] > 0
    assert advice(result).keys() == (keys or {"base.max_speed_mps", "base.max_turn_radps"})
    assert counts(audit(bag, advice(result))) == (40, 0, 0)


def test_no_timeout_is_suggested_for_a_sensor_that_died(record):
    result = audit(record(cruise(seconds=6, ranges=lambda step: OPEN if step < 5 else None)))
    assert not advice(result)
    assert "an outage" in result.hints[0].text


def test_pauses_in_the_commands_name_the_layers_timeout(record):
    result = audit(record(cruise(command=lambda step, _: step % 8 == 0 and twist(0.3))))
    assert advice(result)["base.layers.nav.timeout_s"] == 0.9


def test_reversing_out_of_the_lidars_view_is_stopped(record):
    front = [
        (t, "/scan", scan(t, [4.0] * 180, "laser", -pi / 2, pi / 180)) for t, *_ in only(drive(), "/odom", "")
    ]
    result = audit(record(renamed(cruise(command=lambda *_: twist(-0.2)), scan=None), front))
    assert (result.reasons, "may_creep" in result.hints[0].text) == ({"blind_sector scan": 40}, True)
