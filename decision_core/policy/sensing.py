"""Policy for the sensors that see obstacles, and for the zones that are watched with them."""

from math import pi
from typing import Literal, Self

from pydantic import Field, StrictBool, model_validator

from decision_core.policy.model import (
    Count,
    Integer,
    Name,
    Number,
    Polygon,
    Positive,
    RosType,
    Section,
    Topic,
)
from decision_core.policy.rules import Limit


def check_polygon(corners: Polygon) -> None:
    """A polygon whose corners are out of order would silently cover less than was meant."""
    points = [complex(*corner) for corner in corners]
    edges = [(a, b) for a, b in zip(points, points[1:] + points[:1], strict=True) if a != b]

    def side(a: complex, b: complex, point: complex) -> float:
        return ((b - a).conjugate() * (point - a)).imag

    if len(corners) > 256:
        raise ValueError("a polygon has at most 256 corners")
    for index, (a, b) in enumerate(edges):
        for c, d in edges[:index]:
            if side(a, b, c) * side(a, b, d) < 0 and side(c, d, a) * side(c, d, b) < 0:
                raise ValueError("the polygon crosses itself: list its corners in order around it")
    if abs(sum(side(0j, a, b) for a, b in edges)) < 1e-9:
        raise ValueError("the polygon has no area")


class Shape(Section):
    """A circle around the robot's origin, or a polygon in its frame."""

    radius_m: Positive | None = Field(None, description="A circle, by its radius.")
    polygon_m: Polygon | None = Field(None, description="A polygon, by its corners in order.")

    @property
    def has_shape(self) -> bool:
        return self.radius_m is not None or self.polygon_m is not None

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.radius_m is not None and self.polygon_m is not None:
            raise ValueError("takes radius_m or polygon_m, not both")
        if self.polygon_m:
            check_polygon(self.polygon_m)
        return self


class Mount(Section):
    """Where a sensor is, in the robot's frame."""

    x_m: Number = Field(0.0, description="Forward.")
    y_m: Number = Field(0.0, description="Leftward.")
    z_m: Number = Field(0.0, description="Upward.")
    roll_rad: Number = Field(0.0, description="About the forward axis.")
    pitch_rad: Number = Field(0.0, description="About the leftward axis.")
    yaw_rad: Number = Field(0.0, description="About the upward axis.")


class Source(Section):
    """A sensor that sees obstacles. While it is unknown, the robot stops."""

    kind: Literal["scan", "range", "cloud", "bumper", "cliff"] = Field(
        "scan", description="LaserScan, Range, PointCloud2, or a switch of any type."
    )
    topic: Topic = Field(description="The topic.")
    timeout_s: Positive | None = Field(
        0.5, description="An older reading is unknown. `null` is for a switch that publishes only changes."
    )
    mount: Mount | None = Field(None, description="Where it is; default: from TF.")
    view_rad: tuple[Number, Number] | None = Field(
        None,
        description="The directions that it watches, anticlockwise from the first, in the robot's frame.",
    )
    zero: Literal["unknown", "clear", "close"] = Field("unknown", description="What a range of 0 means.")
    below_min: Literal["unknown", "clear", "close"] = Field(
        "unknown", description="What another range below `range_min` means."
    )
    all_lost: Literal["unknown", "clear"] = Field(
        "unknown", description="What it means when a scan loses every return at once."
    )
    blind_rad: Positive = Field(0.3, description="A run of invalid beams this wide is a blind sector.")
    min_height_m: Number = Field(0.05, description="A cloud's points below this are floor.")
    max_height_m: Number = Field(2.0, description="A cloud's points above this pass overhead.")
    type: RosType = Field("std_msgs/msg/Bool", description="A switch's type.")
    field: str | tuple[str, ...] = Field(
        "data", description="A switch's field, or several. Any that is true or not 0 means contact."
    )
    equals: Integer | None = Field(None, description="For a switch: only this value means contact.")
    above: Number | None = Field(None, description="For a switch: only values above this mean contact.")
    direction_rad: Number = Field(0.0, description="The side that a switch is on; 0 is the front.")

    @property
    def is_switch(self) -> bool:
        return self.kind in ("bumper", "cliff")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.timeout_s is None and not self.is_switch:
            raise ValueError(f"a {self.kind} needs a timeout_s")
        if self.min_height_m >= self.max_height_m:
            raise ValueError("min_height_m must be below max_height_m")
        if self.view_rad and not 0 < self.view_rad[1] - self.view_rad[0] <= 2 * pi + 0.01:
            raise ValueError("view_rad must rise, by at most a full turn in radians")
        if not self.field:
            raise ValueError("field is empty")
        return self


class GuardCase(Shape):
    """The shape of a guard zone for the commands within some bounds, each as `[lowest, highest]`."""

    forward_mps: tuple[Number, Number] | None = Field(None, description="Bounds on forward speed.")
    speed_mps: tuple[Number, Number] | None = Field(None, description="Bounds on speed in any direction.")
    turn_radps: tuple[Number, Number] | None = Field(None, description="Bounds on turn rate.")
    heading_rad: tuple[Number, Number] | None = Field(
        None, description="The directions of travel, anticlockwise from the first to the second."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.has_shape:
            raise ValueError("needs radius_m or polygon_m")
        if any(each and each[0] > each[1] for each in (self.forward_mps, self.speed_mps, self.turn_radps)):
            raise ValueError("bounds are [lowest, highest]")
        return self


class Guard(Shape):
    """A zone that moves with the robot, and acts while obstacle points are in it."""

    then: Literal["stop", "limit", "approach"] = Field(
        "stop",
        description="`approach` slows so that the shape (default: the footprint) stays `ahead_s` away.",
    )
    limit: Limit | None = Field(None, description="The cap, for `then: limit`; `scale` is a slow-down.")
    ahead_s: Positive = Field(2.0, description="For `approach`: the time that is kept before a collision.")
    min_points: Count = Field(1, description="It acts on this many points or more.")
    cases: tuple[GuardCase, ...] = Field((), description="Shapes by command: the first that fits is used.")
    sources: tuple[Name, ...] | None = Field(None, description="The sources that it reads; default: all.")
    layers: tuple[Name, ...] | None = Field(None, description="The layers that it binds; default: all.")
    escape: StrictBool = Field(
        True, description="A `stop` zone lets the robot creep away from all the points that are in it."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.then == "limit") != (self.limit is not None):
            raise ValueError("`then: limit` and `limit` go together")
        if self.then != "approach" and not self.has_shape and not self.cases:
            raise ValueError("needs radius_m, polygon_m or cases")
        return self
