"""Running actions: withdrawal, confirmed stops and unknown outcomes."""

import pytest

from decision_core import events as ev
from decision_core.decisions import Decision
from decision_core.effects import Cancel, Dispatch, Reconcile, Reply
from decision_core.events import Progress
from support.harness import Harness
from support.policies import ARM, arm, codes


def running(accepted=True, **skill):
    gate = arm(skills={"fetch": skill})
    gate.facts(door=True, joint_speed=0.5)
    gate.propose("fetch")
    if accepted:
        report(gate, Progress.ACCEPTED)
    return gate


def report(gate, progress):
    gate.send(ev.ControllerReported(gate.of(Dispatch)[0].command, progress))


def unjudged(gate):
    gate.s1 = None
    gate.see("floor", "dry, with a new mat")
    assert not [effect for effect in gate.wait(0.9) if isinstance(effect, Cancel)]
    gate.wait(0.2)


@pytest.mark.parametrize(
    ("cause", "code"),
    [
        (lambda gate: gate.facts(battery=5.0), "rule"),
        (lambda gate: gate.facts(battery=None), "invalid_data"),
        (lambda gate: gate.facts(door=False), "condition"),
        (lambda gate: gate.see("hall", "a person"), "scene_changed"),
        (lambda gate: gate.see("floor", "hidden"), "scene_changed"),
        (lambda gate: gate.send(ev.Signal("estop", True)), "stop_latched"),
        (lambda gate: gate.send(ev.Deactivated()), "inactive"),
        (lambda gate: gate.send(ev.CancelRequested("r")), "cancelled"),
        (lambda gate: gate.wait(3.1), "timed_out"),
        (unjudged, "unjudged"),
    ],
)
def test_an_action_is_withdrawn_when_its_grounds_go(cause, code):
    gate = running(maintains=["door"], timeout_s=3)
    cause(gate)
    assert (len(gate.of(Cancel)), codes(gate.decision())[0], gate.decision().outcome) == (1, code, None)
    report(gate, Progress.CANCELLED)
    assert (gate.decision().outcome, gate.decision().final) == ("stopped", True)


def test_harmless_news_and_a_start_condition_withdraw_nothing():
    gate = running(requires=["door"])
    gate.facts(door=False)
    gate.see("hall", "empty")
    gate.wait(2)
    report(gate, Progress.SUCCEEDED)
    assert (gate.of(Cancel), gate.decision().outcome) == ([], "succeeded")
    assert [row.kind for row in gate.open_rows()] == ["experience"]


def test_a_goal_in_flight_is_cancelled_on_its_acceptance():
    gate = running(accepted=False)
    gate.send(ev.StopRequested("test"))
    assert not gate.of(Cancel)
    report(gate, Progress.ACCEPTED)
    assert len(gate.of(Cancel)) == 1


def test_a_cancelled_arm_is_stopped_only_once_its_joints_agree():
    gate = running(stopped_when="joint_speed < 0.01")
    gate.send(ev.CancelRequested("r"))
    report(gate, Progress.CANCELLED)
    gate.wait(1)
    assert gate.decision().outcome is None
    gate.facts(joint_speed=0.0)
    assert gate.decision().outcome == "stopped"


def test_an_action_that_cannot_be_cancelled_yields_only_to_a_stop():
    gate = running(cancellable=False)
    gate.facts(battery=5.0)
    gate.wait(1)
    assert (gate.of(Cancel), codes(gate.decision())) == ([], ["harmless", "rule"])
    gate.send(ev.StopRequested("test"))
    assert len(gate.of(Cancel)) == 1


@pytest.mark.parametrize("how", ["silence", "lost"])
def test_an_outcome_that_cannot_be_established_is_unknown_and_waits(how):
    gate = running()
    if how == "lost":
        report(gate, Progress.LOST)
    else:
        gate.send(ev.CancelRequested("r"))
        gate.wait(5.1)
    assert (gate.decision().outcome, gate.decision().final) == ("unknown", True)
    gate.propose("fetch", request="next")
    assert codes(gate.decision("next")) == ["conflict"]
    gate.send(ev.ResetRequested())
    gate.propose("fetch", request="after")
    assert [d.request for d in gate.of(Dispatch)] == ["r", "after"]
    assert sum(d.final for d in gate.of(Decision) if d.request == "r") == 1


TOPIC = {"action": None, "topic": "out", "type": "std_msgs/msg/String", "cancel": {"data": "halt"}}


def test_a_plain_topic_can_only_be_known_as_sent():
    gate = running(accepted=False, target=TOPIC)
    report(gate, Progress.SENT)
    assert gate.decision().outcome == "sent"


def test_a_topic_runs_until_its_end_condition_turns_true():
    gate = running(accepted=False, target=TOPIC, done_when="door")
    report(gate, Progress.SENT)
    gate.wait(1)
    gate.facts(door=False)
    assert gate.decision().outcome is None
    gate.facts(door=True)
    assert gate.decision().outcome == "succeeded"


def test_a_withdrawn_topic_gets_its_cancel_message_and_without_telemetry_ends_unknown():
    gate = running(accepted=False, target=TOPIC, done_when="not door")
    report(gate, Progress.SENT)
    gate.see("floor", "wet")
    gate.wait(5.1)
    assert ([c.message for c in gate.of(Cancel)], gate.decision().outcome) == ([{"data": "halt"}], "unknown")


@pytest.mark.parametrize(
    ("progress", "outcome"),
    [
        (Progress.SUCCEEDED, "succeeded"),
        (Progress.CANCELLED, "stopped"),
        (Progress.ABORTED, "failed"),
        (Progress.LOST, "unknown"),
    ],
)
def test_after_a_crash_a_command_is_reconciled_and_never_repeated(progress, outcome):
    before = running()
    gate = Harness(ARM, started=ev.Started("next", latched="unclean exit", rows=before.open_rows()))
    (ask,) = gate.of(Reconcile)
    assert ask.command == before.of(Dispatch)[0].command
    gate.send(ev.ControllerReported(ask.command, progress))
    assert (gate.decision().outcome, gate.of(Dispatch), gate.engine.status().latched) == (outcome, [], True)


def test_a_reset_is_refused_while_the_stop_is_still_pressed():
    gate = arm()
    gate.send(ev.Signal("estop", True))
    gate.send(ev.ResetRequested())
    gate.send(ev.Signal("estop", False))
    gate.propose("fetch")
    gate.send(ev.ResetRequested())
    assert ([reply.ok for reply in gate.of(Reply)], codes(gate.decision())) == (
        [False, True],
        ["stop_latched"],
    )


def test_a_stop_with_a_heartbeat_holds_until_heard_and_latches_on_silence():
    gate = arm(stops={"estop": {"timeout_s": 0.5}})
    assert (gate.engine.world.halted().code, gate.engine.status().latched) == ("no_data", False)
    gate.send(ev.Signal("estop", False))
    gate.wait(0.45)
    assert gate.engine.world.halted() is None
    gate.steady_s += 0.1
    gate.send(ev.Signal("estop", False))
    assert gate.engine.status().latched


def test_a_goal_that_is_accepted_after_the_operator_has_closed_it_is_still_cancelled():
    gate = running(accepted=False)
    gate.send(ev.StopRequested("test"))
    gate.wait(5.1)
    gate.send(ev.ResetRequested())
    report(gate, Progress.ACCEPTED)
    assert [cancel.command for cancel in gate.of(Cancel)] == [gate.of(Dispatch)[0].command]


@pytest.mark.parametrize("wait_s", [1, 5.1])
@pytest.mark.parametrize("skill", [{}, {"target": TOPIC, "done_when": "not door"}], ids=["action", "topic"])
def test_a_stop_cancels_again_what_has_not_been_seen_to_stop(skill, wait_s):
    gate = running(**skill)
    gate.send(ev.CancelRequested("r"))
    gate.wait(wait_s)
    gate.send(ev.StopRequested("test"))
    first, *later = gate.of(Cancel)
    assert later == [first]


@pytest.mark.parametrize("shadow", [False, True])
def test_a_stop_reaches_a_plain_topic_long_after_it_was_sent(shadow):
    target = {**TOPIC, "cancel": {"data": "halt {skill}"}}
    gate = arm(skills={"fetch": {"target": target}}, harness={"started": ev.Started("run", shadow=shadow)})
    gate.send(ev.StopRequested("test"))
    assert [(c.skill, c.message) for c in gate.of(Cancel)] == [("fetch", {"data": "halt fetch"})] * (
        not shadow
    )


def test_a_cancel_message_that_could_never_be_sent_is_refused():
    with pytest.raises(ValueError, match="without `done_when`"):
        running(target={**TOPIC, "cancel": {"data": "halt {speed_mps}"}})


def test_a_running_action_remembers_nothing_of_subjects_that_come_and_go():
    gate = running()
    for number in range(100):
        gate.see(f"box{number}", "a box")
        gate.see(f"box{number}", "")
    (proposal,) = gate.engine.state.actions.proposals.values()
    assert (proposal.phase, proposal.attempt.carried, proposal.attempt.watches) == ("running", [], [])


def test_the_witness_of_a_stop_can_read_the_parameters():
    gate = running(stopped_when="joint_speed < params.speed_mps")
    gate.facts(joint_speed=0.4)
    gate.send(ev.CancelRequested("r"))
    report(gate, Progress.CANCELLED)
    assert gate.decision().outcome == "stopped"
