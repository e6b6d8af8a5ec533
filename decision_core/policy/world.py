"""Policy for what the gate knows: clock, stops, facts, zones and observations."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from decision_core.policy.model import Name, NonNegative, Number, Polygon, Positive, RosType, Section, Topic


class Clock(Section):
    """When time itself is at fault."""

    future_s: Positive = Field(0.2, description="How far ahead of ROS time a stamp may be.")
    jump_s: Positive = Field(1.0, description="A forward step of ROS time beyond this is a jump.")
    stall_s: Positive = Field(0.5, description="ROS time standing still for this long is a stall.")


class Stop(Section):
    """A `std_msgs/Bool` topic on which `true` latches the stop until `decision-gate reset`."""

    topic: Topic = Field(description="The topic.")
    timeout_s: Positive | None = Field(None, description="If set, a heartbeat: silence stops too.")


class Bands(Section):
    """The names under which reviewers see a number, so that noise does not change the hash."""

    edges: tuple[Number, ...] = Field(min_length=1, description="Rising boundaries.")
    names: tuple[str, ...] = Field(description="One more name than edges.")
    hysteresis: NonNegative | None = Field(
        None, description="How far past an edge a value must go; default: 2% of that edge."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if any(low >= high for low, high in pairwise(self.edges)):
            raise ValueError("edges must rise")
        if len(self.names) != len(self.edges) + 1 or len(set(self.names)) != len(self.names):
            raise ValueError(f"{len(self.edges)} edges need {len(self.edges) + 1} different names")
        return self


class Fact(Section):
    """A named value, from a field of any topic."""

    topic: Topic = Field(description="The topic.")
    type: RosType = Field(description="Its type, such as `sensor_msgs/msg/BatteryState`.")
    field: str = Field("data", description="Dotted path in the message; a number picks an array item.")
    scale: Number = Field(1.0, description="Multiplies a number, to change its unit.")
    timeout_s: Positive | None = Field(
        description="Older values are unknown. `null` is for state that is published only when it changes."
    )
    bands: Bands | None = Field(
        None, description="How reviewers see it; without bands, a number changes when it moves by a tenth."
    )


class Zone(Section):
    """A named area: `zone.NAME` is whether the robot is in it, `target.NAME` whether a goal is."""

    polygon_m: Polygon = Field(description="Corners, in the frame of `location`.")
    description: str | None = Field(None, description="What reviewers call it; default: its name.")


class Location(Section):
    """Where the robot is, for zones. It comes from TF."""

    frame: str = Field("map", description="The frame that zones and goals are in.")
    timeout_s: Positive = Field(2.0, description="An older position is unknown.")


class Observer(Section):
    """A topic that supplies observations. Its name in the policy is their source."""

    topic: Topic = Field(description="The topic.")
    type: Literal["Observation", "String"] = Field(
        "Observation", description="`decision_gate/msg/Observation` or `std_msgs/msg/String`."
    )
    subject: Name | None = Field(None, description="For `String`: the subject; default: the source's name.")
    lifetime_s: Positive = Field(30.0, description="The lifetime of an observation that states none.")
