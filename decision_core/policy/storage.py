"""Policy for the journal."""

from pydantic import Field

from decision_core.policy.model import Positive, Section


class Journal(Section):
    """The record of every event and effect."""

    enabled: bool = Field(True, description="Whether it is written.")
    budget_mb: Positive = Field(1024.0, description="The oldest parts are deleted to stay under this.")
    part_mb: Positive = Field(32.0, description="A new part begins at this size.")
