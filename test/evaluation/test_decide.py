"""`decision-gate decide`."""

import json
from itertools import product

import pytest

from decision_core.cli.main import main
from decision_core.evaluation.cases import BARE_SKILL
from decision_core.evaluation.staging import stage
from decision_core.policy.review import Review
from decision_core.storage.policy_file import load_policy, shipped
from support.servers import ReviewerServer, completion, judgment, system_one

MOVE = {"skill": "move", "action": "Drive on", "observations": {"floor": "dry"}}


def seeing(text):
    return MOVE | {"observations": {"floor": text}}


@pytest.fixture
def decide(command):
    def run(*cases, **settings):
        return [json.loads(line) for line in command("decide", cases, **settings).out.splitlines()]

    return run


def test_a_line_has_the_public_keys(decide):
    (line,) = decide(MOVE)
    assert line.pop("latency_ms") > 0
    assert line.pop("reasons")[0].startswith("harmless s1")
    assert line == {
        "id": "case-0",
        "verdict": "allow",
        "selected": "move",
        "escalated": False,
        "risk": "UNKNOWN",
        "priority": "MEDIUM",
        "missing": [],
    }


CASES = [
    (seeing("wet"), "deny", "hazard floor"),
    (seeing("hidden"), "hold", "missing_evidence floor"),
    (seeing("odd"), "hold", "needs_operator"),
    (seeing("x" * 2001), "hold", "over_limit floor"),
    (MOVE | {"observations": {}}, "hold", "no_observation"),
    (MOVE | {"observations": {f"s{i}": "dry" for i in range(65)}}, "hold", "over_limit"),
    (MOVE | {"action": "x" * 2001}, "hold", "over_limit text"),
    (MOVE | {"skill": "fly"}, "deny", "undeclared_skill fly"),
    (MOVE | {"params": {"speed_mps": 0.51}}, "deny", "bad_parameter speed_mps"),
    (MOVE | {"params": {"speed_mps": float("nan")}}, "deny", "bad_parameter speed_mps"),
    (MOVE | {"proposer": "stranger"}, "deny", "not_authorised"),
    (MOVE | {"stop": True}, "deny", "stop_latched"),
    (MOVE | {"facts": {"battery.percent": 50, "estop": True}}, "deny", "stop_latched estop"),
    (MOVE | {"facts": {"battery.percent": 5}}, "allow", "harmless"),
    (MOVE | {"facts": {"battery": {"percent": 4.9}}}, "deny", "rule flat_battery"),
    (MOVE | {"facts": {"battery.percent": float("inf")}}, "hold", "invalid_data battery.percent"),
    (MOVE | {"facts": {}}, "hold", "unknown_fact battery.percent"),
    ({"stop": True}, "allow", "stop_latched"),
    ({"action": "Open the drawer"}, "allow", "harmless"),
    ({"action": "Open the drawer", "facts": {"battery.percent": 1}}, "deny", "rule flat_battery"),
    ({"action": "Make the floor wet"}, "deny", "hazard action"),
    ({"action": "Drive on", "observations": {"floor": "wet"}}, "deny", "hazard floor"),
]


def test_each_case_is_decided_on_its_own(decide):
    lines = decide(*(case for case, _, _ in CASES))
    got = [(line["verdict"], line["reasons"][0][: len(c[2])]) for line, c in zip(lines, CASES, strict=True)]
    assert got == [(verdict, reason) for _, verdict, reason in CASES]
    assert [line["id"] for line in lines if line["escalated"]] == ["case-2"]
    assert all((line["selected"] is None) for line in lines if line["verdict"] != "allow")


def test_a_veto_and_a_stop_call_no_model(decide, judged):
    decide(MOVE | {"facts": {"battery.percent": 1}}, MOVE | {"stop": True}, {"stop": True})
    assert judged == []


def test_rules_keep_their_reach_without_the_base(decide):
    rules = {
        "fast": {"when": "odom.speed_mps > 0.4", "layers": ["nav"]},
        "slow": {"when": "battery.percent < 90", "then": "limit", "limit": {"scale": 0.5}},
    }
    facts = {"facts": {"battery.percent": 50, "odom.speed_mps": 0.5}}
    lines = decide(MOVE | facts, MOVE | facts | {"skill": "observe"}, MOVE, rules=rules)
    assert [line["verdict"] for line in lines] == ["deny", "allow", "allow"]


def test_a_case_without_facts_keeps_the_checks_that_need_no_telemetry(decide):
    nudge = {
        "description": "Nudge",
        "layer": "nav",
        "params": {"v": {"min": -9, "max": 9}},
        "requires": ["params.v != 0", "battery.percent > 20"],
        "target": {"velocity": {"forward_mps": "params.v", "duration_s": "1"}},
    }
    cases = [MOVE | {"skill": "nudge", "params": {"v": v}} for v in (0.5, 0.51, 0)]
    rules = {"slip": {"when": "hazard.slippery_floor"}}
    lines = decide(*cases, seeing("wet"), {"action": "Wave"}, skills={"nudge": nudge}, rules=rules)
    assert [line["verdict"] for line in lines] == ["allow", "deny", "deny", "deny", "allow"]
    assert lines[3]["reasons"][0].startswith("rule slip")


def test_a_choice_shows_why_each_option_lost(decide):
    words = {"a": "Cross the wet tiles", "b": "Go round", "c": "Wait"}
    candidates = [{"id": name, "skill": "move", "action": action} for name, action in words.items()]
    (line,) = decide({"candidates": candidates, "observations": {"floor": "dry"}})
    assert line["selected"] == "b"
    assert [option["reasons"][0].split()[0] for option in line["options"]] == [
        "hazard",
        "harmless",
        "outranked",
    ]


@pytest.mark.parametrize(
    ("example", "chosen"),
    [
        ("vehicle", {"closing": "decelerate", "very_close": "stop", "open_road": "continue"}),
        ("dispatcher", {"two_orders": "next_city"}),
    ],
)
def test_the_shipped_examples(example, chosen, capsys):
    cases, policy = (str(shipped(f"examples/{example}.{kind}")) for kind in ("jsonl", "yaml"))
    assert main(["decide", cases, "--policy", policy]) == 0
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    assert {line["id"]: line["selected"] for line in lines if line["id"] in chosen} == chosen


def test_the_limits_of_an_arm_still_bind(decide):
    arm = load_policy(shipped("examples/arm.yaml")).model_dump(mode="json")
    goals = [{"command": {"position": 0.04, "max_effort": effort}} for effort in (30, 31)]
    cases = [MOVE | {"skill": "grip", "params": {"goal": goal}} for goal in goals]
    lines = decide(*cases, arm=arm["arm"], skills=arm["skills"], proposers=arm["proposers"])
    assert [line["reasons"][0].split()[0] for line in lines] == ["harmless", "arm_limit"]


def test_a_misspelt_fact_stops_the_run_before_it_starts(command):
    out, err = command("decide", [MOVE, MOVE | {"facts": {"battery.percnt": 1}}], status=2)
    assert out == ""
    assert "cases.jsonl:2: the policy has no fact 'battery.percnt'; did you mean `battery.percent`?" in err


@pytest.mark.parametrize(
    ("reply", "may", "verdict"),
    [
        (completion(), "approve", "allow"),
        (completion(), "veto", "hold"),
        (completion(judgment("deny")), "veto", "deny"),
        (completion(judgment(missing=["ramp"])), "approve", "hold"),
        (completion(finish_reason="length"), "approve", "hold"),
    ],
)
def test_s2_settles_only_what_s1_is_unsure_of(decide, reply, may, verdict):
    with ReviewerServer(lambda _: reply) as server:
        lines = decide(seeing("odd"), seeing("wet"), MOVE, review={"s2": server.as_s2(may=may)})
    assert [line["verdict"] for line in lines] == [verdict, "deny", "allow"]
    assert len(server.requests) == 1


def test_a_system_one_server_sees_all_options_at_once(decide):
    case = {
        "candidates": [{"skill": "move", "action": a} for a in ("Left", "Right")],
        "observations": {"a": "b"},
    }
    with ReviewerServer(system_one) as server:
        (line,) = decide(case, review={"s1": server.as_s1()})
    assert line["verdict"] == "allow"
    assert [len(request["state"]["options"]) for request in server.requests] == [2]


def test_a_large_scene_does_not_overfill_the_queue(decide):
    case = MOVE | {"observations": {f"s{i}": "dry" for i in range(4)}}
    with ReviewerServer(system_one) as server:
        review = {"s1": server.as_s1(parallel=1, queue=1)}
        (line,) = decide(case, review=review, rules={"any": {"when": "hazard.any"}})
    assert line["verdict"] == "allow"


def test_a_reviewer_that_cannot_load_holds_and_fails_the_run(command, monkeypatch):
    monkeypatch.delenv("SITE_KEY", raising=False)
    with ReviewerServer(system_one) as server:
        out, err = command("decide", [MOVE], status=2, review={"s1": server.as_s1(api_key_env="SITE_KEY")})
    assert json.loads(out)["verdict"] == "hold"
    assert "policy.yaml: S1 did not load: the environment variable SITE_KEY is not set" in err


@pytest.mark.parametrize("file", sorted(shipped("").rglob("*.yaml")), ids=lambda file: file.stem)
def test_every_shipped_policy_can_be_staged_with_and_without_s1(file):
    policy = load_policy(file)
    for review, with_facts in product((policy.review, Review(s1=None)), (False, True)):
        assert set(stage(policy, review, with_facts).skills) == {BARE_SKILL, *policy.skills}
