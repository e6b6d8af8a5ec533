"""The embedded S1."""

from decision_core.reviewers.embedded.judge import EmbeddedJudge

__all__ = ["EmbeddedJudge"]
