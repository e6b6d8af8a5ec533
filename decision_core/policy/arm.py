"""Policy for an arm. It binds every skill that sends a joint trajectory or a gripper command."""

from functools import cached_property
from typing import Literal, Self, TypeAlias

from pydantic import Field, model_validator

from decision_core.policy.model import Name, NonNegative, Number, Positive, Section, Topic

Vector: TypeAlias = tuple[Number, Number, Number]

TRAJECTORY_TYPES = ("control_msgs/action/FollowJointTrajectory", "trajectory_msgs/msg/JointTrajectory")
PARALLEL_GRIPPER_TYPE = "control_msgs/action/ParallelGripperCommand"
GRIPPER_TYPES = ("control_msgs/action/GripperCommand", PARALLEL_GRIPPER_TYPE)
FORCE, TORQUE = "wrench.force_n", "wrench.torque_nm"


def position_fact(joint: str) -> str:
    return f"joint.{joint}.position"


def velocity_fact(joint: str) -> str:
    return f"joint.{joint}.velocity"


class Joint(Section):
    """A joint's limits, in radians (metres if it is prismatic), and its place as the URDF gives it."""

    min: Number = Field(description="Lowest position.")
    max: Number = Field(description="Highest position.")
    max_velocity: Positive = Field(description="Highest speed, per second.")
    kind: Literal["revolute", "prismatic"] = Field("revolute", description="How it moves.")
    origin_m: Vector | None = Field(None, description="Its offset from the joint before; for `keep_out`.")
    origin_rad: Vector = Field((0.0, 0.0, 0.0), description="Its roll, pitch and yaw from the joint before.")
    axis: Vector = Field((0.0, 0.0, 1.0), description="Its axis.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min >= self.max or not any(self.axis):
            raise ValueError("min must be below max, and the axis cannot be zero")
        return self


class Box(Section):
    """A box in the frame that the first joint is mounted in."""

    min_m: Vector = Field(description="Its lowest x, y and z.")
    max_m: Vector = Field(description="Its highest.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if any(low >= high for low, high in zip(self.min_m, self.max_m, strict=True)):
            raise ValueError("each of min_m must be below its max_m")
        return self


class Wrench(Section):
    """A `geometry_msgs/msg/WrenchStamped` topic, and the loads at which a trajectory is withdrawn."""

    topic: Topic = Field(description="The topic.")
    timeout_s: Positive = Field(0.5, description="An older reading is unknown.")
    max_force_n: Positive = Field(description="Highest force.")
    max_torque_nm: Positive = Field(description="Highest torque.")


class Gripper(Section):
    """Limits of a `GripperCommand`, and of each joint of a `ParallelGripperCommand`."""

    min_position: Number = Field(description="Lowest position.")
    max_position: Number = Field(description="Highest position.")
    max_effort: Positive = Field(description="Highest effort.")
    zero_effort: Literal["unlimited", "safe"] = Field(
        "unlimited", description="What an effort of 0 means to this controller. If `unlimited`, it is denied."
    )


class Arm(Section):
    """An arm's limits."""

    joints: dict[str, Joint] = Field(min_length=1, description="By name, in order from the base to the tool.")
    joint_states: Topic = Field("joint_states", description="The `sensor_msgs/msg/JointState` topic.")
    timeout_s: Positive = Field(0.5, description="An older joint state is unknown.")
    max_start_drift: Positive = Field(0.05, description="How far a joint may be from a trajectory's start.")
    rest_velocity: Positive = Field(0.01, description="Below this on every joint, the arm has stopped.")
    tool_m: Vector = Field((0.0, 0.0, 0.0), description="The tool's offset from the last joint.")
    tool_radius_m: NonNegative = Field(0.0, description="Clearance kept around the tool.")
    keep_out: dict[Name, Box] = Field({}, description="Where the tool may not go.")
    wrench: Wrench | None = Field(None, description="A force and torque sensor.")
    gripper: Gripper | None = Field(None, description="Without it, gripper commands are denied.")

    @model_validator(mode="after")
    def _placed(self) -> Self:
        unplaced = [name for name, joint in self.joints.items() if joint.origin_m is None]
        if self.keep_out and unplaced:
            raise ValueError(f"keep_out needs the `origin_m` of every joint, and {unplaced[0]} has none")
        return self

    @cached_property
    def fact_timeouts_s(self) -> dict[str, float]:
        """The facts that the arm supplies."""
        facts = {
            fact(name): self.timeout_s for name in self.joints for fact in (position_fact, velocity_fact)
        }
        return facts | (dict.fromkeys((FORCE, TORQUE), self.wrench.timeout_s) if self.wrench else {})
