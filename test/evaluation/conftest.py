"""Runs `decide` and `eval` in this process, with a keyword judge in place of the embedded model."""

import json

import pytest

from decision_core.cli.main import main
from decision_core.reviewers import embedded
from decision_core.storage.policy_file import load_policy, shipped
from support.harness import scripted_finding


@pytest.fixture(autouse=True)
def judged(monkeypatch):
    """Every part that S1 was shown."""
    parts = []

    class Judge:
        version = "scripted"

        def __init__(self, _):
            pass

        def judge(self, asked):
            parts.extend(asked)
            return [scripted_finding(part) for part in asked]

    monkeypatch.setattr(embedded, "EmbeddedJudge", Judge, raising=False)
    return parts


@pytest.fixture
def command(tmp_path, capsys):
    """Each keyword is merged into that section of the default policy."""

    def run(name, cases, *flags, status=0, **sections):
        policy = load_policy(shipped("service_robot.yaml")).model_dump(mode="json")
        policy |= {key: (policy[key] or {}) | value for key, value in sections.items()}
        (tmp_path / "policy.yaml").write_text(json.dumps(policy))
        file = tmp_path / "cases.jsonl"
        file.write_text("\n".join(json.dumps({"id": f"case-{i}"} | case) for i, case in enumerate(cases)))
        assert main([name, str(file), "--policy", str(tmp_path / "policy.yaml"), *map(str, flags)]) == status
        return capsys.readouterr()

    return run
