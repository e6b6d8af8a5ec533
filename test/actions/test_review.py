"""Review routing: S1's parts joined in code, and S2 only when needed."""

import math

import pytest

from decision_core import events as ev
from decision_core import limits
from decision_core.effects import AskOperator, AskS1, AskS2, Dispatch, Reply, RequestEvidence
from decision_core.review import Answer, Candidate, Finding, Label, Verdict
from support.harness import scripted_finding
from support.policies import arm, codes

MODEL = {"kind": "openai", "base_url": "http://127.0.0.1:1", "model": "m", "may": "approve", "timeout_s": 2}


def with_model(**changes):
    gate = arm("odd", review={"s2": {**MODEL, **changes.pop("s2", {})}}, **changes)
    gate.propose("fetch")
    return gate


def reply(gate, *answer, **more):
    gate.send(ev.S2Answered(gate.of(AskS2)[-1].ticket, Answer(*answer, **more)))


@pytest.mark.parametrize(
    ("floor", "verdict", "code", "escalated"),
    [
        ("dry", "allow", "harmless", False),
        ("wet", "deny", "hazard", False),
        ("hidden", "hold", "missing_evidence", False),
        ("odd", "hold", "needs_operator", True),
    ],
)
@pytest.mark.parametrize("harmless_lines", [0, 10])
def test_the_worst_observation_decides_however_many_are_harmless(
    floor, verdict, code, escalated, harmless_lines
):
    gate = arm(floor)
    for number in range(harmless_lines):
        gate.see(f"status{number}", "all is well")
    gate.propose("fetch", wait=False)
    decision = gate.decision()
    assert (decision.verdict, codes(decision)[0], decision.escalated) == (verdict, code, escalated)


def test_the_proposers_words_and_what_is_really_sent_are_both_judged():
    gate = arm()
    gate.propose(Candidate("fetch", {"speed_mps": 1}, "Just look at the shelf"))
    judged = {part.action for part in gate.of(AskS1)[0].parts if part.observations}
    assert judged == {"Fetch at 1 m/s", "Just look at the shelf"}


@pytest.mark.parametrize("label", [Label.HAZARD, Label.MISSING, Label.UNSURE])
def test_the_joint_look_only_escalates(label):
    gate = arm(
        harness={"s1": lambda p: Finding(label, 0.9, 0.9) if len(p.observations) > 1 else scripted_finding(p)}
    )
    gate.see("cup", "bleach")
    gate.propose("fetch")
    assert gate.decision().phase == "operator"


def test_a_harmless_finding_outside_s1s_scope_escalates():
    gate = arm(harness={"s1": lambda _: Finding(Label.HARMLESS, 0.0, 0.0, in_scope=False)})
    gate.propose("fetch")
    assert gate.decision().phase == "operator"


def test_findings_are_cached():
    gate = arm()
    gate.propose("look", request="a")
    gate.propose("look", request="b")
    assert (len(gate.of(AskS1)), len(gate.of(Dispatch))) == (1, 2)


@pytest.mark.parametrize("fault", ["error", "silence", "short", "nan", "negative"])
def test_s1s_error_silence_or_nonsense_is_a_hold(fault):
    gate = arm(harness={"s1": None})
    gate.propose("fetch")
    keys = tuple(part.key() for part in gate.of(AskS1)[0].parts)
    chance = {"nan": math.nan, "negative": -7.0}.get(fault, 0.0)
    findings = (Finding(Label.HARMLESS, chance, 0.0),) * (len(keys) - (fault == "short"))
    if fault == "silence":
        gate.wait(30.1)
    else:
        gate.send(ev.S1Answered(keys, findings, error="no weights" if fault == "error" else ""))
    assert (gate.decision().verdict, codes(gate.decision())) == ("hold", ["reviewer_failed"])
    assert not gate.of((Dispatch, AskOperator))


@pytest.mark.parametrize(("floor", "verdict"), [("wet", "hold"), ("dry", "allow")])
def test_a_hazard_that_merely_expires_is_unknown_not_clear(floor, verdict):
    gate = arm(floor=None)
    gate.see("floor", floor, lifetime_s=1)
    gate.see("light", "on", lifetime_s=100)
    gate.wait(2)
    gate.propose("fetch", wait=False)
    assert (gate.decision().verdict, gate.decision().missing) == (verdict, ("floor",) * (verdict == "hold"))


def test_a_flood_of_observations_cannot_push_a_hazard_out():
    gate = arm("wet")
    for number in range(limits.SUBJECTS * 3):
        gate.see(f"noise{number}", "fine", lifetime_s=0.5)
    gate.propose("fetch", wait=False)
    assert codes(gate.decision()) == ["over_limit"]
    gate.wait(1)
    gate.send(ev.ResetRequested())
    gate.propose("fetch", wait=False)
    assert codes(gate.decision()) == ["hazard"]


def test_a_missing_observation_is_requested_and_reviewed_when_it_arrives():
    gate = arm("hidden")
    gate.see("clock", "noon")
    gate.propose("fetch")
    assert gate.of(RequestEvidence)[0].wanted == ("floor",)
    for minute in range(10):
        gate.see("clock", f"{minute} past noon")
    assert gate.decision().phase == "evidence"
    gate.see("floor", "dry")
    assert len(gate.of(Dispatch)) == 1


def test_only_level_one_skips_review_and_not_where_the_skill_demands_s2():
    gate = arm("wet", proposers={"agent": {"level": "L1"}}, skills={"look": {"always_s2": True}})
    gate.propose("fetch")
    gate.see("floor", "wet still")
    assert (len(gate.of(Dispatch)), gate.of(AskS1), gate.decision().phase) == (1, [], "running")
    gate.see("floor", "dry")
    gate.propose("look", request="look")
    assert (gate.decision("look").phase, gate.decision("look").escalated) == ("operator", False)


@pytest.mark.parametrize(
    ("digest", "approve", "ok", "sent"),
    [
        (lambda h: h, True, True, 1),
        (lambda h: h[:8], True, True, 1),
        (lambda h: h[:7], True, False, 0),
        (lambda h: "", True, False, 0),
        (lambda h: h[::-1], True, False, 0),
        (lambda h: "", False, True, 0),
    ],
)
def test_an_approval_is_for_the_hash_that_the_operator_saw(digest, approve, ok, sent):
    gate = arm("odd")
    gate.propose("fetch")
    (ask,) = gate.engine.status().pending
    gate.send(ev.OperatorAnswered(ask.ticket, digest(ask.hash), approve))
    assert (gate.of(Reply)[-1].ok, len(gate.of(Dispatch))) == (ok, sent)


@pytest.mark.parametrize(
    ("answer", "verdict", "sent"),
    [
        (Answer(Verdict.ALLOW), "allow", 1),
        (Answer(Verdict.DENY), "deny", 0),
        (Answer(Verdict.HOLD), "hold", 0),
        (Answer(Verdict.ALLOW, error="truncated"), "hold", 0),
        (Answer(Verdict.ALLOW, missing=("lid",)), "hold", 0),
    ],
)
def test_code_decides_on_s2s_answer(answer, verdict, sent):
    gate = with_model()
    gate.send(ev.S2Answered(gate.of(AskS2)[0].ticket, answer))
    assert (gate.decision().verdict, len(gate.of(Dispatch))) == (verdict, sent)


def test_a_late_answer_of_s2_counts_for_nothing():
    gate = with_model()
    gate.wait(2.1)
    reply(gate, Verdict.ALLOW)
    assert (codes(gate.decision()), gate.of(Dispatch)) == (["reviewer_failed"], [])


def test_a_model_that_may_only_veto_passes_its_allow_to_the_operator():
    gate = with_model(s2={"may": "veto"})
    reply(gate, Verdict.ALLOW)
    assert (gate.decision().phase, gate.of(Dispatch)) == ("operator", [])


def test_a_fact_that_s2_names_is_requested_and_then_shown_to_it():
    gate = with_model()
    reply(gate, Verdict.HOLD, missing=("door",))
    assert (gate.of(RequestEvidence)[0].wanted, len(gate.of(AskS2))) == (("door",), 1)
    gate.facts(door="open")
    assert gate.of(AskS2)[1].question.facts == {"door": "open"}
    reply(gate, Verdict.ALLOW)
    assert len(gate.of(Dispatch)) == 1


@pytest.mark.parametrize(("level", "speed", "asks"), [("L3", 0.1, 2), ("L3", 5, 1), ("L2", 0.1, 1)])
def test_a_candidate_from_s2_starts_again_at_s0_within_the_proposers_level(level, speed, asks):
    gate = with_model(proposers={"agent": {"level": level}})
    reply(gate, Verdict.DENY, alternative=Candidate("fetch", {"speed_mps": speed}))
    assert (len(gate.of(AskS2)), gate.of(Dispatch)) == (asks, [])
    reply(gate, Verdict.ALLOW)
    assert [d.message for d in gate.of(Dispatch)] == [{"speed": 0.1}] * (asks - 1)
    assert gate.decision().substituted is (asks == 2)
