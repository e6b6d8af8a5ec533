"""Policy for the velocity lane."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, StrictBool, model_validator

from decision_core.policy.model import Integer, Misfit, Name, NonNegative, Polygon, Positive, Section, Topic
from decision_core.policy.references import require
from decision_core.policy.reflexes import Reflex, ReflexWatch
from decision_core.policy.sensing import Guard, Shape, Source, check_polygon

if TYPE_CHECKING:
    from decision_core.policy.root import Policy

OBSTACLE_FACTS = tuple(f"obstacle.{side}_m" for side in ("ahead", "left", "behind", "right", "nearest"))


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

    priority: Integer = Field(description="Higher wins; of equals, the first listed.")
    topic: Topic | None = Field(None, description="Its input; none for a layer that the gate drives itself.")
    type: Literal["TwistStamped", "Twist"] = Field("TwistStamped", description="The input's type.")
    timeout_s: Positive = Field(0.5, description="An older command is dropped.")
    needs_action: StrictBool = Field(False, description="It passes only while an approved action owns it.")
    pauses_goals: StrictBool = Field(False, description="Its takeover pauses goals until they are resumed.")
    may_creep: StrictBool = Field(False, description="It may creep into unknown space, as with a dead lidar.")
    may_dock: StrictBool = Field(False, description="It may creep up to contact.")
    arbitration: Literal["priority", "chance", "vote"] = Field(
        "priority", description="How one of its active reflexes is picked."
    )


class Lock(Section):
    """A `std_msgs/Bool` topic on which `true` masks the layers below a priority."""

    topic: Topic = Field(description="The topic.")
    priority: Integer = Field(description="Layers below this are masked.")
    timeout_s: Positive | None = Field(None, description="If set, a heartbeat: silence counts as locked.")


class Envelope(Section):
    """How the robot stops. State the worst case: full load, on the slipperiest floor."""

    reaction_s: Positive = Field(
        0.2, description="From a reading that calls for a stop until braking begins."
    )
    brake_mps2: Positive = Field(0.8, description="The deceleration that it can always reach.")
    turn_brake_radps2: Positive = Field(2.0, description="The same for turning.")


class Base(Shape):
    """A mobile base, and the velocity lane in front of it. `radius_m` or `polygon_m` is its footprint."""

    drive: Literal["differential", "omni"] = Field("differential", description="How it can move.")
    margin_m: NonNegative = Field(0.05, description="Clearance kept around the footprint.")
    max_speed_mps: Positive = Field(description="Highest linear speed.")
    max_reverse_mps: NonNegative | None = Field(None, description="Highest backward speed, if it is lower.")
    max_turn_radps: Positive = Field(description="Highest turn rate.")
    max_accel_mps2: Positive | None = Field(None, description="Limits speeding up, never slowing down.")
    max_turn_accel_radps2: Positive | None = Field(None, description="The same for turning.")
    creep_mps: Positive = Field(0.1, description="The speed of creeping, docking and leaving a tight spot.")
    envelope: Envelope | None = Field(Envelope(), description="`null` leaves obstacles to `guards` alone.")
    output: Output = Field(Output(), description="The controller's topic.")
    odometry: OdometryInput | None = Field(OdometryInput(), description="The measured velocity.")
    layers: dict[Name, Layer] = Field(min_length=1, description="Origins of velocities.")
    locks: dict[Name, Lock] = Field({}, description="Locks.")
    sources: dict[Name, Source] = Field(description="Obstacle sensors; `{}` drives without any.")
    self_masks_m: tuple[Polygon, ...] = Field(
        (), description="Polygons in which a return is the robot's body."
    )
    horizon_m: Positive | None = Field(
        None, description="Farther points are dropped; default: what the envelope, guards and skills need."
    )
    guards: dict[Name, Guard] = Field({}, description="Stop, slow-down and limit zones around the robot.")
    reflexes: dict[Name, Reflex] = Field({}, description="Reflexes.")
    reflex_watch: ReflexWatch = Field(ReflexWatch(), description="Oscillation and lack of progress.")
    seed: Integer = Field(0, description="For arbitration by chance.")

    @property
    def ranged(self) -> dict[str, Source]:
        """The sources that give obstacle points."""
        return {name: source for name, source in self.sources.items() if not source.is_switch}

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        approaches = any(g.then == "approach" and not g.has_shape for g in self.guards.values())
        if not self.has_shape and ((self.sources and self.envelope) or approaches):
            raise ValueError("needs a footprint: radius_m or polygon_m")
        if self.guards and not self.ranged:
            raise ValueError("guards need a scan, a range or a cloud among the sources")
        for mask in self.self_masks_m:
            check_polygon(mask)
        return self

    def provided_facts(self) -> Iterator[str]:
        """The facts that the velocity lane itself supplies."""
        if self.odometry:
            yield from ("odom.speed_mps", "odom.turn_radps")
        if self.ranged:
            yield from OBSTACLE_FACTS
        if self.reflexes and self.odometry:
            yield from ("reflex.oscillating", "reflex.stuck")

    def check_references(self, policy: "Policy") -> None:
        for name, layer in self.layers.items():
            if layer.topic == self.output.topic:
                raise Misfit(("base", "layers", name, "topic"), "is the output: the gate would feed itself")
        for name, guard in self.guards.items():
            require(("base", "guards", name, "sources"), "scan, range or cloud", guard.sources, self.ranged)
            require(("base", "guards", name, "layers"), "layer", guard.layers, self.layers)
        for name, reflex in self.reflexes.items():
            self._check_reflex(name, reflex, policy)

    def _check_reflex(self, name: str, reflex: Reflex, policy: "Policy") -> None:
        path = ("base", "reflexes", name)
        require((*path, "layer"), "layer", [reflex.layer], self.layers)
        own = self.layers[reflex.layer]
        if own.topic:
            raise Misfit(
                (*path, "layer"), f"`{reflex.layer}` has a topic; a reflex needs a layer without one"
            )
        for key, others in (("suppress", reflex.suppress), ("mask", reflex.mask)):
            require((*path, key), "layer", others, self.layers)
            for other in others:
                if self.layers[other].priority >= own.priority:
                    raise Misfit((*path, key), f"`{other}` is not below the layer `{reflex.layer}`")
        if proposal := reflex.propose:
            require((*path, "propose", "skill"), "skill", [proposal.skill], policy.skills)
            require((*path, "propose", "proposer"), "proposer", [proposal.proposer], policy.proposers)
            declared = policy.skills[proposal.skill].params
            require((*path, "propose", "params"), "parameter", proposal.params, declared)
            for key, value in proposal.params.items():
                if fault := declared[key].fault(value):
                    raise Misfit((*path, "propose", "params", key), fault)
