"""Policy for the journal."""

from pydantic import Field

from decision_core.policy.model import Positive, Section


class Journal(Section):
    """The record of every event and effect."""

    enabled: bool = Field(True, description="Whether it is written.")
    budget_mb: Positive = Field(1024.0, description="The oldest parts are deleted to stay under this.")
    part_mb: Positive = Field(32.0, description="A new part begins at this size.")

    @property
    def budget_bytes(self) -> int:
        return round(self.budget_mb * 1e6)

    @property
    def part_bytes(self) -> int:
        """At most a quarter of the budget, so that deleting one part never costs most of the history."""
        return round(min(self.part_mb, self.budget_mb / 4) * 1e6)
