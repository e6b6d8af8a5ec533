"""Policy for the velocity lane."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from decision_core.policy.model import Integer, Name, NonNegative, Polygon, Positive, Section, Topic


class Output(Section):
    """The controller's topic."""

    topic: Topic = Field("cmd_vel", description="The topic.")
    type: Literal["TwistStamped", "Twist"] = Field("TwistStamped", description="Its type.")


class OdometryInput(Section):
    """The measured velocity, as `nav_msgs/msg/Odometry`."""

    topic: Topic = Field("odom", description="The topic.")
    timeout_s: Positive = Field(0.5, description="Older odometry is unknown.")


class Layer(Section):
    """One origin of velocities. The highest live layer drives."""

    priority: Integer = Field(description="Higher wins.")
    topic: Topic | None = Field(None, description="Its input; none for a layer that the gate drives itself.")
    type: Literal["TwistStamped", "Twist"] = Field("TwistStamped", description="The input's type.")
    timeout_s: Positive = Field(0.5, description="An older command is dropped.")
    needs_action: bool = Field(False, description="It passes only while an approved action owns it.")
    pauses_goals: bool = Field(False, description="A takeover by it pauses goals until someone resumes them.")


class Lock(Section):
    """A `std_msgs/Bool` topic on which `true` masks the layers below a priority."""

    topic: Topic = Field(description="The topic.")
    priority: Integer = Field(description="Layers below this are masked.")
    timeout_s: Positive | None = Field(None, description="If set, a heartbeat: silence counts as locked.")


class Source(Section):
    """A sensor that sees obstacles."""

    kind: Literal["scan", "range", "cloud", "bumper", "cliff"] = Field("scan", description="What it is.")
    topic: Topic = Field(description="The topic.")
    timeout_s: Positive = Field(0.5, description="An older reading is unknown.")


class Base(Section):
    """A mobile base, and the velocity lane in front of it."""

    drive: Literal["differential", "omni"] = Field("differential", description="How it can move.")
    radius_m: Positive | None = Field(None, description="A round footprint.")
    polygon_m: Polygon | None = Field(None, description="A footprint by its corners.")
    margin_m: NonNegative = Field(0.05, description="Clearance kept around the footprint.")
    max_speed_mps: Positive = Field(description="Highest linear speed.")
    max_turn_radps: Positive = Field(description="Highest turn rate.")
    output: Output = Field(Output(), description="The controller's topic.")
    odometry: OdometryInput | None = Field(OdometryInput(), description="The measured velocity.")
    layers: dict[Name, Layer] = Field(min_length=1, description="Origins of velocities.")
    locks: dict[Name, Lock] = Field({}, description="Locks.")
    sources: dict[Name, Source] = Field(description="Obstacle sensors.")

    def provided_facts(self) -> Iterator[str]:
        """The facts that the velocity lane itself supplies."""
        if self.odometry:
            yield from ("odom.speed_mps", "odom.turn_radps")
