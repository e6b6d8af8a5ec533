"""The walk-through, whole and with a crash at every commit boundary."""

import json

import pytest

from decision_core import events as ev
from decision_core.decisions import PlanReport
from decision_core.effects import Notice
from decision_core.engine import Engine
from support.errand import LEDGER_STATES, WALK_THROUGH, Crash, Errand, Robot


def walk(crash_at=None):
    errand = Errand(Robot(), {}, crash_at=crash_at)
    errand.tick()
    errand.deliver()
    return errand


def whole_run():
    errand = walk()
    errand.run()
    return errand


def test_the_walk_through_preempts_replans_and_then_finishes_the_delivery():
    errand = whole_run()
    reports = errand.gate.of(PlanReport)
    assert list(errand.robot.orders.values()) == WALK_THROUGH
    assert [str(result) for result in errand.robot.results.values()][:3] == [
        "cancelled",
        "succeeded",
        "aborted",
    ]
    assert [(r.generation, r.failures) for r in reports if r.phase == "replanning"] == [(2, 1)]
    assert [(r.request, r.phase) for r in reports if r.final] == [("delivery", "satisfied")]


def test_a_late_result_from_the_first_plan_settles_nothing_of_the_second():
    errand = walk()
    while len(errand.robot.orders) < 4:
        errand.tick()
    before = errand.gate.engine.status().plan
    errand.gate.send(ev.ControllerReported(list(errand.robot.orders)[2], ev.Progress.SUCCEEDED))
    errand.gate.send(ev.PlanFound(f"{before.instance}/1", before.steps[:1]))
    assert errand.gate.engine.status().plan == before
    assert [notice.reason.code for notice in errand.gate.of(Notice)] == ["late_result"] * 2


def test_the_walk_through_goes_the_same_from_any_saved_state():
    gate = whole_run().gate
    engine = Engine(gate.policy)
    for event, effects in gate.steps:
        engine = Engine(gate.policy, engine.save())
        assert engine.step(event) == effects


@pytest.mark.parametrize("boundary", range(whole_run().boundaries))
def test_a_crash_at_a_commit_boundary_repeats_no_command_and_moves_only_after_resume(boundary):
    first = walk(crash_at=boundary)
    with pytest.raises(Crash):
        first.run()
    robot, sent = first.robot, len(first.robot.orders)
    second = Errand(robot, first.rows, run="next")
    second.run(5)
    second.gate.send(ev.ResetRequested())
    second.run(5)
    assert (len(robot.orders), robot.ticks_left) == (sent, {})

    second.gate.send(ev.ResumeRequested())
    if ("plan", "state") not in first.rows or boundary == 0:
        second.deliver()  # it was never recorded, so its client asks again
    second.run()
    assert robot.facts == {"place": "ward", "battery_low": False}
    assert list(robot.orders.values()).count("charge near charger") == 1
    assert max(report.failures for report in second.gate.of(PlanReport) or first.gate.of(PlanReport)) <= 1
    states = {
        key: json.loads(row.json)["state"] for (kind, key), row in first.rows.items() if kind == "command"
    }
    assert {command: states[command] for command in robot.orders} == {
        c: LEDGER_STATES[r] for c, r in robot.results.items()
    }
    assert {states[command] for command in states.keys() - robot.orders.keys()} <= {"void", "unknown"}
