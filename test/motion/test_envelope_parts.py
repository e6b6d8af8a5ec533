"""Each question that the envelope answers, at its boundary and with the reason that it gives."""

from math import inf, pi

import numpy as np
import pytest

from decision_core.events import ZERO
from decision_core.motion import caps
from decision_core.motion.coverage import ALL, Coverage, around, pack_points
from decision_core.motion.envelope import Envelope, pressed
from decision_core.motion.shapes import Shape, pose_after
from decision_core.motion.sight import Sight
from decision_core.motion.state import Reading
from decision_core.policy.motion import Base
from decision_core.policy.rules import Limit
from decision_core.reasons import Code, Reason
from decision_core.world.freshness import Feed
from support.sensing import BASE

BOX = {"radius_m": None, "polygon_m": [[0.4, 0.3], [0.4, -0.3], [-0.4, -0.3], [-0.4, 0.3]]}
FREE = (1.0, None)
AHEAD = (0.5, 0.0, 0.0)


def base(**changes):
    return Base.model_validate({**BASE, "drive": "omni", **changes})


def scene(*points, range_m=10.0, seen=ALL, blind=0, **changes):
    """An envelope, and a scan with these points beside a sonar that sees nothing."""
    settings = base(**changes)
    envelope = Envelope(settings, settings.envelope)
    packed, coverage = pack_points(np.array(points, complex)), Coverage(0j, range_m, seen & ~blind, blind)
    readings = {
        "sonar": Reading(Feed("sonar"), b"", Coverage(0j, range_m, 0).pack()),
        "scan": Reading(Feed("scan"), packed, coverage.pack()),
    }
    return envelope, Sight(envelope.footprint, settings.margin_m, readings)


def obstacle(detail):
    return Reason(Code.OBSTACLE, "scan", detail)


@pytest.mark.parametrize(
    ("velocity", "reach_m"), [((0.24, 0.32, 0.0), 0.22), ((0, 0, -2.0), 0.8), ((0.4, 0.0, 0.4), 0.33)]
)
def test_space_is_open_only_beyond_the_reach_of_a_stop(velocity, reach_m):
    for spare_m in (-0.001, 0.001):
        envelope, sight = scene(-0.55 - reach_m - spare_m, **BOX)
        assert envelope.is_open(sight, velocity, 0.1) == (spare_m > 0)


@pytest.mark.parametrize(
    ("velocity", "found"),
    [((1, 0, 0), [0]), ((0, -1, 0), [2]), ((0, 0, 1), [0, 2]), ((0, 0, -1), [1]), (ZERO, [])],
)
def test_the_start_of_a_motion_presses_on_the_points_that_it_nears(velocity, found):
    points = np.array([0.39 - 0.2j, -0.39 - 0.2j, -0.3 - 0.29j])
    is_pressed = pressed(Shape(None, BOX["polygon_m"]), points, velocity)
    assert (is_pressed.dtype, is_pressed.nonzero()[0].tolist()) == (bool, found)


def test_an_obstacle_is_named_with_its_source_and_place():
    envelope, sight = scene(-1, 0.315)
    reason = obstacle("a point at (0.31, 0.00) is 0.11 m from the footprint")
    assert envelope.clear_share(sight, AHEAD, 0.0, False) == (pytest.approx(0.4), reason)
    assert envelope.clear_share(sight, ZERO, 0.0, False) == FREE
    envelope, sight = scene(1, -0.1, 0.1 + 0.05j)
    reason = obstacle("a point at (0.10, 0.05) is inside the footprint")
    assert envelope.clear_share(sight, AHEAD, 0.0, False) == (0.0, reason)


@pytest.mark.parametrize(("x_m", "share"), [(0.2520, 0.0), (0.2521, 0.0204)])
def test_a_crawl_is_a_stop(x_m, share):
    envelope, sight = scene(x_m)
    assert envelope.clear_share(sight, AHEAD, 0.0, False)[0] == pytest.approx(share, abs=1e-4)


@pytest.mark.parametrize(
    ("ahead", "age_s", "speed_mps", "share"),
    [
        (0.262, 0.0, 0.5, 0.2),
        (0.258, 0.0, 0.5, 0.072),
        (0.276, 0.2, 0.5, 0.2),
        (0.274, 0.2, 0.5, 0.11),
        (0.262, 0.2, 0.05, 1.0),
        (0.26, 0.1, 0.1, 0.313),
    ],
)
def test_a_robot_within_its_margin_creeps_only_where_it_keeps_the_clearance_that_it_has(
    ahead, age_s, speed_mps, share
):
    envelope, sight = scene(0.23j, ahead)
    assert envelope.clear_share(sight, (speed_mps, 0.0, 0.0), age_s, False)[0] == pytest.approx(
        share, abs=1e-3
    )


@pytest.mark.parametrize(
    ("point", "measured", "asked", "share"),
    [
        (0.43, AHEAD, AHEAD, 0.8),
        (0.43, AHEAD, (0.3, 0.4, 1.0), 1.0),
        (0.43j, (0.0, 0.5, 0.0), (0.2, 0.5, 0.0), 0.8),
        (0.26, (0.124, 0.0, 0.0), AHEAD, 1.0),
        (0.26, (0.126, 0.0, 0.0), AHEAD, 0.088),
        (0.4, AHEAD, (0.0, 0.5, 0.0), 1.0),
        (0.4, AHEAD, AHEAD, 0.0),
    ],
)
def test_a_command_may_keep_up_only_as_much_of_the_measured_motion_as_can_be_stopped(
    point, measured, asked, share
):
    envelope, sight = scene(point)
    found, reason = envelope.momentum_share(sight, asked, measured, 0.0)
    assert found == pytest.approx(share, abs=1e-3)
    assert reason is None if share == 1 else reason.detail.startswith("at the measured velocity, a point at")


def test_old_data_and_turning_count_towards_the_measured_motion():
    envelope, sight = scene(0.43)
    assert envelope.momentum_share(sight, AHEAD, AHEAD, 0.04)[0] == pytest.approx(0.756, abs=1e-3)
    assert envelope.momentum_share(sight, AHEAD, AHEAD, 0.05)[0] == 0
    envelope, sight = scene(0.3 + 0.37j, **BOX)
    assert envelope.momentum_share(sight, (0.2, 0, -0.8), (0.2, 0, 0.8), 0.0) == FREE
    assert envelope.momentum_share(sight, (0.2, 0, -0.1), (0.2, 0, 0.8), 0.0)[0] == 0


def unseen(subject, detail):
    return Reason(Code.BLIND_SECTOR, subject, detail)


def test_what_is_not_seen_is_named_with_the_sources_concerned():
    envelope, sight = scene(blind=around(0, 3))
    blind = "leads through a sector with no valid readings"
    assert envelope.seen_share(sight, AHEAD, 0.0) == (0.0, unseen("scan", f"the way {blind}"))
    assert envelope.path_fault(sight, AHEAD, 1.0, False) == unseen("scan", f"the path {blind}")
    envelope, sight = scene(seen=around(0, 9), range_m=0.335)
    short = unseen("sonar, scan", "only 0.09 m is in view that way")
    assert envelope.seen_share(sight, AHEAD, 0.1) == (pytest.approx(0.4), short)
    assert envelope.seen_share(sight, (0, 0.5, 0), 0.0) == (
        0,
        unseen("sonar, scan", "that way is not in view"),
    )
    assert envelope.seen_share(sight, (0.1, 0, 0), 0.0) == FREE


def test_a_path_is_followed_into_a_blind_sector_that_the_next_moments_would_miss():
    envelope, sight = scene(blind=around(36, 1))
    assert envelope.seen_share(sight, (0.2, 0, 1.0), 0.0) == FREE
    assert envelope.path_fault(sight, (0.2, 0, 1.0), 1.0, False) is None
    assert envelope.path_fault(sight, (0.2, 0, 1.0), 6.0, False).code == "blind_sector"


@pytest.mark.parametrize(
    ("point", "may_dock", "fault"),
    [
        (0.9, False, obstacle("1.3 s along the path, a point at (0.90, 0.00) is 0.70 m from the footprint")),
        (0.91, False, None),
        (0.9, True, None),
        (0.1, True, obstacle("a point at (0.10, 0.00) is inside the footprint")),
        (0.24, True, None),
        (0.24, False, obstacle("a point at (0.24, 0.00) is 0.04 m from the footprint")),
    ],
)
def test_a_path_and_its_stop_must_be_clear_unless_the_layer_may_dock(point, may_dock, fault):
    envelope, sight = scene(point)
    assert envelope.path_fault(sight, AHEAD, 1.0, may_dock) == fault


@pytest.mark.parametrize(
    ("near", "far_m", "clear"),
    [
        (0.23j, 0.2295, True),
        (0.23j, 0.2285, False),
        (0.21j, 0.2095, False),
        (-0.1, 0.24, False),
        (-1, 0.2495, False),
    ],
)
def test_a_path_from_within_the_margin_may_keep_the_clearance_that_it_starts_with(near, far_m, clear):
    envelope, sight = scene(near, complex(0.5, far_m))
    assert (envelope.path_fault(sight, AHEAD, 1.0, False) is None) == clear


@pytest.mark.parametrize(
    ("velocity", "duration_s", "range_m", "place"),
    [
        (AHEAD, 1.0, 0.91, None),
        (AHEAD, 1.0, 0.9, "0.66, 0.00"),
        (AHEAD, 1.0, 0.26, "0.04, 0.00"),
        ((0.25, 0.0, 0.5), 64 * pi - 0.15625, 1.24, "0.00, 1.00"),
        ((0.25, 0.0, 0.5), 64 * pi - 0.15625, 1.26, None),
        ((0.0, 0.0, 1.0), 9.0, 0.1, None),
    ],
)
def test_a_path_stays_in_view_however_many_laps_it_makes(velocity, duration_s, range_m, place):
    envelope, sight = scene(range_m=range_m)
    fault = place and unseen("sonar, scan", f"the path is out of view at ({place})")
    assert envelope.path_fault(sight, velocity, duration_s, False) == fault


def test_the_blocking_points_are_those_inside_the_envelope():
    envelope, sight = scene(0.5, 0.53125, 0.5625, 0.3j, -0.125)
    assert envelope.blocking(sight, AHEAD, 0.1).tolist() == [0.5, 0.53125, -0.125]


@pytest.mark.parametrize(
    ("limit", "share"),
    [({"speed_mps": 0.25}, 0.5), ({"speed_mps": 0.5}, 1), ({"turn_radps": 0.5}, 0.25), ({"speed_mps": 0}, 0)],
)
def test_a_cap_gives_the_share_that_meets_it(limit, share):
    assert caps.limit_share(Limit(**limit), (0.3, 0.4, -2.0)) == share


def test_rounding_never_takes_a_velocity_over_its_cap():
    speeds = np.random.default_rng(0).uniform(0.3, 9, 500).tolist()
    capped = [speed * caps.limit_share(Limit(speed_mps=0.3), (speed, 0, 0)) for speed in speeds]
    assert 0.3 - 1e-12 < min(capped) <= max(capped) <= 0.3
    assert [caps.scaled((1, 2, inf), share) for share in (-1, 0, 0.5, 1.5)] == [
        ZERO,
        ZERO,
        (0.5, 1, inf),
        (1, 2, inf),
    ]


def test_a_limit_is_named_with_its_value():
    reasons = []
    assert caps.within_limits(base(drive="differential"), (0.4, 0.4, 0.0), reasons) == (0.4, 0, 0)
    assert caps.within_limits(base(), (0.0, 1.0, 0.0), reasons) == (0, 0.5, 0)
    assert [reason.detail for reason in reasons] == [
        "a differential base cannot move sideways",
        "the limit is 0.5",
    ]


@pytest.mark.parametrize(
    ("last", "asked", "sent", "limits"),
    [
        ((0, 0.25, 0), (0, 0.5, 0), (0, 0.375, 0), ["max_accel_mps2"]),
        ((0.5, 0, 0), (0, 0.5, 0), (0, 0.125, 0), ["max_accel_mps2"]),
        ((0.5, 0, 0.5), (-0.5, 0, -1), (-0.125, 0, -0.25), ["max_accel_mps2", "max_turn_accel_radps2"]),
        ((0.125, 0, -0.5), (0.25, 0, -0.75), (0.25, 0, -0.75), []),
        ((0.5, 0, 0), (1e-12, 0, 0), (1e-12, 0, 0), []),
    ],
)
def test_only_what_is_added_to_the_last_velocity_is_ramped(last, asked, sent, limits):
    reasons = []
    assert caps.ramped(base(max_accel_mps2=1, max_turn_accel_radps2=2), asked, last, 0.125, reasons) == sent
    assert reasons == [Reason(Code.ACCEL_LIMIT, name) for name in limits]


def test_either_ramp_works_alone_and_a_vanishing_speed_is_not_divided_by():
    assert caps.ramped(base(max_turn_accel_radps2=2), (0.5, 0, 1), ZERO, 0.125, []) == (0.5, 0, 0.25)
    assert caps.ramped(base(max_accel_mps2=1), (0.5, 0, 1), ZERO, 0.125, []) == (0.125, 0, 1)
    assert caps.ramped(base(max_accel_mps2=1), (1e-12, 0, 0), ZERO, 0.0, []) == (1e-12, 0, 0)


def test_even_the_slowest_motion_presses():
    assert pressed(Shape(0.2), np.array([0.1 + 0j]), (0.001, 0, 0)).all()


@pytest.mark.parametrize("way", [1, -1, 1j, -1j])
@pytest.mark.parametrize("spare_m", [-0.001, 0.001])
def test_a_long_path_of_a_polygon_is_checked_to_its_end_in_each_direction(way, spare_m):
    edge_m = 0.4 if way.real else 0.3
    envelope, sight = scene(way * (edge_m + 0.05 + 0.4 * 4.25 + spare_m), **BOX)
    fault = envelope.path_fault(sight, (0.4 * way.real, 0.4 * way.imag, 0.0), 4.0, False)
    assert (fault is None) == (spare_m > 0)


def test_a_path_that_can_begin_is_refused_for_what_lies_along_it():
    envelope, sight = scene(0.253)
    assert envelope.path_fault(sight, AHEAD, 1.0, False).detail.startswith("0.0 s along the path")


@pytest.mark.parametrize("shape", [{}, BOX], ids=["round", "box"])
def test_the_exact_sweep_is_skipped_in_a_corridor_and_kept_for_one_reading(monkeypatch, shape):
    sweeps, contact_s = [], Shape.contact_s
    monkeypatch.setattr(Shape, "contact_s", lambda *args: sweeps.append(len(args[1])) or contact_s(*args))
    half_m, front_m = (0.3, 0.4) if shape else (0.2, 0.2)
    walls = [complex(x / 10, side * (half_m + 0.1)) for x in range(-9, 9) for side in (-1, 1)]
    envelope, sight = scene(*walls, front_m + 0.4, **shape)
    assert envelope.clear_share(sight, (0.5, 0.0, 0.1), 0.0, False) == FREE
    assert envelope.momentum_share(sight, AHEAD, AHEAD, 0.0) == FREE
    assert sweeps == []
    shares = [envelope.clear_share(sight, AHEAD, age_s, False)[0] for age_s in (0.3, 0.4)]
    assert (1 > shares[0] > shares[1], len(sweeps)) == (True, 1)
    assert sweeps[0] < (2 if shape else len(walls))


@pytest.mark.parametrize(("ahead_m", "passes"), [(0.351, True), (0.349, False)])
def test_an_unseen_place_matters_within_the_robots_reach_its_margin_and_a_look_ahead(ahead_m, passes):
    envelope, sight = scene(blind=around(36, 0))
    sight.hidden = np.array([0.2 + ahead_m + 0j])
    assert (envelope.seen_share(sight, AHEAD, 0.0) == FREE) == passes


@pytest.mark.parametrize("velocity", [(0.4, 0.0, 0.1), (0.0, 0.4, 0.1)])
def test_a_long_curve_of_a_polygon_is_checked_far_from_the_straight_line(velocity):
    envelope, sight = scene(pose_after(velocity, 10.0)[0], **BOX)
    assert envelope.path_fault(sight, velocity, 10.0, False).code == "obstacle"


def test_a_point_that_the_exact_sweep_misses_gives_no_reason():
    envelope, sight = scene(0.3 - 0.25j)
    assert envelope.clear_share(sight, (0.5, 0.0, 1.5), 0.0, False) == FREE


def test_turning_weighs_as_the_speed_that_it_gives_the_farthest_corner():
    envelope, sight = scene(0.3 + 0.37j, **BOX)
    shares = [
        envelope.momentum_share(sight, (0.2, 0, turn), (0.2, 0, 0.8), 0.0)[0] for turn in (-0.19, -0.21)
    ]
    assert shares == [0, 1]


def test_each_boundary_itself_is_on_its_stated_side():
    """Powers of two, so that nothing is rounded."""
    exact = {"radius_m": 0.25, "margin_m": 0.125, "envelope": {"reaction_s": 0.25, "brake_mps2": 1}}
    envelope, sight = scene(0.625, **exact)
    assert envelope.path_fault(sight, AHEAD, 0.25, False) is None
    assert len(envelope.blocking(sight, AHEAD, 0.0)) == 0
    envelope, sight = scene(0.5, **exact)
    assert envelope.momentum_share(sight, AHEAD, AHEAD, 0.0)[0] > 0
    envelope, sight = scene(0.38, **exact)
    assert envelope.momentum_share(sight, AHEAD, (0.125, 0.0, 0.0), 0.0) == FREE
    envelope, sight = scene(0.25, **exact)
    assert envelope.clear_share(sight, AHEAD, 0.0, False)[1].detail.endswith("is inside the footprint")
    envelope, sight = scene(range_m=0.875, **exact)
    assert envelope.path_fault(sight, AHEAD, 0.75, False) is None
    envelope, sight = scene(blind=around(36, 0), **exact)
    sight.hidden = np.array([1.25 + 0j])
    assert envelope.path_fault(sight, AHEAD, 1.75, False).code == "blind_sector"


def test_of_two_points_that_stop_a_motion_the_one_in_its_way_is_named():
    envelope, sight = scene(0.1, 0.21)
    assert envelope.clear_share(sight, AHEAD, 0.0, False)[1].detail.startswith("a point at (0.21, 0.00)")


def test_points_out_of_reach_are_not_swept(monkeypatch):
    sweeps, contact_s = [], Shape.contact_s
    monkeypatch.setattr(Shape, "contact_s", lambda *args: sweeps.append(len(args[1])) or contact_s(*args))
    envelope, sight = scene(0.4, 2, -3j)
    envelope.clear_share(sight, AHEAD, 0.0, False)
    assert sweeps == [1]


def test_the_shortcut_for_a_round_robot_covers_the_far_side_of_a_tight_curve():
    velocity = (0.5, 0.0, 1.5)
    envelope, sight = scene(pose_after(velocity, 0.975)[0] + 0.245j)
    assert envelope.clear_share(sight, velocity, 0.4, False)[0] < 1
