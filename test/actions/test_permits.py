"""An old judgment is not a permit."""

import json

import pytest

from decision_core import events as ev
from decision_core.decisions import Check
from decision_core.effects import AskOperator, Commit, Dispatch, Reply
from decision_core.policy.root import Policy
from decision_core.reasons import Code, Reason
from decision_core.review import Candidate
from support.policies import ARM, arm, codes, fact, merged


def pending(**changes):
    gate = arm("odd", **changes)
    gate.see("hall", "empty", lifetime_s=1000)
    gate.facts(door=0.5)
    gate.propose("fetch")
    return gate


def approve(gate):
    ask = gate.of(AskOperator)[-1]
    return gate.send(ev.OperatorAnswered(ask.ticket, ask.hash, True))


def clock_steps_back(gate):
    gate.ros_s -= 5
    gate.send(ev.Tick())


def stop_and_reset(gate):
    gate.send(ev.StopRequested("test"))
    gate.send(ev.ResetRequested())


DISTURBANCES = {
    "rule": lambda gate: gate.facts(battery=5.0),
    "rule that came and went": lambda gate: (gate.facts(battery=5.0), gate.facts(battery=80.0)),
    "unknown that came and went": lambda gate: (gate.facts(battery=None), gate.facts(battery=80.0)),
    "hazard": lambda gate: gate.see("hall", "a person"),
    "hazard that came and went": lambda gate: (gate.see("hall", "a person"), gate.see("hall", "empty")),
    "new subject": lambda gate: gate.see("door", "odd noise"),
    "stop": stop_and_reset,
    "deactivation": lambda gate: (gate.send(ev.Deactivated()), gate.send(ev.Activated())),
    "clock jump": clock_steps_back,
    "reload": lambda gate: gate.send(
        ev.PolicyLoaded(Policy.model_validate(merged(ARM, {"tick_hz": 5})).to_json())
    ),
    "cancellation": lambda gate: gate.send(ev.CancelRequested("r")),
}


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbance_during_the_review_voids_the_approval(name):
    gate = pending()
    DISTURBANCES[name](gate)
    approve(gate)
    assert not gate.of(Dispatch)


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbance_during_the_commit_voids_the_permit_and_closes_its_row(name):
    gate = pending(harness={"commits": False})
    (commit,) = [effect for effect in approve(gate) if isinstance(effect, Commit)]
    DISTURBANCES[name](gate)
    gate.commit(commit)
    assert not gate.of(Dispatch)
    row = gate.of(Commit)[-1].rows[0]
    assert (json.loads(row.json)["state"], row.open) == ("void", False)


def test_dispatch_follows_the_commit_and_happens_once():
    gate = pending(harness={"commits": False})
    approve(gate)
    gate.wait(1)
    (commit,) = gate.of(Commit)
    assert not gate.of(Dispatch)
    gate.commit(commit)
    gate.commit(commit)
    approve(gate)
    assert [d.command for d in gate.of(Dispatch)] == [commit.rows[0].key]
    assert json.loads(commit.rows[0].json)["hash"] == gate.of(AskOperator)[0].hash
    assert not gate.of(Reply)[-1].ok


@pytest.mark.parametrize(
    ("wait_s", "error", "code"), [(5.1, "", "permit_expired"), (0, "disk full", "storage_failed")]
)
def test_a_late_or_failed_commit_sends_nothing(wait_s, error, code):
    gate = pending(harness={"commits": False})
    approve(gate)
    gate.wait(wait_s)
    gate.send(ev.Committed(gate.of(Commit)[0].ticket, error))
    assert (codes(gate.decision()), gate.of(Dispatch)) == ([code], [])


def test_a_person_who_walks_in_and_out_needs_a_new_approval():
    gate = pending()
    DISTURBANCES["hazard that came and went"](gate)
    approve(gate)
    first, second = gate.of(AskOperator)
    assert (first.hash == second.hash, first.ticket == second.ticket) == (True, False)
    approve(gate)
    assert len(gate.of(Dispatch)) == 1


def test_an_approval_carries_over_chatter_that_s1_clears():
    gate = pending()
    for number in range(20):
        gate.see("hall", f"empty, frame {number}")
    approve(gate)
    (check,) = [check for check in gate.decision().recheck if check.name == "hash"]
    assert (len(gate.of(Dispatch)), check.values["carried"]) == (1, ["hall"])
    assert check.values["now"] != check.values["judged"]


def test_an_approval_does_not_carry_over_the_subject_that_s1_doubted():
    gate = pending()
    gate.see("floor", "still odd")
    approve(gate)
    assert (gate.of(Dispatch), len(gate.of(AskOperator))) == ([], 2)


def test_dispatch_waits_until_s1_has_judged_a_change():
    gate = pending()
    gate.s1 = None
    (ask,) = gate.see("hall", "empty, lights dimmed")
    approve(gate)
    assert not gate.of(Dispatch)
    gate.answer(ask)
    assert len(gate.of(Dispatch)) == 1


def test_a_scene_that_keeps_changing_ends_in_a_hold():
    gate = pending()
    for number in range(4):
        gate.see("floor", f"odd {number}")
        approve(gate)
    assert (gate.decision().verdict, codes(gate.decision())[0]) == ("hold", "scene_keeps_changing")
    assert (len(gate.of(AskOperator)), gate.of(Dispatch)) == (4, [])


BANDS = {"edges": [0.51], "names": ["shut", "open"], "hysteresis": 0.1}


@pytest.mark.parametrize(
    ("bands", "door", "sent"),
    [(BANDS, 0.0, 1), (BANDS, 0.6, 1), (BANDS, 0.62, 0), (None, 0.54, 1), (None, 0.6, 0)],
)
def test_noise_voids_nothing_but_a_change_of_band_does(bands, door, sent):
    gate = pending(facts={"door": fact(bands=bands)}, skills={"fetch": {"facts": ["door"]}})
    gate.facts(door=door, battery=79.0)
    approve(gate)
    assert len(gate.of(Dispatch)) == sent


def test_no_fresh_state_means_hold():
    gate = pending(facts={"battery": fact(timeout_s=1)})
    gate.wait(2)
    approve(gate)
    decision = gate.decision()
    assert (decision.verdict, codes(decision), decision.final) == ("hold", ["stale"], True)


@pytest.mark.parametrize("how", [{"intent": ev.Intent.PREVIEW}, {}])
def test_a_preview_and_shadow_mode_decide_but_send_nothing(how):
    gate = arm(harness={"started": ev.Started("run", shadow=not how)})
    gate.propose("fetch", **how)
    assert (gate.decision().verdict, gate.of((Dispatch, Commit))) == ("allow", [])


def test_a_review_done_beforehand_is_used_once_and_only_for_the_same_action():
    gate = arm("odd", skills={"fetch": {"resources": []}})
    gate.propose("fetch", request="early", intent=ev.Intent.PREPARE)
    approve(gate)
    assert (gate.decision("early").phase, gate.decision("early").final, gate.of(Dispatch)) == (
        "prepared",
        True,
        [],
    )
    gate.wait(30)
    gate.propose(Candidate("fetch", {"speed_mps": 0.9}), request="other")
    gate.propose("fetch", request="same")
    gate.propose("fetch", request="again")
    assert [d.request for d in gate.of(Dispatch)] == ["same"]


def test_a_review_done_beforehand_does_not_stand_in_for_other_metrics():
    gate = arm(skills={"look": {"requires": ["metrics.mass_kg < 5"]}})
    gate.propose(Candidate("look", metrics={"mass_kg": 1}), request="early", intent=ev.Intent.PREPARE)
    gate.propose(Candidate("look", metrics={"mass_kg": 50}))
    assert (codes(gate.decision()), gate.of(Dispatch)) == (["condition"], [])


def test_the_decision_records_the_recheck():
    gate = pending()
    approve(gate)
    judged = gate.of(AskOperator)[0].hash
    assert gate.decision().recheck == (
        Check("flat", "battery < 10", True, {"battery": 80}),
        Check("s0", "S0 passes on the state as it is now", True),
        Check("hash", "the input is what was judged", True, {"judged": judged, "now": judged, "carried": []}),
        Check("epoch", "no hazard or unknown came in between", True, {"judged": 0, "now": 0}),
    )
    assert codes(gate.decision()) == ["approved"]


def failed(gate):
    return [check.name for check in gate.decision().recheck if not check.passed]


@pytest.mark.parametrize(
    ("disturb", "names"),
    [
        (DISTURBANCES["rule"], ["flat", "s0"]),
        (DISTURBANCES["rule that came and went"], ["epoch"]),
        (DISTURBANCES["new subject"], ["hash", "epoch"]),
    ],
)
def test_the_recheck_names_what_failed(disturb, names):
    gate = pending()
    disturb(gate)
    approve(gate)
    assert failed(gate) == names


def test_a_changed_fact_is_named_even_under_chatter_that_s1_clears():
    facts = {"facts": ["battery", "door", "joint_speed"]}
    gate = arm("odd", skills={"fetch": facts})
    gate.see("hall", "empty")
    gate.facts(door=1.0, joint_speed=1.0)
    gate.propose("fetch")
    gate.see("hall", "still empty")
    gate.facts(door=2.0, joint_speed=2.0)
    approve(gate)
    causes = [reason for stage in gate.decision().trail if stage.phase == "s0" for reason in stage.reasons]
    assert causes == [Reason(Code.SCENE_CHANGED, "door, joint_speed", "it is no longer what was judged")]
    assert (failed(gate), gate.of(Dispatch)) == (["hash"], [])


def test_another_version_of_s1_voids_the_approval():
    gate = pending()
    gate.send(ev.S1Answered((), (), "retrained"))
    approve(gate)
    causes = [reason for stage in gate.decision().trail if stage.phase == "s0" for reason in stage.reasons]
    assert ([cause.subject for cause in causes], gate.of(Dispatch)) == (["hash"], [])


def test_a_risk_that_has_become_unacceptable_voids_the_approval():
    gate = pending(skills={"fetch": {"risk": {"probability": "door", "impact": 1}}})
    gate.facts(door=0.9)
    approve(gate)
    assert (codes(gate.decision()), gate.of(Dispatch)) == (["risk_unacceptable"], [])


@pytest.mark.parametrize(("wait_s", "sent"), [(5.0, 1), (5.01, 0)])
def test_a_permit_lasts_exactly_its_time_even_with_no_tick_between(wait_s, sent):
    gate = pending(harness={"commits": False})
    approve(gate)
    gate.ros_s, gate.steady_s = gate.ros_s + wait_s, gate.steady_s + wait_s
    gate.commit(gate.of(Commit)[0])
    assert (len(gate.of(Dispatch)), gate.decision().verdict) == (sent, "allow" if sent else "hold")
    assert sent or codes(gate.decision()) == ["permit_expired"]


def test_a_prepared_permit_is_allowed_and_then_expires():
    gate = arm()
    gate.propose("fetch", intent=ev.Intent.PREPARE)
    assert (gate.decision().verdict, codes(gate.decision())) == ("allow", ["harmless"])
    gate.wait(60.1)
    assert (gate.decision().verdict, codes(gate.decision())) == ("hold", ["permit_expired"])


def test_a_permit_is_good_only_for_its_own_request_and_is_spent_by_the_dispatch():
    gate = arm(harness={"commits": False})
    gate.propose("look", request="own")
    gate.propose("look", request="other")
    own, other = (proposal.attempt for proposal in gate.engine.state.actions.proposals.values())
    other.permit = own.permit
    for commit in gate.of(Commit):
        gate.commit(commit)
    assert ([d.request for d in gate.of(Dispatch)], own.permit) == (["own"], None)


def test_a_preview_tells_why_the_winner_won_and_the_loser_lost():
    gate = arm()
    gate.propose("fetch", "look", intent=ev.Intent.PREVIEW)
    assert (codes(gate.decision()), codes(gate.decision().options[1])) == (["harmless"], ["outranked"])


def test_a_candidate_that_failed_its_recheck_stays_out_when_the_next_is_reviewed_anew():
    gate = arm("odd", skills={"fetch": {"requires": ["door"]}})
    gate.facts(door=True)
    gate.propose("fetch", "look")
    gate.facts(door=None)
    approve(gate)
    gate.facts(door=True)
    gate.see("floor", "dry")
    approve(gate)
    assert [dispatch.skill for dispatch in gate.of(Dispatch)] == ["look"]
