"""Policy for skills: what may be proposed, by whom, and where it is sent."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, JsonValue, StrictBool, model_validator

from decision_core import limits
from decision_core.policy.arm import TRAJECTORY_TYPES
from decision_core.policy.choice import Priority, Risk
from decision_core.policy.expressions import Condition, Expression
from decision_core.policy.model import (
    DottedName,
    Misfit,
    Name,
    NonNegative,
    Number,
    Positive,
    RosType,
    Section,
    Token,
    Topic,
)
from decision_core.policy.references import require
from decision_core.policy.templates import BUILT_IN, placeholders

if TYPE_CHECKING:
    from decision_core.policy.root import Policy

_TYPES: dict[str, tuple[type, ...]] = {
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "text": (str,),
    "message": (dict,),
}


class Parameter(Section):
    """A typed and bounded parameter."""

    type: Literal["number", "integer", "boolean", "text", "message"] = Field(
        "number", description="`message` is a whole ROS message, as nested fields."
    )
    min: Number | None = Field(None, description="Lowest value; required for numbers.")
    max: Number | None = Field(None, description="Highest value; required for numbers.")
    choices: tuple[str, ...] | None = Field(None, description="The only texts allowed.")
    default: JsonValue = Field(None, description="Used when the proposer gives none.")
    optional: bool = Field(False, description="May be left out although it has no default.")
    description: str = Field("", description="Shown to agents.")

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.type not in ("number", "integer"):
            if self.min is not None or self.max is not None:
                raise ValueError(f"min and max are for numbers, not for {self.type}")
        elif self.min is None or self.max is None or self.min > self.max:
            raise ValueError("a number needs min and max, with min at most max")
        if self.choices is not None and self.type != "text":
            raise ValueError("choices are for `type: text`")
        if self.default is not None and (fault := self.fault(self.default)):
            raise ValueError(f"the default {fault}")
        return self

    def fault(self, value: Any) -> str | None:
        """What is wrong with a value, if anything. Nothing is coerced."""
        if type(value) not in _TYPES[self.type]:
            return f"should be of type {self.type}, not {value!r:.60}"
        if self.min is not None and self.max is not None and not self.min <= value <= self.max:
            return f"is {value}, outside {self.min:g} to {self.max:g}"
        if self.choices is not None and value not in self.choices:
            return f"is {value!r:.60}, not one of {', '.join(self.choices)}"
        if self.type == "text" and len(value) > limits.TEXT_CHARS:
            return f"is longer than {limits.TEXT_CHARS} characters"
        return None


class TimedVelocity(Section):
    """A velocity that the gate itself drives on the skill's layer. Each value may read `params`."""

    forward_mps: Expression = Field(Expression("0"), description="Forward speed.")
    sideways_mps: Expression = Field(Expression("0"), description="Leftward speed.")
    turn_radps: Expression = Field(Expression("0"), description="Anticlockwise turn rate.")
    duration_s: Expression = Field(description="For how long.")


class Target(Section):
    """Where a skill is sent: exactly one of `topic`, `service`, `action` and `velocity`."""

    topic: Topic | None = Field(None, description="Publish one message here.")
    service: Topic | None = Field(None, description="Call this service.")
    action: Topic | None = Field(None, description="Send a goal to this ROS action.")
    velocity: TimedVelocity | None = Field(None, description="Drive for a time.")
    type: RosType | None = Field(None, description="The type of the topic, service or action.")
    message: dict[str, JsonValue] | str = Field({}, description='Its fields; "{name}" is a parameter.')
    cancel: dict[str, JsonValue] | None = Field(None, description="For a topic: the message that stops it.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = {"msg": self.topic, "srv": self.service, "action": self.action, "": self.velocity}
        given = [kind for kind, value in kinds.items() if value is not None]
        if len(given) != 1:
            raise ValueError("needs exactly one of topic, service, action and velocity")
        if given[0] != (self.type.split("/")[1] if self.type else ""):
            raise ValueError(
                f"needs a `type` like pkg/{given[0]}/Name" if given[0] else "a velocity has no type"
            )
        if self.cancel is not None and self.topic is None:
            raise ValueError("`cancel` is for a topic")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in ("topic", "service", "action", "velocity") if getattr(self, kind))


class Position(Section):
    """Where a skill's goal lies, so that zones can name it."""

    x_m: Expression = Field(description="Usually a parameter.")
    y_m: Expression = Field(description="Usually a parameter.")
    in_frame: Condition | None = Field(None, description="True if the goal is in the frame of `location`.")


class Proxy(Section):
    """An action of the target's own type that the gate serves, so that a client needs only a remap."""

    action: Topic = Field(description="The name that clients use. `NAME/prepare` reviews a goal beforehand.")
    proposer: Token = Field("agent", description="Who its goals count as coming from; of level L1 or L2.")

    @property
    def prepare_action(self) -> str:
        return f"{self.action}/prepare"

    def check_references(self, policy: "Policy", name: str) -> None:
        path, allowed = ("skills", name, "proxy"), policy.skills[name].proposers
        require((*path, "proposer"), "proposer", [self.proposer], policy.proposers)
        if allowed is not None and self.proposer not in allowed:
            raise Misfit((*path, "proposer"), f"`{self.proposer}` is not among this skill's `proposers`")
        if policy.proposers[self.proposer].level > "L2":
            raise Misfit((*path, "proposer"), "needs level L1 or L2: a client's goal is never replaced")
        for other, skill in policy.skills.items():
            if self.action in (skill.target.action, other != name and skill.proxy and skill.proxy.action):
                raise Misfit((*path, "action"), f"`{self.action}` is already the target or proxy of {other}")


class Skill(Section):
    """Something that the robot can be asked to do."""

    description: str = Field(min_length=1, description='What reviewers judge, such as "Drive to {room}".')
    target: Target = Field(description="Where it is sent.")
    params: dict[Name, Parameter] = Field({}, description="Its parameters. No others are accepted.")
    proposers: tuple[Token, ...] | None = Field(None, description="Who may ask for it; default: all.")
    proxy: Proxy | None = Field(None, description="Serve it to clients of its own ROS action type.")
    requires: tuple[Condition, ...] = Field((), description="Must hold at the start.")
    maintains: tuple[Condition, ...] = Field((), description="Must hold at the start and while it runs.")
    observations: tuple[str, ...] | None = Field(
        None, description="Subjects that must be fresh. Default: any one; `[]`: none needed."
    )
    facts: tuple[DottedName, ...] = Field((), description="Facts that reviewers see, and the hash covers.")
    always_s2: bool = Field(False, description="S1 may refuse it, but only S2 may allow it.")
    resources: tuple[Name, ...] = Field((), description="What it holds while it runs.")
    layer: Name | None = Field(None, description="The velocity layer that it drives through.")
    position: Position | None = Field(None, description="Its goal, for `target.ZONE` and `{target_zone}`.")
    cancellable: bool = Field(True, description="Whether a withdrawal may interrupt it.")
    done_when: Condition | None = Field(None, description="For a topic: it runs until this holds.")
    stopped_when: Condition | None = Field(None, description="Telemetry that must confirm a stop.")
    timeout_s: Positive = Field(600.0, description="It is withdrawn after running for this long.")
    stop_timeout_s: Positive = Field(5.0, description="An unconfirmed stop is unknown after this long.")
    risk: Risk | None = Field(None, description="Without it, the risk is reported as UNKNOWN.")
    priority: Priority = Field(Priority(), description="How much it is wanted.")
    effects: dict[DottedName, StrictBool | Number | str] = Field(
        {}, description='For planning: the facts that it should bring about; "{name}" is a parameter.'
    )
    cost: Positive = Field(1.0, description="For planning: the cheapest plan is taken.")
    failure_cost: NonNegative | None = Field(None, description="What a failure costs; recorded.")
    rollback: dict[str, JsonValue] = Field(
        {}, description="How far it can be undone; recorded with parameters filled in. `skill` is the undo."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        target = self.target
        for name in placeholders(
            [self.description, target.message, target.cancel, self.rollback, self.effects]
        ):
            if name not in self.params and name not in BUILT_IN:
                raise ValueError(f"{{{name}}} is not one of: {', '.join([*self.params, *BUILT_IN])}")
        if reserved := set(self.params) & set(BUILT_IN):
            raise ValueError(f"`{min(reserved)}` cannot be a parameter's name")
        whole = self.params.get(target.message[1:-1]) if isinstance(target.message, str) else None
        if isinstance(target.message, str) and (whole is None or whole.type != "message" or whole.optional):
            raise ValueError(
                '`message` is either fields, or "{name}" of a required parameter of type message'
            )
        if target.velocity and self.layer is None:
            raise ValueError("a timed velocity needs a `layer`")
        if target.topic and self.layer and not self.done_when:
            raise ValueError("a topic that drives a `layer` needs `done_when`, to say for how long")
        if not self.done_when and set(placeholders(target.cancel)) - {"skill"}:
            raise ValueError("without `done_when`, only a stop sends `cancel`, and it knows only {skill}")
        if self.done_when and target.topic is None:
            raise ValueError("`done_when` is for a topic; other targets report their own end")
        return self

    @model_validator(mode="after")
    def _can_be_proxied(self) -> Self:
        if self.proxy is None:
            return self
        if self.target.action is None or not isinstance(self.target.message, str):
            raise ValueError('a `proxy` needs an action target whose `message` is one parameter, as "{goal}"')
        required = [name for name, each in self.params.items() if each.default is None and not each.optional]
        if extra := sorted({*required, *self.described & {"action"}} - {self.target.message[1:-1]}):
            raise ValueError(f"a `proxy` supplies only the goal, and so no `{extra[0]}`")
        if self.position and self.position.in_frame is None:
            raise ValueError("with a `proxy`, `position` needs `in_frame`: the client chooses the frame")
        return self

    @cached_property
    def described(self) -> frozenset[str]:
        """The names that the description shows."""
        return frozenset(placeholders(self.description))

    @cached_property
    def scored_by_s1(self) -> bool:
        terms = [term for section in (self.risk, self.priority) if section for _, term in section]
        return any(name.startswith("s1.") for term in terms for name in term.names)

    @cached_property
    def holds(self) -> frozenset[str]:
        """Its resources. Whatever drives holds the base, and whatever sends a trajectory holds the arm."""
        implied = {"base": self.layer, "arm": self.target.type in TRAJECTORY_TYPES}
        return frozenset((*self.resources, *(name for name, held in implied.items() if held)))
