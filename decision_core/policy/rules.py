"""Policy for S0's rules over facts, which both lanes obey."""

from typing import Literal, Self

from pydantic import Field, model_validator

from decision_core.policy.expressions import Condition
from decision_core.policy.model import Fraction, Name, NonNegative, Section


class Limit(Section):
    """A cap on the velocity."""

    speed_mps: NonNegative | None = Field(None, description="Highest linear speed.")
    turn_radps: NonNegative | None = Field(None, description="Highest turn rate.")
    scale: Fraction | None = Field(None, description="The share of the command that is kept.")

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if self.speed_mps is None and self.turn_radps is None and self.scale is None:
            raise ValueError("needs speed_mps, turn_radps or scale")
        return self


class Rule(Section):
    """A condition that must not hold. While it is unknown, the robot stops and actions hold."""

    when: Condition = Field(description="When the rule applies.")
    then: Literal["stop", "deny", "limit"] = Field(
        "stop", description="`stop` halts driving and denies actions, `deny` only denies, `limit` only slows."
    )
    limit: Limit | None = Field(None, description="The cap, for `then: limit`.")
    if_unknown: Limit | None = Field(
        None, description="Drive under this cap, instead of stopping, on unknown."
    )
    layers: tuple[Name, ...] | None = Field(None, description="The layers that it binds; default: all.")
    skills: tuple[Name, ...] | None = Field(None, description="The skills that it binds; default: all.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.then == "limit") != (self.limit is not None):
            raise ValueError("`then: limit` and `limit` go together")
        if self.then == "deny" and (self.if_unknown or self.layers):
            raise ValueError("`then: deny` is for actions, so it takes no `if_unknown` or `layers`")
        if self.then == "limit" and self.skills:
            raise ValueError("`then: limit` is for driving, so it takes `layers`, not `skills`")
        return self

    def refuses(self, skill: str, layer: str | None) -> bool:
        """Whether it can refuse this skill. One that names only layers binds the skills that use them."""
        if self.then == "limit":
            return False
        if self.skills is not None:
            return skill in self.skills
        return self.layers is None or layer in self.layers
