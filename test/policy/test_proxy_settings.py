"""What a policy must say for a skill to be proxied."""

import json
import re
from pathlib import Path

import pytest

from decision_core.reasons import BadInput
from decision_core.storage.policy_file import load_policy

SKILL = {
    "description": "Drive",
    "params": {"goal": {"type": "message"}},
    "proxy": {"action": "gated/go"},
    "target": {"action": "go", "type": "nav2_msgs/action/NavigateToPose", "message": "{goal}"},
}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"target": {**SKILL["target"], "message": {}}}, "`message` is one parameter"),
        ({"params": {**SKILL["params"], "room": {"type": "text"}}}, "no `room`"),
        ({"description": "{action}"}, "no `action`"),
        ({"position": {"x_m": "params.goal.x", "y_m": "params.goal.y"}}, "needs `in_frame`"),
        ({"proxy": {"action": "go"}}, "already the target or proxy of go"),
        ({"proxy": {"action": "gated/go", "proposer": "agnet"}}, "did you mean `agent`"),
        ({"proxy": {"action": "gated/go", "proposer": "free"}}, "needs level L1 or L2"),
        ({"proposers": ["free"]}, "not among this skill's `proposers`"),
    ],
)
def test_a_proxy_that_could_not_work_is_refused(tmp_path, change, words):
    policy = {"proposers": {"agent": {}, "free": {"level": "L3"}}, "skills": {"go": SKILL | change}}
    (file := tmp_path / "policy.yaml").write_text(json.dumps(policy))
    with pytest.raises(BadInput, match=re.escape(words)):
        load_policy(file)


def test_the_manuals_example_is_a_valid_policy(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "proxy.md").read_text()
    (file := tmp_path / "policy.yaml").write_text(page.split("```yaml")[1].split("```")[0])
    assert load_policy(file).skills["navigate"].proxy.prepare_action == "gated/navigate_to_pose/prepare"
