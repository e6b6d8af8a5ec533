"""What the envelope rests on: shapes against shapely, sectors, and what a reading shows."""

from cmath import exp
from math import inf, pi, radians

import numpy as np
import pytest
import shapely

from decision_core.motion import coverage as sectors
from decision_core.motion.coverage import ALL, Coverage, members
from decision_core.motion.shapes import Shape, pose_after, seen_after
from decision_core.motion.sight import Sight
from decision_core.motion.state import Reading
from decision_core.world.freshness import Feed

DART = [(0.6, 0.1), (-0.3, 0.4), (-0.1, 0.0), (-0.4, -0.25)]
SQUARE = [(1, 1), (-1, 1), (-1, -1), (1, -1)]
OUTLINES = {"anticlockwise": DART, "clockwise": DART[::-1], "closed": [*DART, DART[0]]}
DISC = Shape(0.2)

# A warning from NumPy would be printed by the node on every scan.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def distances_m(points):
    return shapely.distance(shapely.Polygon(DART), shapely.points(points.real, points.imag))


def scattered(count):
    return np.random.default_rng(0).uniform(-1, 1, (count, 2)) @ [1, 1j]


def test_a_constant_velocity_is_an_arc_or_a_line():
    assert pose_after((1.0, 0.0, 2.0), pi / 4) == pytest.approx((0.5 + 0.5j, 1j))
    assert pose_after((0.0, 1.0, -2.0), pi / 4) == pytest.approx((0.5 + 0.5j, -1j))
    assert pose_after((1.0, 2.0, 0.0), 3.0) == (3 + 6j, 1)
    assert seen_after(np.array([0.5 + 1.5j]), (1.0, 0.0, 2.0), pi / 4) == pytest.approx([1])


@pytest.mark.parametrize("outline", OUTLINES)
def test_clearance_is_the_signed_distance_from_the_outline(outline):
    level_with_corners = [complex(x / 10, y) for _, y in DART for x in range(-9, 9)]
    points, body = np.concatenate([scattered(300), level_with_corners]), shapely.Polygon(DART)
    dots = shapely.points(points.real, points.imag)
    expected_m = shapely.distance(body.exterior, dots) * np.where(shapely.contains(body, dots), -1, 1)
    assert Shape(None, OUTLINES[outline]).clearance_m(points) == pytest.approx(expected_m, abs=1e-9)


def test_a_shape_knows_how_far_it_reaches():
    dart = Shape(None, DART)
    assert (dart.box, dart.reach_m) == ((-0.4, 0.6, -0.25, 0.4), pytest.approx(abs(0.6 + 0.1j)))
    assert (DISC.box, DISC.reach_m, DISC.swing_m) == ((-0.2, 0.2, -0.2, 0.2), 0.2, 0)
    ring = np.exp(2j * pi * np.arange(24) / 24)
    assert DISC.outline(0.05) == pytest.approx(0.25 * ring)
    assert dart.outline(0.05) == pytest.approx(np.ravel([complex(*c) + 0.05 * ring for c in DART]))


def test_a_ray_leaves_the_shape_at_its_margin():
    exits_m = DISC.exit_m(0.1 + 0j, np.array([1, -1, 1j]), 0.05)
    assert exits_m == pytest.approx([0.15, 0.35, 0.229], abs=0.006)
    assert DISC.exit_m(0.1j, np.array([1j, -1j]), 0.05) == pytest.approx([0.15, 0.35], abs=0.006)
    assert DISC.exit_m(0.5 + 0j, np.array([1 + 0j]), 0.05) == [0]


@pytest.mark.parametrize("outline", OUTLINES)
@pytest.mark.parametrize("velocity", [(0.5, 0.2, 0.0), (0.3, -0.2, 1.5), (-0.2, 0.0, -2.0), (0.0, 0.0, 1.0)])
def test_contact_is_the_first_time_that_a_point_comes_within_the_margin(outline, velocity):
    points = scattered(60)
    points = points[distances_m(points) > 0.051]
    times_s = Shape(None, OUTLINES[outline]).contact_s(points, 0.05, velocity)
    met = np.isfinite(times_s)
    assert 0 < met.sum() < len(points)
    touches = [seen_after(point, velocity, t) for point, t in zip(points[met], times_s[met], strict=True)]
    assert distances_m(np.array(touches)) == pytest.approx(0.05)
    for time_s in np.arange(0, 6.3, 0.1):
        assert (distances_m(seen_after(points, velocity, time_s))[times_s > time_s] > 0.05).all()


@pytest.mark.parametrize(
    ("y_m", "time_s"), [(0.0, 0.5), (1.0, 0.5), (-1.0, 0.5), (1.001, inf), (-1.001, inf)]
)
def test_an_edge_meets_points_along_its_whole_length_and_no_others(y_m, time_s):
    assert Shape(None, SQUARE).contact_s(np.array([complex(2, y_m)]), 0.0, (2.0, 0.0, 0.0)) == [time_s]


def test_sectors_wrap_around():
    assert members(sectors.around(0, 2)) == [0, 1, 2, 70, 71]
    assert members(sectors.around(9, 0)) == [9]
    assert members(sectors.between(radians(-9), radians(6))) == [0, 1, 70, 71]
    assert members(sectors.between(radians(10), radians(20))) == [2, 3, 4]
    assert members(ALL ^ sectors.between(0, radians(345))) == [70, 71]
    assert sectors.between(-pi, pi) == sectors.between(0, 1e9) == ALL
    assert [sectors.sector_of(*each) for each in [(1, 0.04), (1, 0.05), (0, 1), (1, -0.05)]] == [0, 1, 18, 71]


def test_a_coverage_and_its_points_survive_packing():
    coverage = Coverage(0.25 - 0.5j, 3.5, 0b1011, 1 << 71)
    assert Coverage.unpack(coverage.pack()) == coverage
    points = sectors.unpack_points(sectors.pack_points(np.array([1 + 2j, -0.5j])))
    assert (points.tolist(), points.dtype) == ([1 + 2j, -0.5j], np.complex128)


def reading(*points, origin=0j, range_m=3.0, seen=ALL, blind=0, stamp_s=5.0, received_s=6.0):
    packed = sectors.pack_points(np.array(points, complex))
    feed = Feed("any", inf, stamp_s, received_s)
    return Reading(feed, packed, Coverage(origin, range_m, seen, blind).pack())


def sight(*readings, shape=DISC):
    return Sight(shape, 0.05, dict(zip("abc", readings, strict=False)))


def test_sources_are_joined_and_the_oldest_dates_them():
    ahead, left = sectors.around(0, 9), sectors.around(18, 2)
    joined = sight(
        reading(1, 2, seen=ahead, blind=left),
        reading(3, stamp_s=4.0, seen=sectors.around(18, 1), blind=1 << 40),
        reading(4, seen=0),
    )
    assert [joined.source_of(index) for index in range(4)] == ["a", "a", "b", "c"]
    assert (joined.points.tolist(), joined.stamp_s, joined.open_m) == ([1, 2, 3, 4], 4.0, -inf)
    assert (joined.seen, members(joined.blind)) == (ahead | sectors.around(18, 1), [16, 20, 40])
    assert [sight(reading(stamp_s=stamp_s)).stamp_s for stamp_s in (6.1, None)] == [6.0, 6.0]
    assert (sight().stamp_s, sight().seen, sight().blind) == (inf, 0, 0)
    with pytest.raises(IndexError, match="0"):
        joined.source_of(4)


@pytest.mark.parametrize(("points", "open_m"), [((), 2.25), ((1j, 2), 0.75)])
def test_open_space_ends_at_the_nearest_point_or_the_shortest_range(points, open_m):
    assert sight(reading(*points, origin=0.5j)).open_m == pytest.approx(open_m)


def test_a_box_holds_the_points_on_its_edges():
    points = [0.5, 1, 1.5, 0, -0.5, 0.5 + 1j, 0.5 + 1.5j, 0.5 - 1j, 0.5 - 1.5j]
    inside = sight(reading(*points)).within(0.0, 1.0, -1.0, 1.0)
    assert inside.tolist() == [True, True, False, True, False, True, False, True, False]


def test_the_quick_tests_for_empty_space_are_exact_whatever_was_asked_before():
    draw, points = np.random.default_rng(2).uniform, np.array([0.5 + 0.25j, -0.5 - 0.125j, 0.625j, -0.5j])
    kept, answers = sight(reading(*points)), set()
    for _ in range(400):
        back, front, right, left = draw(0, 0.7, 4) * [-1, 1, -1, 1]
        empty = not any(back <= p.real <= front and right <= p.imag <= left for p in points)
        assert kept.is_empty(back, front, right, left) == empty
        x_m, radius_m = draw(-0.7, 0.7), draw(0, 0.55)
        path = shapely.LineString([(0, 0), (x_m, 0)])
        clear = shapely.distance(path, shapely.points(points.real, points.imag)).min() > radius_m
        assert kept.is_clear_along(x_m, radius_m) == clear
        answers.add((empty, bool(clear)))
    assert len(answers) == 4
    assert (sight(reading()).is_empty(-9, 9, -9, 9), sight(reading()).is_clear_along(9, 9)) == (True, True)
    assert not sight(reading(0.5)).is_empty(-0.5, 0.5, -1, 1)
    assert not sight(reading(0.75)).is_clear_along(0.5, 0.25)


def test_the_quick_tests_reuse_their_last_answer_where_it_covers_the_next():
    kept = sight(reading(2, -2, 2j, -2j))
    assert (kept.is_empty(-1, 1, -1, 1), kept.is_clear_along(0.5, 0.2)) == (True, True)
    kept.points = None
    assert kept.is_empty(-1.9, 1.9, -1.9, 1.9)
    assert [kept.is_clear_along(*ask) for ask in [(0.25, 1.49), (1.0, 0.99), (-0.5, 0.99)]] == [True] * 3


@pytest.mark.parametrize(
    ("seen", "blind", "in_view"),
    [
        (sectors.around(0, 8), 0, [0, 1, 2, 70, 71]),
        (sectors.around(0, 8), sectors.around(10, 1), [0, 1, 2, 3, 4, 5, 70, 71]),
        (sectors.around(0, 7), 0, [0, 1, 71]),
        (sectors.around(18, 0), 0, [16, 17, 18, 19, 20]),
        (ALL ^ 0b110, 0b110, [0, *range(3, 72)]),
    ],
)
def test_a_direction_is_in_view_well_inside_a_wide_field_or_along_a_narrow_one(seen, blind, in_view):
    each = sight(reading(seen=seen, blind=blind))
    assert [sector for sector in range(72) if each.view_m(sector)] == in_view


def test_the_view_is_the_longest_range_less_the_footprint_and_its_margin():
    each = sight(reading(origin=0.25 + 0.5j), reading(range_m=1.0), shape=Shape(None, DART))
    assert [each.view_m(sector) for sector in (0, 18, 36, 0)] == pytest.approx([2.6, 3.05, 2.3, 2.6])
    assert sight(reading(range_m=0.1)).view_m(0) == 0


def test_something_unseen_is_taken_to_stand_just_outside_the_margin():
    assert sight(reading(seen=ALL ^ 1 << 18, blind=1 << 18)).hidden == pytest.approx([0.3j], abs=0.005)


def test_each_side_has_its_clearance_unless_it_is_blind_or_out_of_view():
    points = [1.0 * exp(0.7j), 2.0 * exp(0.9j), -0.5j, -0.7j]
    assert sight(reading(*points)).sides_m() == pytest.approx([0.8, 1.8, 2.8, 0.3, 0.3])
    assert sight(reading(range_m=1.0)).sides_m() == pytest.approx([0.8] * 5)
    assert sight(reading(-1, seen=sectors.around(0, 9))).sides_m() == pytest.approx(
        [2.8, None, None, None, 0.8]
    )
    assert sight(reading(seen=0)).sides_m() == [None] * 5
    for blind, known in ((8, [False, True]), (9, [False, False]), (10, [True, False])):
        sides_m = sight(reading(seen=ALL ^ 1 << blind, blind=1 << blind)).sides_m()
        assert [side_m is not None for side_m in sides_m] == [*known, True, True, False]


def test_a_view_is_worked_out_once_for_each_reading():
    each = sight(reading())
    first_m, each.coverages = each.view_m(0), {}
    assert each.view_m(0) == first_m > 0


def test_a_ray_is_followed_in_63_steps_and_its_margin_counts_as_inside():
    assert Shape(32.0).exit_m(8 + 0j, np.array([1 + 0j]), 23.0) == [47]


def test_a_shape_at_rest_meets_nothing():
    assert Shape(0.2).contact_s(np.array([1 + 0j]), 0.05, (0.0, 0.0, 0.0)) == [inf]
