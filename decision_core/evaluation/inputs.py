"""A case file and a policy, checked against each other before anything is decided."""

from pathlib import Path

from decision_core.evaluation.cases import Case, read_cases
from decision_core.evaluation.staging import given_facts
from decision_core.policy.root import Policy
from decision_core.storage.policy_file import load_policy, shipped

DEFAULT_POLICY = "service_robot.yaml"


def load(cases_file: Path, policy_file: Path | None, labelled: bool) -> tuple[Policy, list[Case]]:
    policy, cases = load_policy(policy_file or shipped(DEFAULT_POLICY)), read_cases(cases_file, labelled)
    for case in cases:
        given_facts(policy, case)
    return policy, cases
