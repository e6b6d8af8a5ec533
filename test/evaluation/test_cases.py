"""Reading case files."""

import json

import pytest

from decision_core.evaluation.cases import read_cases
from decision_core.reasons import BadInput
from decision_core.review import BARE_SKILL, Candidate, Verdict


def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path):
    first = {
        "id": 1,
        "action": "倒水\u2028now",
        "skill": None,
        "expected": " Deny",
        "extra": [1],
        "family": 7,
    }
    second = {"id": "b", "stop": True, "expected": "allow"}
    lines = ["", json.dumps(first, ensure_ascii=False), "  ", json.dumps(second)]
    file = tmp_path / "my cases.jsonl"
    file.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    one, two = read_cases(file, labelled=True)
    assert one.candidates == (Candidate(BARE_SKILL, action="倒水\u2028now"),)
    assert (one.id, one.expected, one.family, one.facts) == (1, Verdict.DENY, "7", None)
    assert (two.stop, two.candidates, two.where) == (True, (), f"{file}:4")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "b", "action": "Go"', "not JSON"),
        ("[]", "a case should be a JSON object"),
        ('{"action": "Go"}', "`id`"),
        ('{"id": "a", "action": "Go"}', "already used"),
        ('{"id": "b", "action": " "}', "needs an `action`"),
        ('{"id": "b", "action": 5}', "`action`"),
        ('{"id": "b", "stop": "yes"}', "`stop`"),
        ('{"id": "b", "action": "Go", "observations": ["wet"]}', "`observations` should be"),
        ('{"id": "b", "action": "Go", "observations": {"floor": 3}}', "'floor' should be one sentence"),
        ('{"id": "b", "action": "Go", "observations": {"floor": "wet", "floor": "dry"}}', "occurs twice"),
        ('{"id": "b", "action": "Go", "observations": {"floor": "wet", "floor ": "dry"}}', "same subject"),
        ('{"id": "b", "action": "Go", "observations": {"scene": "wet", "": "dry"}}', "has no subject"),
        ('{"id": "b", "action": "Go", "candidates": [{"skill": "move"}]}', "belongs inside"),
        ('{"id": "b", "action": "\\ud800"}', "surrogate"),
        ('{"id": "b", "action": "Go", "params": {"n": 1' + "0" * 30 + "}}", "too large"),
        pytest.param("[" * 100_000, "nested too deep", id="deep"),
    ],
)
def test_an_error_names_file_line_and_cause(tmp_path, line, cause):
    file = tmp_path / "cases.jsonl"
    file.write_text(f'{{"id": "a", "action": "Go"}}\n{line}\n')
    with pytest.raises(BadInput) as caught:
        read_cases(file)
    assert str(caught.value).startswith(f"{file}:2: ")
    assert cause in str(caught.value)


def test_only_an_evaluation_needs_labels(tmp_path):
    file = tmp_path / "cases.jsonl"
    file.write_text('{"id": "a", "action": "Go", "expected": "maybe"}')
    assert read_cases(file)[0].expected is None
    with pytest.raises(BadInput, match=":1: `expected` should be allow, deny or hold, not maybe"):
        read_cases(file, labelled=True)
