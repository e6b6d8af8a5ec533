"""The bounded search."""

import pytest

from decision_core.effects import AskPlan
from decision_core.plans.search import search
from decision_core.policy.root import Policy
from decision_core.review import Candidate
from support.policies import fact, skill

SKILLS = {
    "both": skill(effects={"a": True, "b": True}, cost=3),
    "set_a": skill(effects={"a": True}),
    "set_b": skill(effects={"b": True}, requires=["a"]),
    "set_c": skill(effects={"c": True}, requires=["b", "never"]),
    "cheat": skill(effects={"a": True, "b": True}, cost=0.1, proposers=["admin"]),
    "vague": skill(effects={"a": True, "b": True}, cost=0.1, params={"x": {"min": 0, "max": 1}}),
}


def found(goal, failed=(), never=False, **more):
    facts = {name: fact() for name in ("a", "b", "c", "never")}
    policy = Policy.model_validate(
        {"facts": facts, "skills": SKILLS, "proposers": {"agent": {}, "admin": {}}} | more
    )
    start = {"a": False, "b": False, "c": False, "never": never}
    return search(policy, AskPlan("t", "agent", goal, start, tuple(map(Candidate, failed))))


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({}, ["set_a", "set_b"]),
        ({"failed": ["set_b"]}, ["both"]),
        ({"failed": ["set_b", "both"]}, ["set_a", "set_b"]),
        ({"rules": {"no": {"when": "not never", "then": "deny", "skills": ["set_a"]}}}, ["both"]),
    ],
)
def test_the_cheapest_plan_that_the_proposer_may_run_is_found(settings, steps):
    assert [step.skill for step in found("a and b", **settings).steps] == steps


def test_no_plan_and_a_spent_budget_are_told_apart():
    assert found("c").failure.code == "no_plan"
    assert "never unknown" in found("c", never=None).failure.detail
    assert found("c", never=True, goals={"search_states": 1}).failure.code == "search_budget"
