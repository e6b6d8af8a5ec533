"""Policy for goals, and for the modes in which the gate takes them up by itself."""

from typing import Self

from pydantic import Field, JsonValue, model_validator

from decision_core.policy.choice import Priority, Risk
from decision_core.policy.expressions import Condition
from decision_core.policy.model import Count, Name, NonNegative, Positive, Section, Token
from decision_core.review import Candidate


class Step(Section):
    """A skill to ask for."""

    skill: Name = Field(description="The skill.")
    params: dict[Name, JsonValue] = Field({}, description="Its parameters.")
    action: str = Field("", description="Words for it, where the skill's description uses `{action}`.")

    def candidate(self) -> Candidate:
        return Candidate(self.skill, dict(self.params), self.action)


class Hold(Step):
    """A skill that a mode keeps up, such as keeping a position or a grip."""

    keeps: Condition = Field(description="What it keeps true.")
    recovery_s: Positive = Field(2.0, description="How long that may be lost before the hold has failed.")
    attempts: Count = Field(3, description="Starts in a row before the hold has failed.")


class Mode(Section):
    """Either a goal, or further modes to choose among."""

    when: Condition = Field(Condition("true"), description="It can be entered while this holds.")
    until: Condition | None = Field(
        None, description="It is left when this holds; default: when `when` is false."
    )
    emergency: bool = Field(
        False, description="It outranks every other, and waits for no back-off or recovery."
    )
    risk: Risk | None = Field(None, description="As for a skill.")
    priority: Priority = Field(Priority(), description="As for a skill.")
    goal: Condition | None = Field(None, description="What it wants to be true.")
    task: str = Field("", description="The goal in words, for reviewers.")
    steps: tuple[Step, ...] = Field((), description="Its first plan; default: a search.")
    hold: Hold | None = Field(None, description="Kept up in its inner modes, or once its goal is reached.")
    modes: dict[Name, "Mode"] = Field({}, description="Inner modes.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.goal is None) == (not self.modes):
            raise ValueError("needs either a `goal` or inner `modes`")
        if self.steps and self.goal is None:
            raise ValueError("`steps` need a `goal`")
        return self


class Goals(Section):
    """Planning, and what follows failures."""

    proposer: Token = Field("agent", description="The proposer under which modes ask for their steps.")
    priority: Priority = Field(Priority(), description="Of a client's goal, against the modes.")
    switch_margin: NonNegative = Field(0.05, description="The lead in priority that it takes to preempt.")
    failures: Count = Field(3, description="Failures in a row that lead to safe idle.")
    backoff_s: Positive = Field(3.0, description="How long that idle lasts.")
    give_up_after: Count = Field(6, description="Failures in a row that end a client's goal.")
    settle_s: NonNegative = Field(1.0, description="How long the facts may lag behind a finished step.")
    search_states: Count = Field(20_000, description="The search's budget.")
    planning_timeout_s: Positive = Field(60.0, description="How long a plan is awaited.")
