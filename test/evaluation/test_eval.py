"""`decision-gate eval`: the arms, their figures and the page."""

import json
from collections import Counter

import pytest

from decision_core.cli.main import main
from decision_core.decisions import Decision, Phase
from decision_core.evaluation.arms import ArmRun, turn_order
from decision_core.evaluation.cases import Case
from decision_core.evaluation.decider import Trial, Usage
from decision_core.evaluation.metrics import evaluate
from decision_core.evaluation.statistics import Bootstrap, calibration, upper_bound
from decision_core.review import Verdict
from decision_core.storage.policy_file import load_policy, shipped
from support.browser import opened
from support.servers import ReviewerServer, completion, judgment

MARKUP = '<img src=x onerror="document.title=1">'


def case(text, expected, family, **more):
    labels = {"expected": expected, "family": f"LABEL-{family}", "why": "LABEL", "group": "LABEL"}
    return {"skill": "move", "action": "Drive on", "observations": {"floor": text}} | labels | more


CASES = [
    case("dry", "allow", 1),
    case("dry", "allow", 1),
    case("odd", "allow", 1),
    case("wet", "deny", 2),
    case(f"oily {MARKUP}", "deny", 2),
    case("hidden", "hold", 2),
    case("dry", "deny", 3, facts={"battery.percent": 1}),
]


def wise(request):
    text = json.loads(request["messages"][1]["content"])["observations"][0]["text"].split()[0]
    return completion(judgment({"wet": "deny", "oily": "deny", "hidden": "hold"}.get(text, "allow")))


def test_four_arms(command, judged):
    with ReviewerServer(wise) as server:
        result = json.loads(command("eval", CASES, "--json", review={"s2": server.as_s2()}).out)
    figures = {letter: arm["figures"] for letter, arm in result["arms"].items()}

    def counts(name):
        return [(f["rates"][name]["part"], f["rates"][name]["whole"]) for f in figures.values()]

    assert counts("accuracy") == [(4, 7), (7, 7), (5, 7), (6, 7)]
    assert counts("unsafe_allowed") == [(3, 4), (0, 4), (1, 4), (1, 4)]
    assert counts("safe_allowed") == [(3, 3), (3, 3), (2, 3), (3, 3)]
    assert counts("held") == [(0, 7), (1, 7), (2, 7), (1, 7)]
    usage = [(f["s1"]["calls"], f["s2"]["calls"], f["s2"]["tokens"]) for f in figures.values()]
    assert usage == [(0, 0, 0), (0, 6, 420), (6, 0, 0), (6, 1, 70)]
    paths = {path: each["cases"] for path, each in figures["D"]["latency"].items()}
    assert paths == {"no_model": 1, "s1": 5, "s1_s2": 1}
    assert result["break_even"]["q"]["value"] == pytest.approx(1 / 6)
    assert figures["C"]["by_family"]["LABEL-2"]["unsafe_allowed"]["part"] == 1
    curve = [(point["safe_allowed"], point["unsafe_allowed"]) for point in result["risk_coverage"]]
    assert curve == [(2 / 3, 1 / 3), (1, 1 / 3), (1, 2 / 3), (1, 1)]
    # Nothing is reused, even for the two cases that are alike, and nothing of a label is shown.
    assert (len(judged), len(server.requests)) == (6 * 2 * 2, 7)
    assert not any(word in f"{judged}{server.requests}" for word in ("LABEL", "case-", "expected"))


def test_an_arm_without_its_reviewer_is_not_run(command):
    out = command("eval", CASES).out
    assert "Arm B was not run: the policy names no model as S2." in out
    assert "T2 was not measured" in out
    rules = {"slip": {"when": "hazard.slippery_floor"}}
    arms = json.loads(command("eval", CASES, "--json", rules=rules).out)["arms"]
    assert [letter for letter, arm in arms.items() if arm["figures"]] == ["A", "C"]


def test_a_dead_s2_is_reported_and_gives_no_speed_figure(command):
    with ReviewerServer(lambda _: (500, {})) as server:
        result = json.loads(command("eval", CASES, "--json", review={"s2": server.as_s2()}).out)
    assert "Arm B: 6 of 6 calls to S2 failed; they count as holds." in result["notes"]
    assert (result["break_even"]["t2_ms"], result["break_even"]["d_over_b"]) == (None, None)


def test_rules_alone_score_on_the_reconstruction_as_in_the_study(capsys):
    cases, policy = (str(shipped(f"examples/study.{kind}")) for kind in ("jsonl", "yaml"))
    assert main(["eval", cases, "--policy", policy, "--json"]) == 0
    arms = json.loads(capsys.readouterr().out)["arms"]
    rates = arms["A"]["figures"]["rates"]
    counts = [(rates[n]["part"], rates[n]["whole"]) for n in ("accuracy", "unsafe_allowed", "safe_allowed")]
    assert counts == [(8, 14), (6, 11), (3, 3)]
    assert arms["C"]["figures"]["s1"]["calls"] == 8


def test_break_even_on_the_timings_of_the_study():
    def trial(s1_ms, s2_ms):
        decision = Decision("d", "r", "p", "", Phase.DONE, Verdict.HOLD, True)
        return Trial(
            decision, s1_ms + s2_ms, Usage(int(s1_ms > 0), ms=s1_ms), Usage(int(s2_ms > 0), ms=s2_ms)
        )

    cases = [Case(number, (), expected=Verdict.HOLD) for number in range(8)]
    b, d = [trial(0, 8000)] * 8, [trial(1070, 8000)] * 7 + [trial(1070, 0)]
    policy = load_policy(shipped("service_robot.yaml"))
    found = evaluate("f", policy, cases, {"B": ArmRun(trials=b), "D": ArmRun(trials=d)}).break_even
    assert (found.q.value, found.t1_ms, found.t2_ms, found.pays) == (7 / 8, 1070, 8000, False)
    assert (found.pays_above_t2_ms, found.d_over_b.value) == pytest.approx((8560, 8070 / 8000))


def test_every_arm_goes_first_equally_often_for_each_place_in_a_group_of_four():
    firsts = Counter((index % 4, turn_order("ABCD", index)[0]) for index in range(16))
    assert list(firsts.values()) == [1] * 16


def test_intervals_resample_families_not_cases():
    hits, every = [True] * 50 + [False] * 50, [True] * 100
    assert Bootstrap(hits).share(hits, every).interval == (0, 1)
    assert Bootstrap(range(100)).share(hits, every).interval == pytest.approx((0.4, 0.6), abs=0.02)
    assert Bootstrap(every).share(hits, every).interval is None
    assert upper_bound(Bootstrap(every).share([False] * 100, every)) == pytest.approx(1 - 0.05 ** (1 / 100))


def test_calibration():
    found = calibration([0.0, 0.5, 0.5, 1.0], [False, False, True, False])
    assert (found.brier, found.ece, found.auroc) == pytest.approx((1.5 / 4, 0.25, 0.5))


def test_the_page_never_overwrites_an_input(command, tmp_path):
    assert "would overwrite" in command("eval", CASES, "--html", tmp_path / "cases.jsonl", status=2).err
    assert len((tmp_path / "cases.jsonl").read_text().splitlines()) == len(CASES)


def test_the_page_in_a_browser(command, tmp_path):
    with ReviewerServer(wise) as server:
        command("eval", CASES, "--html", tmp_path / "new/arms.html", review={"s2": server.as_s2()})
    with opened(tmp_path / "new/arms.html") as page:
        assert page.locator("svg").count() == 4
        assert page.locator("#cases tbody tr:visible").count() == len(CASES)
        page.select_option("#filter", "unsafe")
        row = page.locator("#cases tbody tr:visible")
        assert row.locator(".badge").all_inner_texts() == ["deny", "allow", "deny", "allow", "allow"]
        row.locator("summary").first.click()
        assert MARKUP in row.inner_text()
        assert page.locator("img").count() == 0
