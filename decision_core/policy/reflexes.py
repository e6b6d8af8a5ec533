"""Policy for reflexes: conditions that drive a layer, silence lower ones or propose a skill."""

from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from decision_core.policy.expressions import Condition, Expression
from decision_core.policy.model import Count, Integer, Name, NonNegative, Positive, Section, Token


class ReflexVelocity(Section):
    """What a reflex drives. Each value may read facts."""

    forward_mps: Expression = Field(Expression("0"), description="Forward speed.")
    sideways_mps: Expression = Field(Expression("0"), description="Leftward speed.")
    turn_radps: Expression = Field(Expression("0"), description="Anticlockwise turn rate.")


class ReflexProposal(Section):
    """A skill that a reflex asks for. It passes the action lane like any other proposal."""

    skill: Name = Field(description="The skill.")
    params: dict[str, JsonValue] = Field({}, description="Its parameters.")
    proposer: Token = Field(description="The declared proposer in whose name it asks.")
    task: str = Field("", description="What it is for, as reviewers read it.")
    every_s: Positive = Field(30.0, description="The shortest time between two proposals.")


class Reflex(Section):
    """A condition and what to do while it holds."""

    layer: Name = Field(description="Its layer, which has no topic.")
    when: Condition = Field(Condition("true"), description="It starts when this holds.")
    until: Condition | None = Field(None, description="It ends when this holds; default: when `when` ends.")
    hold_s: NonNegative = Field(0.0, description="The shortest time for which it stays on.")
    if_unknown: Literal["stop", "skip"] = Field("stop", description="`stop` holds its layer at zero.")
    priority: Integer = Field(0, description="Within its layer, higher wins; then the first listed.")
    weight: Positive = Field(1.0, description="Its share, under arbitration by chance or vote.")
    drive: ReflexVelocity | None = Field(None, description="The velocity that it gives its layer.")
    suppress: tuple[Name, ...] = Field((), description="Lower layers whose output is not used.")
    mask: tuple[Name, ...] = Field((), description="Lower layers that get no commands and run no reflexes.")
    propose: ReflexProposal | None = Field(None, description="A skill to ask for.")

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.drive or self.suppress or self.mask or self.propose):
            raise ValueError("needs drive, suppress, mask or propose")
        return self


class ReflexWatch(Section):
    """When reflexes count as getting nowhere. It sets `reflex.oscillating` and `reflex.stuck`."""

    window_s: Positive = Field(10.0, description="The time over which both are judged.")
    reversals: Count = Field(6, description="This many reversals, without progress, are an oscillation.")
    progress_m: Positive = Field(0.2, description="Moving this far is progress.")
    flag_s: Positive = Field(2.0, description="For how long each fact then stays true.")
