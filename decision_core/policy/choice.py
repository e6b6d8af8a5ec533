"""Policy for choosing among candidates: authority, risk, priority and values."""

from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from decision_core.policy.expressions import Condition, Expression
from decision_core.policy.model import Fraction, Name, NonNegative, Number, Positive, Section


class Proposer(Section):
    """Whoever uses one endpoint, and how much the gate may decide for it."""

    level: Literal["L1", "L2", "L3", "L4", "L5"] = Field(
        "L2",
        description="L1: S0 only. L2: reviewed. L3: parameters may be tuned. "
        "L4: another skill may be chosen. L5: ranked by `choice.values`.",
    )
    substitutes: tuple[Name, ...] = Field((), description="From L4: the other skills that may be chosen.")

    @model_validator(mode="after")
    def _within_level(self) -> Self:
        if self.substitutes and self.level < "L4":
            raise ValueError("substitutes need level L4 or L5")
        return self


class Risk(Section):
    """Risk is probability times impact. Both are clamped to 0..1."""

    probability: Expression = Field(description="That it goes wrong; recent failures raise it.")
    impact: Expression = Field(description="How bad that would be.")


class Priority(Section):
    """The terms of a priority, each clamped to 0..1. Safety, the fourth, is one minus the risk."""

    condition: Expression = Field(Expression("1"), description="How well it fits the situation.")
    urgency: Expression = Field(Expression("0.5"), description="How soon it is needed.")
    importance: Expression = Field(Expression("0.5"), description="How much it serves the task.")


class Weights(Section):
    """The weights of a priority's terms. Only their ratios matter."""

    condition: NonNegative = Field(1.0, description="Of fit.")
    urgency: NonNegative = Field(1.0, description="Of urgency.")
    importance: NonNegative = Field(1.0, description="Of importance.")
    safety: Positive = Field(1.0, description="Of safety.")


class Levels(Section):
    """Where the named levels begin. Below `medium` is LOW."""

    medium: Fraction = Field(description="Start of MEDIUM.")
    high: Fraction = Field(description="Start of HIGH.")
    critical: Fraction = Field(description="Start of CRITICAL.")

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if not self.medium < self.high < self.critical:
            raise ValueError("medium, high and critical must rise")
        return self

    def name(self, value: float) -> str:
        if value < self.high:
            return "LOW" if value < self.medium else "MEDIUM"
        return "HIGH" if value < self.critical else "CRITICAL"


class Value(Section):
    """A preference over one metric of the candidates."""

    weight: Positive = Field(description="Only the ratios of the weights matter.")
    range: tuple[Number, Number] = Field(
        description="The metric's lowest and highest value, in its own unit."
    )
    direction: Literal["higher", "lower"] = Field("higher", description="Which is better.")
    threshold: Number | None = Field(None, description="If set: full marks for reaching it, else none.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise ValueError("range must be [lowest, highest]")
        return self


class Alternative(Section):
    """A candidate that the policy adds, where the proposer's level permits."""

    skill: Name = Field(description="If it is the proposed skill, the proposed parameters are tuned.")
    params: dict[Name, JsonValue] = Field({}, description="Its parameters.")
    action: str = Field("", description="Words for it, where the skill's description uses `{action}`.")
    metrics: dict[Name, Number] = Field({}, description="Its metrics, for `values`.")
    instead_of: tuple[Name, ...] | None = Field(
        None, description="Proposed skills that it may replace; default: all."
    )
    when: Condition | None = Field(None, description="It is offered only while this holds.")


class Choice(Section):
    """How candidates are ranked. Without it, the proposer's order stands."""

    alternatives: dict[Name, Alternative] = Field({}, description="Candidates from the policy.")
    weights: Weights = Field(Weights(), description="Of the priority's terms.")
    risk_levels: Levels = Field(Levels(medium=0.1, high=0.35, critical=0.7), description="For risk.")
    priority_levels: Levels = Field(Levels(medium=0.4, high=0.7, critical=0.95), description="For priority.")
    unacceptable: Literal["MEDIUM", "HIGH", "CRITICAL"] = Field(
        "CRITICAL", description="Risk from this level up is denied."
    )
    values: dict[Name, Value] = Field({}, description="Preferences by metric, for L5 proposers.")
