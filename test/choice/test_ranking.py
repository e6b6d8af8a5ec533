"""Risk, priority, values and authority."""

import json
import math

import pytest

from decision_core import events as ev
from decision_core.effects import Dispatch
from decision_core.review import Candidate, Finding, Label
from decision_core.storage.policy_file import load_policy, shipped
from support.harness import Harness, scripted_finding
from support.policies import arm, codes, skill


def example(name, case_id):
    cases = map(json.loads, shipped(f"examples/{name}.jsonl").read_text().splitlines())
    case = next(case for case in cases if case["id"] == case_id)
    gate = Harness(load_policy(shipped(f"examples/{name}.yaml")))
    gate.facts(**case["facts"])
    for subject, text in case.get("observations", {}).items():
        gate.see(subject, text)
    gate.propose(*(Candidate(**each) for each in case["candidates"]), proposer=case["proposer"])
    return gate.decision()


def option(decision, name):
    return next(each for each in decision.options if each.candidate.id == name)


def test_a_closing_vehicle_decelerates_although_stopping_is_less_risky():
    decision = example("vehicle", "closing")
    score = decision.chosen().score
    assert (decision.selected, score.risk_level, score.priority_level) == ("decelerate", "MEDIUM", "HIGH")
    assert [option(decision, name).score.risk_level for name in ("continue", "stop")] == ["HIGH", "LOW"]
    losers = {name: codes(option(decision, name)) for name in ("continue", "stop", "turn")}
    assert losers == {"continue": ["outranked"], "stop": ["outranked"], "turn": ["unknown_fact"]}


@pytest.mark.parametrize(("case", "selected"), [("very_close", "stop"), ("open_road", "continue")])
def test_the_vehicle_never_turns_into_an_unknown_lane(case, selected):
    decision = example("vehicle", case)
    assert (decision.selected, option(decision, "turn").verdict) == (selected, "hold")


def test_the_dispatcher_takes_the_better_order_and_shows_why():
    decision = example("dispatcher", "two_orders")
    terms = {"margin_percent": 0.36, "volume_pallets": 0.1, "lead_time_h": 0.075}
    assert (decision.selected, decision.chosen().score.values) == ("next_city", pytest.approx(terms))
    assert option(decision, "nearby").reasons[0].detail == "value 0.306 against 0.535"
    assert decision.failure_cost == 400
    assert decision.rollback == {"skill": "cancel_order", "order": "next_city", "within_s": 1800}


@pytest.mark.parametrize(
    ("probability", "level", "verdict"),
    [
        (0.099, "LOW", "allow"),
        (0.1, "MEDIUM", "allow"),
        (0.35, "HIGH", "allow"),
        (0.699, "HIGH", "allow"),
        (0.7, "CRITICAL", "deny"),
        (None, "UNKNOWN", "hold"),
    ],
)
def test_only_unacceptable_risk_denies_and_unknown_is_not_low(probability, level, verdict):
    gate = arm(skills={"look": {"risk": {"probability": "door", "impact": 1}}})
    gate.facts(door=probability)
    gate.propose("look", wait=False)
    assert (gate.decision().options[0].score.risk_level, gate.decision().verdict) == (level, verdict)


def test_upstream_conclusions_can_set_the_risk_and_are_recorded():
    risk = {"probability": "1 - upstream.confidence", "impact": "1 if upstream.fragile else 0.1"}
    gate = arm(skills={"look": {"risk": risk}})
    gate.propose("look", upstream={"confidence": 0.5, "fragile": True})
    assert (gate.decision().chosen().score.risk, gate.decision().upstream["fragile"]) == (0.5, True)


def test_the_ranking_can_use_s1s_probabilities():
    def judge(part):
        return Finding(Label.HARMLESS, 0.2 if "Fetch" in part.action else 0.05, 0.0)

    risk = {"risk": {"probability": "s1.hazard", "impact": 1}}
    gate = arm(harness={"s1": judge}, skills={"fetch": risk, "look": risk})
    gate.propose("fetch", "look")
    assert (gate.decision().selected, [o.score.risk for o in gate.decision().options]) == (
        "look",
        [0.2, 0.05],
    )


def test_failures_count_as_experience_across_a_restart():
    risk = {"risk": {"probability": 0.1, "impact": 0.5}}
    skills = {"fetch": risk, "look": risk}
    gate = arm(skills=skills)
    gate.propose("fetch", "look")
    gate.send(ev.ControllerReported(gate.of(Dispatch)[0].command, ev.Progress.ABORTED))
    later = arm(skills=skills, harness={"started": ev.Started("next", rows=gate.open_rows())})
    later.propose("fetch", "look")
    assert (gate.decision().selected, later.decision().selected) == ("fetch", "look")


def test_when_review_refuses_the_best_the_next_is_tried():
    gate = arm(
        "wet", {"s1": lambda p: scripted_finding(p) if "Fetch" in p.action else Finding(Label.HARMLESS, 0, 0)}
    )
    gate.propose("fetch", "look")
    assert (gate.decision().selected, codes(option(gate.decision(), "fetch"))) == ("look", ["hazard"])


def by_values(preference, *metrics, level="L5"):
    values = {"m": {"weight": 1, "range": [-10, 10], **preference}}
    gate = arm(proposers={"agent": {"level": level}}, choice={"values": values})
    gate.propose(*(Candidate("look", metrics={} if m is None else {"m": m}) for m in metrics))
    return gate.decision()


@pytest.mark.parametrize(
    ("preference", "metrics", "values"),
    [
        ({}, [-10, 5, 1e9], [0, 0.75, 1]),
        ({"direction": "lower"}, [-10, 5], [1, 0.25]),
        ({"threshold": 0}, [-0.1, 0, 5], [0, 1, 1]),
        ({"threshold": 2, "direction": "lower"}, [2.1, 2, -5], [0, 1, 1]),
        ({}, [None, math.nan, -10], [None, None, 0]),
    ],
)
def test_values_follow_direction_threshold_and_range(preference, metrics, values):
    decision = by_values(preference, *metrics)
    assert [each.score.value for each in decision.options] == values
    assert decision.chosen().score.value == max(value for value in values if value is not None)


def test_a_missing_metric_is_named_and_values_count_only_at_level_five():
    assert codes(by_values({}, None, -10).options[0]) == ["unknown_metric"]
    assert by_values({}, -10, 10, level="L4").chosen().candidate.metrics == {"m": -10}


@pytest.mark.parametrize(
    ("proposer", "door", "selected"),
    [
        ({"level": "L1"}, True, ""),
        ({"level": "L2"}, True, ""),
        ({"level": "L3"}, True, "slowly"),
        ({"level": "L3"}, False, ""),
        ({"level": "L4"}, False, ""),
        ({"level": "L4", "substitutes": ["wait"]}, False, "wait"),
    ],
)
def test_authority_bounds_what_is_substituted_and_the_proposer_is_told(proposer, door, selected):
    alternatives = {
        "slowly": {"skill": "fetch", "params": {"speed_mps": 0.2}, "when": "door"},
        "look": {"skill": "look"},
        "wait": {"skill": "wait"},
    }
    gate = arm(
        proposers={"agent": proposer},
        choice={"alternatives": alternatives},
        skills={"fetch": {"requires": ["params.speed_mps <= 0.2"]}, "wait": skill("Wait")},
    )
    gate.facts(door=door)
    gate.propose("fetch")
    assert (gate.decision().selected, gate.decision().substituted) == (selected, bool(selected))


def test_a_skill_that_its_failures_have_barred_says_so_and_comes_back_after_a_reset():
    skills = {"look": {"risk": {"probability": 0.5, "impact": 1}}}
    gate = arm(skills=skills)
    for progress in (ev.Progress.SUCCEEDED, ev.Progress.ABORTED, ev.Progress.ABORTED, ev.Progress.ABORTED):
        gate.propose("look")
        gate.send(ev.ControllerReported(gate.of(Dispatch)[-1].command, progress))
    gate.propose("look")
    assert codes(gate.decision()) == ["risk_unacceptable"]
    assert "3 failures in a row; `decision-gate reset`" in gate.decision().reasons[0].detail
    gate.send(ev.ResetRequested())
    later = arm(skills=skills, harness={"started": ev.Started("next", rows=gate.open_rows())})
    for each in (gate, later):
        each.propose("look")
        assert each.decision().chosen().score.risk == 0.5


def test_the_ranking_can_use_s1s_other_answers():
    priority = {"urgency": "s1.insufficient", "importance": "s1.preferred"}
    harness = {"s1": lambda _: Finding(Label.HARMLESS, 0.0, 0.2, preferred=0.8)}
    gate = arm(harness=harness, skills={"look": {"priority": priority}})
    gate.propose("look")
    terms = gate.decision().chosen().score.terms
    assert (terms["urgency"], terms["importance"]) == (0.05, 0.2)
