"""A velocity decision with all that the lane read for it, taken from the engine at that moment."""

from msgspec import Struct

from decision_core.audit.explain_words import Line, cause_names, check_text, section, velocity_text
from decision_core.decisions import Check
from decision_core.effects import Drive
from decision_core.engine import Engine
from decision_core.events import ZERO, Velocity
from decision_core.motion.lane import VelocityLane

_POINT_BYTES = 8


class Moment(Struct):
    """`points` is as in `Sensed`, from the sources that were good; the oldest of them was `age_s` old."""

    drive: Drive
    measured: Velocity | None = None
    pose: tuple[float, float, float] | None = None
    rules: list[Check] = []
    sources: list[str] = []
    others: list[str] = []
    points: bytes = b""
    blocking: list[tuple[float, float]] = []
    age_s: float = 0.0


def capture(drive: Drive, engine: Engine | None) -> Moment:
    moment = Moment(drive)
    if engine is None or engine.motion is None or (base := engine.policy.base) is None:
        return moment
    state, now_s, fact = engine.state.motion, engine.world.clock.ros_s, engine.world.fact
    if base.odometry and now_s <= state.odometry.until_s:
        moment.measured, moment.pose = state.measured, state.pose
    for name, rule in engine.policy.rules.items():
        if rule.then != "deny" and (rule.layers is None or drive.layer in rule.layers):
            applies = rule.when.evaluate(fact)
            passed = None if applies is None else not applies
            moment.rules.append(
                Check(name, f"{rule.then} when {rule.when.text}", passed, rule.when.read(fact, {}))
            )
    for name, reading in state.readings.items():
        if base.sources[name].is_switch:
            moment.sources.append(f"{name}: {'active' if reading.touching else 'not active'}")
        elif problem := reading.feed.problem(now_s):
            moment.sources.append(f"{name}: {problem}")
        else:
            age_s = max(0.0, now_s - (now_s if reading.feed.stamp_s is None else reading.feed.stamp_s))
            moment.sources.append(f"{name}: {len(reading.points) // _POINT_BYTES} points, {age_s:.2f} s old")
            moment.points += reading.points
            moment.age_s = max(moment.age_s, age_s)
    moment.others = [
        _other(engine.motion, name, request.velocity)
        for name, request in state.requests.items()
        if name != drive.layer and now_s <= request.until_s
    ]
    moment.blocking = engine.motion.blocking_points()
    return moment


def _other(lane: VelocityLane, layer: str, velocity: Velocity) -> str:
    return f"{layer} asked for {velocity_text(velocity)}; lost: {cause_names(lane.why_masked(layer))}"


def drive_verdict(drive: Drive) -> str:
    if not drive.reasons or drive.velocity == drive.requested:
        return "passed" if drive.layer else "idle"
    return "stopped" if drive.velocity == ZERO else "limited"


def describe_moment(moment: Moment) -> list[Line]:
    drive = moment.drive
    head = [f"Requested by {drive.layer}: {velocity_text(drive.requested)}"] if drive.requested else []
    head.append(f"Sent: {velocity_text(drive.velocity)}")
    if moment.measured and moment.pose:
        head.append(
            f"Measured: {velocity_text(moment.measured)}, at ({moment.pose[0]:.2f}, {moment.pose[1]:.2f})"
        )
    head += [f"Because: {reason}" for reason in drive.reasons]
    inside = [f"{len(moment.blocking)} inside the envelope of the request"] if moment.blocking else []
    return [
        *section(f"Velocity: {drive_verdict(drive)}", head),
        *section("Rules", (check_text(rule, "clear", "APPLIES") for rule in moment.rules)),
        *section("Sources", moment.sources + inside),
        *section("Other layers", moment.others),
    ]
