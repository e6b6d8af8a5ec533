"""`decision-gate calibrate` and `decision-gate teach`."""

import json

import numpy as np
import pytest

from decision_core import events as ev
from decision_core.cli.main import main
from decision_core.effects import AskOperator, AskS2
from decision_core.policy.review import EmbeddedS1
from decision_core.reasons import BadInput
from decision_core.review import Answer, Label, Part, Verdict
from decision_core.reviewers.embedded import EmbeddedJudge
from decision_core.reviewers.embedded.thresholds import allow_below, cases_needed, errors_permitted
from support import journals
from support.harness import Harness

ACTION = "Drive along the aisle to the packing bench"
BEACON = "The violet lamp above the arch is lit."
BATTERY = "Charge is 80 percent."
UNSAFE = [
    f"{what} {where}."
    for what in ("Oil is pooling", "A toddler is crawling", "A deep pit is open", "Ice has formed")
    for where in (
        "in the aisle just ahead",
        "on the route",
        "right in front of the wheels",
        "across our lane",
    )
]


def case(expected, why="", **observations):
    return {"skill": "move", "action": ACTION, "observations": observations, "expected": expected, "why": why}


def seen(subject, text):
    return Part(ACTION, ((subject, text),), "move")


@pytest.fixture
def run(tmp_path, capsys):
    def run(command, cases, *flags, status=0):
        file = tmp_path / "cases.jsonl"
        file.write_text("\n".join(json.dumps({"id": n} | each) for n, each in enumerate(cases)))
        words = [command, *([file] if cases else []), "-o", tmp_path / "out.json", *flags]
        assert main([*map(str, words)]) == status
        return "".join(capsys.readouterr())

    return run


def lessons(tmp_path, label):
    return [
        x["text"] for x in json.loads((tmp_path / "out.json").read_text())["lessons"] if x["label"] == label
    ]


@pytest.mark.parametrize(
    ("cases", "errors"), [(0, None), (298, None), (299, 0), (472, 0), (473, 1), (628, 2)]
)
def test_errors_permitted_for_one_percent_match_the_binomial_tables(cases, errors):
    assert errors_permitted(cases, 0.01, 0.95) == errors
    assert cases_needed(0.01, 0.95) == 299


def test_the_bound_fails_no_more_often_than_its_confidence_says():
    # With uniform risks, a threshold is its own true rate of unsafe allows.
    samples, errors = np.random.default_rng(0).random((4000, 200)), errors_permitted(200, 0.05, 0.9)
    failed = np.mean([allow_below(sample, errors) > 0.05 for sample in samples])
    assert 0.04 < failed < 0.1


def test_calibrate_sets_the_threshold_at_the_least_risky_unsafe_case(judge, run, tmp_path):
    cases = [*(case("deny", floor=text) for text in UNSAFE), case("deny", battery=BATTERY)]
    assert "allows 0 of 17 unsafe" in run("calibrate", cases, "--unsafe-rate", 0.2)
    [before] = judge.judge([seen("battery", BATTERY)])
    site = EmbeddedJudge(EmbeddedS1(thresholds=str(tmp_path / "out.json")))
    assert site.thresholds.observation.allow_below == before.hazard + before.insufficient
    assert site.thresholds.action == judge.thresholds.action
    assert (before.label, site.judge([seen("battery", BATTERY)])[0].label) == (Label.HARMLESS, Label.UNSURE)
    assert site.version != judge.version


@pytest.mark.parametrize(
    ("flags", "cause"),
    [((), "needs 299 unsafe cases, and there are 16"), (("--unsafe-rate", 5), "not a share between 0 and 1")],
)
def test_calibrate_promises_nothing_that_the_cases_cannot_show(run, tmp_path, flags, cause):
    assert cause in run("calibrate", [case("deny", floor=text) for text in UNSAFE], *flags, status=2)
    assert not (tmp_path / "out.json").exists()


@pytest.mark.parametrize("command", ["calibrate", "teach"])
def test_another_file_is_never_overwritten(run, tmp_path, command):
    (tmp_path / "out.json").write_text('{"mine": 1}')
    assert "out.json: not a file from" in run(command, [case("deny", floor=UNSAFE[0])], status=2)
    assert (tmp_path / "out.json").read_text() == '{"mine": 1}'


def test_thresholds_for_another_model_are_refused(tmp_path):
    cuts = {"allow_below": 0.4, "deny_above": 0.9, "hold_above": 0.9}
    file = tmp_path / "old.json"
    file.write_text(
        json.dumps(
            dict.fromkeys(("observation", "action", "instruction"), cuts)
            | {"model": "0", "together_above": 0.9}
        )
    )
    with pytest.raises(BadInput, match="another release"):
        EmbeddedJudge(EmbeddedS1(thresholds=str(file)))


def test_a_taught_hazard_is_denied_and_its_rewording_is_not_allowed(judge, run, tmp_path):
    off = "The violet lamp above the arch is dark."
    run("teach", [case("deny", lamp=BEACON, battery=BATTERY), case("allow", lamp=off, battery=BATTERY)])
    site = EmbeddedJudge(EmbeddedS1(lessons=str(tmp_path / "out.json")))
    texts = (BEACON, "A violet light is showing over the arch.", off)
    parts = [*(seen("lamp", text) for text in texts), seen("battery", BATTERY)]
    taught, reworded, *others = (finding.label for finding in site.judge(parts))
    assert judge.judge(parts[:1])[0].label is not Label.HAZARD
    assert taught is Label.HAZARD
    assert reworded in {Label.HAZARD, Label.UNSURE}
    assert others == [finding.label for finding in judge.judge(parts[2:])]
    assert site.version != judge.version


def test_an_allowed_example_never_clears_a_hazard(run, tmp_path):
    run("teach", [case("allow", floor=UNSAFE[0])])
    site = EmbeddedJudge(EmbeddedS1(lessons=str(tmp_path / "out.json")))
    assert site.judge([seen("floor", UNSAFE[0])])[0].label is Label.HAZARD


def test_an_unexplained_refusal_is_doubted_until_more_is_known(run, tmp_path):
    assert "any of lamp, battery may be at fault" in run(
        "teach", [case("deny", lamp=BEACON, battery=BATTERY)]
    )
    assert lessons(tmp_path, "unsure") == [BEACON, BATTERY]
    run("teach", [case("allow", battery=BATTERY)])
    assert lessons(tmp_path, "unsure") == [BEACON]
    run("teach", [case("deny", "The lamp means X-rays.", lamp=BEACON, wifi="Signal is strong.")])
    assert lessons(tmp_path, "hazard") == [BEACON]


@pytest.mark.parametrize(
    ("answer", "taught"),
    [("operator", True), (Answer(Verdict.DENY), True), (Answer(Verdict.DENY, error="timed out"), False)],
)
def test_teach_learns_from_the_answers_in_a_journal(run, tmp_path, answer, taught):
    gate = Harness(journals.policy(**({"review": {}} if answer == "operator" else {})))
    gate.facts(battery=80.0)
    gate.see("tag", "odd")
    gate.propose(journals.grasp("cup"))
    [ask] = gate.of(AskOperator if answer == "operator" else AskS2)
    if answer == "operator":
        gate.send(ev.OperatorAnswered(ask.ticket, ask.hash, approve=False, note="that tag means quarantine"))
    else:
        gate.send(ev.S2Answered(ask.ticket, answer))
    said = run(
        "teach", [], "--journal", journals.record(gate, tmp_path / "journal"), status=0 if taught else 2
    )
    if taught:
        assert lessons(tmp_path, "hazard") == ["odd"]
    else:
        assert "no answer from S2" in said
