"""The real model, loaded once."""

import pytest

from decision_core.policy.review import EmbeddedS1
from decision_core.reviewers.embedded import EmbeddedJudge


@pytest.fixture(scope="session")
def judge():
    return EmbeddedJudge(EmbeddedS1())
