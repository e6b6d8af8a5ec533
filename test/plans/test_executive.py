"""Goals, the table for a plan's end, back-off, modes and holds."""

import pytest

from decision_core import events as ev
from decision_core.decisions import PlanReport
from decision_core.effects import AskPlan, AskSteps, Cancel, Dispatch
from decision_core.events import Progress
from decision_core.plans.search import search
from decision_core.review import Candidate
from support.policies import arm, codes, fact, skill

SKILLS = {
    "unlock": skill("Unlock", effects={"locked": False}, resources=["arm"]),
    "open": skill("Open", requires=["not locked"], effects={"door": True}, resources=["arm"]),
    "grip": skill("Keep the grip", resources=["hand"]),
    "flee": skill("Flee", effects={"safe": True}, resources=["arm"]),
}
FIRE = {"when": "fire", "emergency": True, "goal": "safe"}
GRIP = {"skill": "grip", "keeps": "gripping", "recovery_s": 1}


def gate_with(goal="door", steps=(), locked=False, **changes):
    facts = {name: fact() for name in ("locked", "fire", "safe", "gripping")}
    gate = arm(facts=facts, skills=SKILLS, **changes)
    gate.facts(door=False, locked=locked, fire=False, safe=False, gripping=True)
    if goal:
        gate.send(ev.GoalRequested("g", "agent", goal, steps=tuple(map(Candidate, steps))))
    return gate


def plan(gate):
    gate.send(search(gate.policy, gate.of(AskPlan)[-1]))


def end(gate, progress, skill=None):
    command = [d for d in gate.of(Dispatch) if skill in (None, d.skill)][-1].command
    gate.send(ev.ControllerReported(command, Progress.ACCEPTED))
    gate.send(ev.ControllerReported(command, progress))


def sent(gate):
    return [dispatch.skill for dispatch in gate.of(Dispatch)]


def latest(gate):
    return gate.of(PlanReport)[-1]


def fail(gate, times):
    for _ in range(times):
        plan(gate)
        end(gate, Progress.ABORTED)


@pytest.mark.parametrize(
    ("progress", "door", "phase", "failures"),
    [
        (Progress.SUCCEEDED, True, "satisfied", 0),
        (Progress.SUCCEEDED, False, "replanning", 1),
        (Progress.ABORTED, True, "satisfied", 0),
        (Progress.ABORTED, False, "replanning", 1),
        (Progress.CANCELLED, False, "replanning", 0),
    ],
)
def test_the_facts_decide_what_follows_a_plans_end(progress, door, phase, failures):
    gate = gate_with()
    plan(gate)
    gate.facts(door=door)
    end(gate, progress)
    end(gate, progress)
    gate.wait(1.1)
    assert (latest(gate).phase, latest(gate).failures, latest(gate).final) == (phase, failures, door)


def test_a_cancelled_goal_exits_only_once_its_step_has_stopped():
    gate = gate_with()
    plan(gate)
    gate.send(ev.CancelRequested("g"))
    assert not latest(gate).final
    end(gate, Progress.CANCELLED)
    assert [(r.phase, r.final) for r in gate.of(PlanReport)[-2:]] == [("exiting", False), ("exited", True)]


def test_each_step_passes_the_gate_in_its_own_turn():
    gate = gate_with(locked=True)
    plan(gate)
    assert sent(gate) == ["unlock"]
    end(gate, Progress.SUCCEEDED)
    gate.see("floor", "wet")
    gate.facts(locked=False)
    assert (sent(gate), codes(latest(gate))) == (["unlock"], ["hazard"])


def test_given_steps_that_are_done_are_not_repeated():
    gate = gate_with("fire", steps=["look", "fetch"])
    end(gate, Progress.SUCCEEDED)
    end(gate, Progress.ABORTED)
    assert (sent(gate), gate.of(AskPlan)) == (["look", "fetch", "fetch"], [])


def test_a_plan_whose_inputs_changed_is_not_adopted():
    gate = gate_with()
    stale = search(gate.policy, gate.of(AskPlan)[0])
    gate.facts(locked=True)
    gate.send(stale)
    assert (sent(gate), codes(latest(gate)), latest(gate).generation) == ([], ["inputs_changed"], 2)


def test_three_failures_back_off_and_neither_a_plan_nor_time_resets_the_count():
    gate = gate_with()
    fail(gate, 3)
    gate.wait(2.9)
    assert (latest(gate).phase, len(gate.of(AskPlan))) == ("backing_off", 3)
    gate.wait(0.2)
    fail(gate, 1)
    assert (latest(gate).phase, latest(gate).failures) == ("backing_off", 4)


def test_a_clients_goal_is_given_up_in_the_end():
    gate = gate_with()
    for _ in range(6):
        fail(gate, 1)
        gate.wait(3.1)
    assert (latest(gate).final, codes(latest(gate)), len(sent(gate))) == (True, ["goal_not_met"], 6)


def test_a_change_that_its_own_step_made_does_not_reset_the_count():
    gate = gate_with(locked=True)
    fail(gate, 2)
    plan(gate)
    gate.facts(locked=False)
    end(gate, Progress.SUCCEEDED)
    end(gate, Progress.ABORTED)
    assert (latest(gate).phase, latest(gate).failures) == ("backing_off", 3)


@pytest.mark.parametrize(
    ("news", "phase", "mode"),
    [
        ({"locked": True}, "replanning", "goal:g"),
        ({"fire": True}, "planning", "fire"),
        ({"battery": 79.0, "gripping": False}, "backing_off", "goal:g"),
    ],
)
def test_changed_inputs_or_an_emergency_end_the_back_off(news, phase, mode):
    gate = gate_with(modes={"fire": FIRE})
    fail(gate, 3)
    gate.facts(**news)
    assert (latest(gate).phase, latest(gate).mode) == (phase, mode)
    assert (latest(gate).failures == 0) is (phase != "backing_off")


def test_a_satisfied_mode_plans_no_more_until_its_facts_change():
    gate = gate_with(None, modes={"airing": {"goal": "door"}})
    gate.facts(door=True)
    asks = len(gate.of(AskPlan))
    gate.facts(locked=True)
    gate.wait(5)
    assert (latest(gate).phase, len(gate.of(AskPlan))) == ("satisfied", asks)
    gate.facts(door=False)
    assert len(gate.of(AskPlan)) == asks + 1


def test_the_old_action_is_confirmed_cancelled_before_the_new_one_starts():
    gate = gate_with(modes={"fire": FIRE})
    plan(gate)
    gate.send(ev.ControllerReported(gate.of(Dispatch)[0].command, Progress.ACCEPTED))
    gate.facts(fire=True)
    gate.wait(1)
    assert (len(gate.of(Cancel)), len(gate.of(AskPlan))) == (1, 1)
    end(gate, Progress.CANCELLED)
    plan(gate)
    assert sent(gate) == ["open", "flee"]


def test_an_unknown_outcome_waits_for_the_operator():
    gate = gate_with()
    plan(gate)
    end(gate, Progress.LOST)
    gate.wait(10)
    assert (len(gate.of(AskPlan)), latest(gate).failures) == (1, 0)


def test_after_a_stop_goals_wait_for_resume():
    gate = gate_with()
    plan(gate)
    gate.send(ev.StopRequested("test"))
    end(gate, Progress.CANCELLED)
    gate.send(ev.ResumeRequested())
    gate.send(ev.ResetRequested())
    gate.wait(1)
    assert len(gate.of(AskPlan)) == 1
    gate.send(ev.ResumeRequested())
    assert len(gate.of(AskPlan)) == 2


def carrying():
    inner = {
        "airing": {"goal": "door"},
        "locking": {"when": "locked", "goal": "safe", "priority": {"urgency": 1}},
    }
    gate = gate_with(
        None, modes={"fire": FIRE, "carry": {"when": "known(door)", "hold": GRIP, "modes": inner}}
    )
    gate.send(ev.ControllerReported(gate.of(Dispatch)[0].command, Progress.ACCEPTED))
    return gate


def test_an_outer_modes_hold_stays_while_its_inner_modes_change():
    gate = carrying()
    gate.facts(locked=True)
    assert (latest(gate).mode, sent(gate), gate.of(Cancel)) == ("carry/locking", ["grip"], [])


@pytest.mark.parametrize(("lost_s", "failures"), [(0.9, 0), (1.1, 1)])
def test_a_hold_has_a_bounded_time_to_recover_and_no_step_starts_meanwhile(lost_s, failures):
    gate = carrying()
    gate.facts(gripping=False)
    plan(gate)
    gate.wait(lost_s)
    assert (sent(gate), latest(gate).failures) == (["grip"], failures)


def test_a_recovering_hold_does_not_delay_an_emergency():
    gate = carrying()
    gate.facts(gripping=False)
    gate.facts(fire=True)
    assert [cancel.skill for cancel in gate.of(Cancel)] == ["grip"]
    end(gate, Progress.CANCELLED)
    assert latest(gate).mode == "fire"


def test_a_hold_that_the_gate_refuses_ends_in_a_back_off():
    gate = gate_with(None, modes={"keep": {"when": "fire", "goal": "gripping", "hold": GRIP}})
    gate.see("floor", "wet")
    gate.facts(fire=True)
    assert (latest(gate).phase, codes(latest(gate))[0], sent(gate)) == ("backing_off", "hold_failed", [])


@pytest.mark.parametrize(
    ("goal", "hint"), [("dor", "did you mean `door`"), ("door ==", "cannot be read"), (" ", "empty")]
)
def test_a_bad_goal_is_refused_with_its_cause(goal, hint):
    report = latest(gate_with(goal))
    assert (report.final, codes(report)) == (True, ["bad_goal"])
    assert hint in report.reasons[0].detail


@pytest.mark.parametrize(("goal", "steps"), [("door", ["open"]), ("no_such_fact", [])])
def test_s2_plans_a_task_in_words_and_its_goal_is_checked(goal, steps):
    model = {"kind": "openai", "base_url": "http://127.0.0.1:1", "model": "m", "may": "veto"}
    gate = gate_with(None, review={"s2": model})
    gate.send(ev.GoalRequested("g", "agent", task="Let some air in"))
    gate.send(ev.PlanFound(gate.of(AskSteps)[0].ticket, (Candidate("open"),), goal))
    assert sent(gate) == steps


def test_a_mode_is_not_entered_while_its_until_already_holds():
    gate = gate_with(None, modes={"airing": {"when": "fire", "until": "safe", "goal": "door"}})
    gate.facts(fire=True, safe=True)
    assert gate.of(PlanReport) == []
    gate.facts(safe=False)
    assert latest(gate).mode == "airing"
    gate.facts(safe=True)
    assert (latest(gate).phase, gate.engine.status().plan) == ("exited", None)


def test_an_outer_mode_lasts_until_its_until_although_its_inner_mode_changes():
    inner = {
        "fleeing": {"when": "locked", "goal": "safe", "priority": {"urgency": 1}},
        "airing": {"goal": "door"},
    }
    gate = gate_with(None, modes={"alarm": {"when": "fire", "until": "not gripping", "modes": inner}})
    gate.facts(fire=True)
    gate.facts(fire=False)
    gate.facts(locked=True)
    assert (latest(gate).mode, latest(gate).phase) == ("alarm/fleeing", "planning")


def test_a_step_waits_for_a_fact_that_a_clock_jump_made_unknown():
    gate = arm(facts={"battery": fact(timeout_s=60)})
    gate.facts(door=False)
    gate.ros_s -= 5
    gate.see("floor", "dry")
    gate.send(ev.GoalRequested("g", "agent", "door", steps=(Candidate("fetch"),)))
    assert (sent(gate), latest(gate).generation) == ([], 1)
    gate.facts(battery=80.0)
    assert sent(gate) == ["fetch"]


def test_a_mode_takes_its_own_steps_again_when_its_goal_is_lost():
    gate = gate_with(None, modes={"watch": {"goal": "not fire", "steps": [{"skill": "look"}]}})
    for _ in range(2):
        gate.facts(fire=True)
        gate.facts(fire=False)
        end(gate, Progress.SUCCEEDED)
        assert latest(gate).phase == "satisfied"
    assert sent(gate) == ["look", "look"]


def test_a_step_does_not_outlast_the_recovery_of_a_hold_whose_restart_awaits_review():
    gate = carrying()
    plan(gate)
    gate.send(ev.ControllerReported(gate.of(Dispatch)[-1].command, Progress.ACCEPTED))
    gate.commits = False
    end(gate, Progress.ABORTED, "grip")
    gate.wait(0.9)
    assert gate.of(Cancel) == []
    gate.wait(0.2)
    assert [cancel.skill for cancel in gate.of(Cancel)] == ["open"]


def test_no_step_starts_while_a_hold_is_being_withdrawn():
    modes = {"carry": {"when": "known(door)", "hold": GRIP, "modes": {"airing": {"goal": "door"}}}}
    skills = {**SKILLS, "grip": skill("Keep the grip", maintains=["not fire"])}
    gate = arm(
        facts={name: fact() for name in ("locked", "fire", "safe", "gripping")}, skills=skills, modes=modes
    )
    gate.facts(door=False, locked=False, fire=False, gripping=True)
    gate.facts(fire=True)
    plan(gate)
    assert sent(gate) == ["grip"]
