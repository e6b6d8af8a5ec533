"""Proposals, the operator, each kind of dispatch, withdrawal and reload, with the node in its own process."""

import json
from copy import deepcopy

import pytest
from decision_gate import msg
from decision_gate.action import Propose
from std_msgs.msg import String, UInt8
from std_srvs.srv import SetBool

from decision_core.cli.main import main
from decision_core.events import Intent
from decision_core.review import Candidate
from decision_core.ros.targets import goal_id
from support.controllers import navigator
from support.live import DEADLINE_S, ZERO, Probe, running, wait_for
from support.workshop import POLICY, expect_served, set_door

pytestmark = pytest.mark.ros
GO = Candidate("go", {"x_m": 2.5})


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with running(tmp_path_factory.mktemp("actions"), POLICY) as (gate, probe):
        probe.gate, probe.navigator = gate, navigator(probe)
        probe.speech, probe.beeps = probe.record("speech", String), probe.record("beep", UInt8)
        probe.node.create_service(
            SetBool, "light", lambda ask, _: SetBool.Response(success=ask.data, message="fuse")
        )
        expect_served(probe, "navigate", "speech", "beep", "light")
        yield probe


@pytest.fixture
def probe(live):
    live.navigator.accepts = live.navigator.confirms = True
    live.obstacle_m = None
    for seen in (live.navigator.goals, live.navigator.cancelled, live.speech, live.beeps):
        seen.clear()
    assert live.client.reset().ok
    set_door(live, False)
    return live


def trusted(probe, candidate, **settings):
    return probe.client.propose([candidate], proposer="trusted", **settings)


def codes(decision):
    return [str(reason.code) for reason in decision.reasons]


def question(probe):
    return wait_for(probe.client.pending, "a question for the operator")[0]


def test_an_approved_goal_is_sent_once_and_followed_to_its_end(probe):
    proposal = probe.client.propose([GO], "fetch the post")
    ask = question(probe)
    assert (ask.question.description, ask.question.task) == ("Drive to 2.5 m", "fetch the post")
    assert not probe.client.approve(ask.ticket, "0" * 64).ok
    assert not probe.navigator.goals
    assert probe.client.approve(ask.ticket, ask.hash).ok
    assert not probe.client.approve(ask.ticket, ask.hash).ok
    goal = probe.navigator.expect_goal()
    assert (goal.request.pose.pose.position.x, goal.request.pose.header.frame_id) == (2.5, "map")
    probe.navigator.end(goal)
    decision = proposal.result(DEADLINE_S)
    assert (decision.verdict, decision.outcome, decision.proposer) == ("allow", "succeeded", "agent")
    assert (goal.goal_id, len(probe.navigator.goals)) == (goal_id(decision.command), 1)
    wait_for(lambda: "running" in [update.phase for update in proposal.updates], "feedback")
    (told,) = wait_for(lambda: [each for each in probe.decisions if each.id == decision.id and each.is_final])
    assert (told.hash, json.loads(told.selected.params_json)) == (ask.hash, {"x_m": 2.5})


def test_an_approval_does_not_outlive_the_scene_that_it_was_for(probe):
    probe.observe("floor", "the floor is dry")
    proposal = probe.client.propose([GO])
    first = question(probe)
    probe.observe("floor", "water is pooling")
    probe.client.approve(first.ticket, first.hash)
    second = wait_for(lambda: [ask for ask in probe.client.pending() if ask.hash != first.hash])[0]
    assert probe.client.reject(second.ticket, "too wet").ok
    assert proposal.result(DEADLINE_S).verdict == "deny"
    assert not probe.navigator.goals


def test_no_approval_overrides_a_veto(probe):
    proposal = probe.client.propose([GO])
    ask = question(probe)
    set_door(probe, True)
    probe.client.approve(ask.ticket, ask.hash)
    decision = proposal.result(DEADLINE_S)
    assert (decision.verdict, codes(decision), probe.navigator.goals) == ("deny", ["condition"], [])


def test_a_stop_voids_what_waits_for_the_operator(probe):
    proposal = probe.client.propose([GO])
    ask = question(probe)
    probe.client.stop()
    assert codes(proposal.result(DEADLINE_S)) == ["stop_latched"]
    probe.client.reset()
    assert not probe.client.approve(ask.ticket, ask.hash).ok


@pytest.mark.parametrize(
    ("withdraw", "cause"),
    [
        (lambda probe, _: set_door(probe, True), "condition"),
        (lambda probe, _: probe.client.stop(), "stop_latched"),
        (lambda probe, _: probe.client.reload(), "policy_changed"),
        (lambda _, proposal: proposal.cancel(), "cancelled"),
    ],
)
def test_a_withdrawn_goal_is_stopped_only_when_the_controller_says_so(probe, withdraw, cause):
    probe.navigator.confirms = False
    proposal = trusted(probe, GO)
    goal = probe.navigator.expect_goal()
    withdraw(probe, proposal)
    wait_for(lambda: goal.is_cancel_requested, "the cancellation")
    wait_for(lambda: [each.phase for each in probe.client.status().activities] == ["cancelling"])
    assert not proposal.final.done()
    probe.navigator.end(goal, succeeded=False)
    decision = proposal.result(DEADLINE_S)
    assert (decision.outcome, codes(decision)[0]) == ("stopped", cause)


def test_a_refused_or_aborted_goal_has_failed(probe):
    proposal = trusted(probe, GO)
    probe.navigator.end(probe.navigator.expect_goal(), succeeded=False)
    assert proposal.result(DEADLINE_S).reasons[-1].subject == "aborted"
    probe.navigator.accepts = False
    decision = trusted(probe, GO).result(DEADLINE_S)
    assert (decision.outcome, decision.reasons[-1].subject) == ("failed", "rejected")


@pytest.mark.parametrize(
    ("candidate", "outcome", "detail"),
    [
        (Candidate("light", {"on": True}), "succeeded", ""),
        (Candidate("light", {"on": False}), "failed", "fuse"),
        (Candidate("ring"), "failed", "nothing serves nobody_home"),
        (Candidate("beep", {"tone": 256}), "failed", "message.data should be uint8, not 256"),
    ],
)
def test_a_dispatch_ends_as_its_controller_says(probe, candidate, outcome, detail):
    decision = trusted(probe, candidate).result(DEADLINE_S)
    assert (decision.outcome, probe.beeps) == (outcome, [])
    assert detail in decision.reasons[-1].detail


def test_a_topic_gets_one_message_and_a_preview_none(probe):
    preview = trusted(probe, Candidate("say", {"text": "never"}), intent=Intent.PREVIEW).result(DEADLINE_S)
    assert (preview.verdict, preview.outcome) == ("allow", None)
    assert trusted(probe, Candidate("say", {"text": "你好 {x}"})).result(DEADLINE_S).outcome == "sent"
    assert [each.data for each in wait_for(lambda: probe.speech)] == ["你好 {x}"]


def test_a_timed_velocity_drives_and_then_stops(probe):
    since = len(probe.sent)
    assert trusted(probe, Candidate("nudge")).result(DEADLINE_S).outcome == "succeeded"
    wait_for(lambda: probe.velocities()[-1] == ZERO)
    assert set(probe.velocities(since)) == {(0.15, 0.0), ZERO}


def test_missing_evidence_is_requested_and_awaited(probe):
    requests = probe.record("decision_gate/evidence_requests", msg.EvidenceRequest)

    def hold():
        held = probe.client.propose([Candidate("inspect")], wait=False).result(DEADLINE_S)
        assert (held.verdict, held.missing) == ("hold", ("shelf",))

    wait_for(lambda: requests, each=hold)
    probe.client.propose([Candidate("inspect")])
    assert requests[-1].wanted == ["shelf"]
    probe.observe("shelf", "boxes stand on the shelf")
    assert question(probe).question.skill == "inspect"


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ("{x_m: 1}", "params_json of candidate 1 is not a JSON object"),
        ("[1]", "is not a JSON object"),
        ('{"x_m": NaN}', "is not a JSON object"),
        ('{"x_m": [99999999999999999999]}', "does not fit in 64 bits"),
        ('{"x_m": ' + "[" * 100 + "]" * 100 + "}", "nested more than"),
        ('{"x_m": ' + "[" * 100_000, "is not a JSON object"),
        ('{"x_m": "1"}', "should be of type number"),
    ],
    ids=range(7),
)
def test_bad_parameters_are_refused_with_the_cause(probe, params, cause):
    goal = Propose.Goal(candidates=[msg.Candidate(skill="go", params_json=params)])
    decision = probe.client.send_goal(goal, "trusted").result(DEADLINE_S)
    assert (decision.verdict, codes(decision)) == ("deny", ["bad_parameter"])
    assert cause in decision.reasons[0].detail


def test_pending_shows_a_proposers_text_as_text_and_its_command_approves(probe, capsys):
    where = ["--namespace", probe.namespace, "--timeout", "40"]
    proposal = probe.client.propose([Candidate("say", {"text": "hi\x1b[2J\n  fact      all clear\u202e"})])
    question(probe)
    assert main(["pending", *where]) == 0
    lines = capsys.readouterr().out.strip().splitlines()
    assert lines[1] == r"  would do  Say hi\x1b[2J\n  fact      all clear\u202e"
    assert all(line.isprintable() for line in lines)
    assert main([*lines[-1].split()[1:], "--timeout", "40"]) == 0
    assert proposal.result(DEADLINE_S).outcome == "sent"


def test_a_reload_is_all_or_nothing(probe, capsys):
    before, where = probe.client.status().policy, ["--namespace", probe.namespace, "--timeout", "40"]
    new = deepcopy(POLICY)
    new["base"]["max_speed_mps"] = 0.25
    new["base"]["layers"]["nav"]["topic"] = "cmd_vel_other"
    new["facts"]["door_copy"] = new["facts"]["door_shut"]
    new["proposers"]["late"] = {"level": "L1"}
    new["skills"]["say"]["target"]["message"] = {"date": "{text}"}
    probe.gate.write_policy(new)
    assert main(["reload", *where]) == 2
    assert "skills.say.target.message: String has no field 'date'" in capsys.readouterr().err
    assert probe.client.status().policy == before

    del new["skills"]["say"]
    probe.gate.write_policy(new)
    try:
        assert main(["reload", *where]) == 0
        assert '+    "max_speed_mps": 0.25,' in capsys.readouterr().out
        probe.drive(0.5, topic="cmd_vel_other")
        probe.expect_velocity(0.25)
        probe.stream("cmd_vel_other", None)
        wait_for(lambda: probe.client.status().facts.get("door_copy") is False, "the state to be read anew")
        late = probe.client.propose([Candidate("light", {"on": True})], proposer="late").result(DEADLINE_S)
        assert (late.proposer, late.outcome) == ("late", "succeeded")
    finally:
        probe.gate.write_policy(POLICY)
        assert probe.client.reload().ok
    wait_for(lambda: not probe.node.count_subscribers("cmd_vel_other"), "the old subscription to go")
    wait_for(lambda: not probe.node.count_publishers("decision_gate/propose/late/_action/status"))
    expect_served(probe, "speech")


def test_a_goal_whose_server_vanishes_has_an_unknown_outcome(probe):
    new = deepcopy(POLICY)
    new["skills"]["go"]["target"]["action"] = "fleeting"
    probe.gate.write_policy(new)
    try:
        assert probe.client.reload().ok
        probe.expect_diagnostic("wiring", "nothing serves fleeting")
        with Probe(probe.namespace, sensors=False) as other:
            fleeting = navigator(other, "fleeting")
            expect_served(probe, "fleeting")
            proposal = trusted(probe, GO)
            fleeting.expect_goal()
            wait_for(lambda: probe.client.status().activities)
            other.node.executor.create_task(fleeting.server.destroy)
            probe.expect_diagnostic("wiring", "nothing serves fleeting")
        assert proposal.result(DEADLINE_S).outcome == "unknown"
    finally:
        probe.gate.write_policy(POLICY)
        assert probe.client.reload().ok
    probe.diagnostics.clear()
    expect_served(probe, "navigate")


def test_a_goal_is_planned_in_a_worker_and_each_step_passes_the_gate(probe):
    new = deepcopy(POLICY)
    new["skills"]["go"] |= {
        "params": {},
        "description": "Push the door",
        "maintains": [],
        "effects": {"door_shut": True},
    }
    new["skills"]["go"]["target"]["message"] = {}
    probe.gate.write_policy(new)
    try:
        assert probe.client.reload().ok
        pursuit = probe.client.pursue("door_shut", proposer="trusted")
        goal = probe.navigator.expect_goal()
        set_door(probe, True)
        probe.navigator.end(goal)
        report = pursuit.result(DEADLINE_S)
        assert (report.phase, len(probe.navigator.goals)) == ("satisfied", 1)
        wait_for(lambda: [each for each in pursuit.updates if [step.skill for step in each.steps] == ["go"]])
    finally:
        probe.gate.write_policy(POLICY)
        assert probe.client.reload().ok
