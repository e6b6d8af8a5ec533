"""The two clocks of the current event, and the faults of ROS time."""

from msgspec import Struct

from decision_core.policy import world as policy
from decision_core.reasons import Code, Reason

_FASTEST_SIMULATION = 50.0
_BACKWARD_NOISE_S = 0.001
_STALLED = Reason(Code.CLOCK_STALLED, "clock", "ROS time is standing still")


class Clock(Struct):
    """Data ages by `ros_s`; watchdogs run on `steady_s`."""

    ros_s: float = 0.0
    steady_s: float = 0.0
    moved_s: float | None = None
    simulated: bool = False
    stalled: Reason | None = None

    def advance(self, ros_s: float, steady_s: float, settings: policy.Clock) -> Reason | None:
        """Takes an event's times, and names the jump if there was one."""
        step_s, first = ros_s - self.ros_s, self.moved_s is None
        # A simulation's time is 0 until its first /clock, which is a beginning and not a jump.
        first = first or (self.simulated and self.ros_s == 0.0 and step_s != 0.0)
        expected_s = (steady_s - self.steady_s) * (_FASTEST_SIMULATION if self.simulated else 1.0)
        self.ros_s, self.steady_s = ros_s, steady_s
        if step_s != 0.0 or self.moved_s is None:
            self.moved_s, self.stalled = steady_s, None
        elif steady_s - self.moved_s > settings.stall_s:
            self.stalled = _STALLED
        if not first and (step_s < -_BACKWARD_NOISE_S or step_s > expected_s + settings.jump_s):
            return Reason(Code.CLOCK_JUMP, "clock", f"ROS time jumped by {step_s:+.3f} s")
        return None
