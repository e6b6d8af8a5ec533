"""Runs of a driver in Gazebo, straight to the wheels or through the real node."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rclpy
from geometry_msgs.msg import TwistStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from decision_core.sim.gazebo.bridge import Sensors, ros_time
from decision_core.sim.gazebo.drivers import Careful, Pose, Reckless, Twist
from decision_core.sim.gazebo.room import Room
from decision_core.sim.gazebo.simulator import DEADLINE_S, STEP_S, Simulator
from decision_core.storage.policy_file import shipped

_NAMESPACE = "/sim"
_STILL = 0.0, 0.0
_RESEND_S = 0.05
_SETTLE_STEPS = 50


@dataclass
class Run:
    touched: bool = False
    arrived: bool = False
    duration_s: float = 0.0
    distance_m: float = 0.0
    clearance_m: float = float("inf")
    """The least that was left between the robot's skin and an obstacle."""
    slowed_s: float = 0.0
    stopped_s: float = 0.0


class GateLink:
    """The robot's side of the gate's topics."""

    def __init__(self, gate: subprocess.Popen[bytes]) -> None:
        self._gate, self._node = gate, rclpy.create_node("robot", namespace=_NAMESPACE)
        self._sensors = Sensors(self._node)
        self._commands = self._node.create_publisher(TwistStamped, "cmd_vel_nav", 1)
        self._node.create_subscription(TwistStamped, "cmd_vel", self._keep, 100)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._output = TwistStamped()

    def _keep(self, message: Any) -> None:
        self._output = message

    def ask(self, simulator: Simulator, twist: Twist) -> None:
        """Gives the gate this step's readings and command, and waits until it has answered at this time."""
        time_now = simulator.latest["/truth"].header.stamp
        command = TwistStamped()
        command.header.stamp = ros_time(time_now)
        command.twist.linear.x, command.twist.angular.z = twist
        deadline_s, resend_s = time.monotonic() + DEADLINE_S, 0.0
        while self._answered_s() < simulator.now_s - STEP_S / 2:
            if self._gate.poll() is not None or time.monotonic() > deadline_s:
                raise RuntimeError("the gate does not answer")
            if time.monotonic() >= resend_s:
                self._sensors.clock(time_now)
                self._sensors.scan(simulator.latest["/scan"])
                self._sensors.odometry(simulator.latest["/odom"])
                self._commands.publish(command)
                resend_s = time.monotonic() + _RESEND_S
            self._executor.spin_once(timeout_sec=_RESEND_S)

    def _answered_s(self) -> float:
        return float(self._output.header.stamp.sec + self._output.header.stamp.nanosec * 1e-9)

    def output(self) -> Twist:
        """The gate's last word."""
        before = None
        while before is not self._output:
            before = self._output
            self._executor.spin_once(timeout_sec=0.0)
        return before.twist.linear.x, before.twist.angular.z


@contextmanager
def gate(folder: Path) -> Iterator[GateLink]:
    """`decision-gate run` with the default policy, except that the clock may stand still between steps."""
    policy = folder / "policy.yaml"
    policy.write_text(f"{shipped('mobile_base.yaml').read_text()}\nclock: {{stall_s: {DEADLINE_S}}}\n")
    command = [sys.executable, "-m", "decision_core.cli", "run", f"--policy={policy}", f"--state={folder}"]
    command += ["--ros-args", "-r", f"__ns:={_NAMESPACE}", "-p", "use_sim_time:=true"]
    with (folder / "gate.log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            yield GateLink(process)
        finally:
            process.terminate()
            rclpy.try_shutdown()


class Trials:
    def __init__(self, simulator: Simulator, link: GateLink, room: Room) -> None:
        self._simulator, self._link, self._room = simulator, link, room

    def _step(self, twist: Twist, gated: bool) -> Twist:
        """What is decided now reaches the wheels one step later, with or without the gate."""
        # The gate follows every step, or it would see the runs without it as jumps of the clock.
        self._link.ask(self._simulator, twist if gated else _STILL)
        self._simulator.step()
        sent = self._link.output() if gated else twist
        self._simulator.drive(sent)
        return sent

    def _settle(self, pose: Pose | None = None) -> None:
        for _ in range(_SETTLE_STEPS):
            self._step(_STILL, gated=False)
            if self._simulator.at_rest and (not pose or abs(self._simulator.pose.place - pose.place) < 0.01):
                return
        raise RuntimeError("the robot does not come to rest")

    def run(self, driver: Reckless | Careful, gated: bool) -> Run:
        """It ends on arrival, contact or the driver's time limit. Contact while braking counts too."""
        simulator, run = self._simulator, Run()
        simulator.place(driver.start)
        self._settle(driver.start)
        start_s, place = simulator.now_s, simulator.pose.place
        while run.duration_s < driver.limit_s and not simulator.touched_since(start_s):
            if (twist := driver.steer(simulator.pose, run.duration_s)) is None:
                run.arrived = True
                break
            sent = self._step(twist, gated)
            run.duration_s = round(simulator.now_s - start_s, 3)
            run.distance_m += abs(simulator.pose.place - place)
            place = simulator.pose.place
            run.clearance_m = min(run.clearance_m, float(self._room.clearance_m(place)))
            run.stopped_s += STEP_S * (sent == _STILL != twist)
            run.slowed_s += STEP_S * (sent not in (_STILL, twist))
        self._settle()
        run.clearance_m = min(run.clearance_m, float(self._room.clearance_m(simulator.pose.place)))
        run.touched = simulator.touched_since(start_s)
        return run
