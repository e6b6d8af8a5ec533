"""Ages, clock faults, observations, zones and the hazard facts."""

import pytest

from decision_core import events as ev
from decision_core import limits
from decision_core.effects import Notice
from decision_core.policy.root import Policy
from decision_core.review import Finding, Label
from support.policies import ARM, arm, fact
from support.sensing import Robot


def timed(**harness):
    return arm(facts={"door": fact(timeout_s=1)}, harness=harness)


def why(gate, name="door"):
    return gate.engine.world.facts.why_unknown(name, gate.ros_s)


@pytest.mark.parametrize(("ahead_s", "known"), [(0.19, True), (0.21, False), (-0.99, True), (-1.01, False)])
def test_a_stamp_on_another_clock_names_the_source_and_its_skew(ahead_s, known):
    gate = timed()
    gate.send(ev.FactsRead({"door": 1}, gate.ros_s + ahead_s))
    assert (gate.engine.world.fact("door") == 1) is known
    assert known or (why(gate).code, why(gate).subject) == ("clock_skew", "door")
    assert known or f"{abs(ahead_s):.2f} s" in why(gate).detail


def test_repeated_stamps_are_good_until_they_have_been_frozen_for_the_timeout():
    gate = timed()
    repeat = ev.FactsRead({"door": 1}, gate.ros_s)
    gate.wait(0.95, lambda: gate.send(repeat))
    assert gate.engine.world.fact("door") == 1
    gate.wait(0.1, lambda: gate.send(repeat))
    assert (gate.engine.world.fact("door"), why(gate).code) == (None, "stamp_frozen")


@pytest.mark.parametrize(
    ("sim_time", "step_s", "jump"),
    [(False, -0.01, True), (False, 0.9, False), (False, 1.2, True), (True, 2.0, False)],
)
def test_a_clock_jump_makes_timed_facts_and_observations_unknown(sim_time, step_s, jump):
    gate = arm(facts={"door": fact(timeout_s=9)}, harness={"started": ev.Started("run", sim_time=sim_time)})
    gate.facts(door=1)
    gate.ros_s, gate.steady_s = gate.ros_s + step_s, gate.steady_s + 0.05
    gate.send(ev.Tick())
    status = gate.engine.status()
    assert [n.reason.code for n in gate.of(Notice)] == ["clock_jump"] * jump
    assert (status.facts["door"] is None, status.observations[0].expired) == (jump, jump)
    assert status.facts["battery"] == 80


def test_a_stalled_clock_holds_until_it_moves():
    gate = timed()
    gate.steady_s += 0.6
    gate.send(ev.Tick())
    assert gate.engine.world.halted().code == "clock_stalled"
    gate.wait(0.05)
    assert gate.engine.world.halted() is None


def test_an_older_observation_does_not_replace_a_newer_one():
    gate = arm("wet")
    gate.send(ev.Observed("scene", "floor", "dry", stamp_s=gate.ros_s - 1))
    assert [seen.text for seen in gate.engine.status().observations] == ["wet"]


@pytest.mark.parametrize(
    ("text", "stamp_s", "code"),
    [
        ("dry", 5.0, "clock_skew"),
        ("dry", 9e9, "clock_skew"),
        ("dry " * limits.TEXT_CHARS, None, "over_limit"),
    ],
)
def test_an_observation_that_cannot_be_trusted_holds_until_a_good_one(text, stamp_s, code):
    gate = arm("wet")
    gate.send(ev.Observed("scene", "floor", text, stamp_s=stamp_s))
    assert [reason.code for reason in gate.engine.status().holds] == [code]
    gate.see("floor", "dry")
    assert gate.engine.status().holds == ()


@pytest.mark.parametrize(
    ("x", "y", "inside"), [(0.5, 0.5, True), (2, 0.5, True), (1.5, 1.5, False), (-0.01, 1, False)]
)
def test_the_robots_zone_is_a_fact_with_an_age(x, y, inside):
    gate = arm(zones={"ell": {"polygon_m": [[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]}})
    gate.send(ev.Located(gate.ros_s, x, y))
    assert gate.engine.world.fact("zone.ell") is inside
    gate.wait(2.1)
    assert gate.engine.world.fact("zone.ell") is None


def slippery(gate):
    return gate.engine.world.fact("hazard.slippery_floor")


@pytest.mark.parametrize(
    ("floor", "value", "once_expired"),
    [("wet", True, None), ("dry", False, False), ("a person", None, None), ("odd", None, None)],
)
def test_hazard_facts_are_s1s_judgment_against_driving(floor, value, once_expired):
    gate = arm(floor=None, rules={"slip": {"when": "hazard.slippery_floor"}})
    assert slippery(gate) is None
    gate.see("light", "on", lifetime_s=100)
    gate.see("floor", floor, lifetime_s=1)
    assert slippery(gate) is value
    gate.wait(1.1)
    assert slippery(gate) is once_expired


def test_an_unjudged_sentence_keeps_the_hazard_facts_only_for_the_grace_time():
    gate = arm(rules={"slip": {"when": "hazard.slippery_floor"}})
    gate.s1 = None
    gate.see("floor", "dry as before")
    gate.wait(0.9)
    assert slippery(gate) is False
    gate.wait(0.2)
    assert slippery(gate) is None


def test_a_long_lifetime_does_not_let_an_old_all_clear_replace_a_hazard():
    gate = arm("wet")
    gate.send(ev.Observed("scene", "floor", "dry", lifetime_s=600, stamp_s=gate.ros_s - 100))
    assert [seen.text for seen in gate.engine.status().observations] == ["wet"]


def test_word_that_cannot_be_dated_does_not_lift_the_hold_of_other_such_word():
    gate = arm("dry")
    for text in ("wet", "dry"):
        gate.send(ev.Observed("scene", "floor", text, stamp_s=9e9))
    assert [reason.code for reason in gate.engine.status().holds] == ["clock_skew"]


def test_a_reset_drops_what_has_expired_of_an_observer_that_a_reload_removed():
    gate = arm(floor=None)
    gate.see("floor", "wet", lifetime_s=1)
    gate.send(ev.Observed("scene", "floor", "wet all over", stamp_s=9e9))
    gate.see("hall", "a person", lifetime_s=5)
    policy = Policy.model_validate({**ARM, "observers": {"camera": {"topic": "camera"}}})
    gate.send(ev.PolicyLoaded(policy.to_json()))
    for wait_s, left in ((2, ["hall"]), (4, [])):
        gate.wait(wait_s)
        gate.send(ev.ResetRequested())
        status = gate.engine.status()
        assert ([seen.subject for seen in status.observations], status.holds) == (left, ())


def test_a_harmless_finding_outside_s1s_scope_clears_no_hazard_fact():
    harness = {"s1": lambda _: Finding(Label.HARMLESS, 0.0, 0.0, in_scope=False)}
    assert slippery(arm(harness=harness, rules={"slip": {"when": "hazard.slippery_floor"}})) is None


def test_a_command_that_was_sent_before_a_reload_does_not_drive_after_it():
    robot = Robot()
    robot.wait(0.2)
    robot.send(ev.PolicyLoaded(robot.policy.to_json()))
    robot.look()
    assert robot.ask(0.3, stamp_s=robot.ros_s - 0.1).velocity == ev.ZERO
    assert robot.ask(0.3, stamp_s=robot.ros_s).velocity == (0.3, 0, 0)
