"""The whole policy."""

from functools import cached_property
from hashlib import sha256
from typing import Self

from pydantic import Field, model_validator

from decision_core.policy.arm import Arm
from decision_core.policy.choice import Choice, Proposer
from decision_core.policy.model import DottedName, Name, Positive, Section, Token
from decision_core.policy.motion import Base
from decision_core.policy.plans import Goals, Mode
from decision_core.policy.references import check_references, expressions
from decision_core.policy.review import Review
from decision_core.policy.rules import Rule
from decision_core.policy.skills import Skill
from decision_core.policy.storage import Journal
from decision_core.policy.world import Clock, Fact, Location, Observer, Stop, Zone


class Policy(Section):
    """One robot's rules."""

    frame: str = Field("base_link", min_length=1, description="The robot's frame.")
    tick_hz: Positive = Field(20.0, le=1000, description="How often timeouts are checked.")
    base: Base | None = Field(None, description="The velocity lane; leave it out for a fixed arm.")
    arm: Arm | None = Field(None, description="Limits for joint trajectories and gripper commands.")
    stops: dict[Name, Stop] = Field({}, description="Topics that latch the stop.")
    facts: dict[DottedName, Fact] = Field({}, description="What conditions can read.")
    zones: dict[Name, Zone] = Field({}, description="Named areas.")
    location: Location = Field(Location(), description="The frame of the zones.")
    rules: dict[Name, Rule] = Field({}, description="S0's rules.")
    observers: dict[Name, Observer] = Field(
        {"scene": Observer(topic="observations")}, description="Sources of observations."
    )
    skills: dict[Name, Skill] = Field({}, description="What may be proposed.")
    proposers: dict[Token, Proposer] = Field({"agent": Proposer()}, description="Each gets its own endpoint.")
    review: Review = Field(Review(), description="S1, S2 and permits.")
    choice: Choice = Field(Choice(), description="Ranking.")
    goals: Goals = Field(Goals(), description="How goals are pursued.")
    modes: dict[Name, Mode] = Field({}, description="Goals that the gate takes up by itself.")
    clock: Clock = Field(Clock(), description="Clock faults.")
    journal: Journal = Field(Journal(), description="The journal.")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.base is None and not self.skills:
            raise ValueError("the policy gates nothing: it needs `base` or `skills`")
        check_references(self)
        return self

    def to_json(self) -> str:
        """With every default spelled out, so that a journal keeps its meaning if defaults change."""
        return self.model_dump_json()

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Its digest is that of the text, so that a recorded policy keeps its own as the schema grows."""
        policy = cls.model_validate_json(text)
        vars(policy)["digest"] = sha256(text.encode()).hexdigest()
        return policy

    @cached_property
    def digest(self) -> str:
        return sha256(self.to_json().encode()).hexdigest()

    @cached_property
    def reads_hazards(self) -> bool:
        """Whether S1 must judge every observation against ordinary driving."""
        names = [name for _, expression in expressions(self) for name in expression.facts]
        names += [name for skill in self.skills.values() for name in skill.facts]
        return any(name.startswith("hazard.") for name in names)

    def reviews(self, proposer: str, skill: Skill) -> bool:
        """Whether reviewers see what this proposer asks of the skill."""
        return skill.always_s2 or self.proposers[proposer].level != "L1"

    @property
    def needs_s1(self) -> bool:
        asked = any(
            skill.scored_by_s1 or self.reviews(proposer, skill)
            for skill in self.skills.values()
            for proposer in self.proposers
        )
        return self.review.s1 is not None and (asked or self.reads_hazards)
