"""Runs of a driver in Gazebo, straight to the wheels or through the real node."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from lifecycle_msgs.srv import GetState
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from ruamel.yaml import YAML

from decision_core.messages.fields import stamp_of
from decision_core.ros import names
from decision_core.sim.gazebo.bridge import Sensors, ros_time
from decision_core.sim.gazebo.drivers import Careful, Reckless, Twist
from decision_core.sim.gazebo.room import Room
from decision_core.sim.gazebo.simulator import DEADLINE_S, STEP_S, Simulator
from decision_core.storage.policy_file import shipped

_NAMESPACE = "/sim"
_STILL = 0.0, 0.0
_CREEP = 0.05, 0.0
_RESEND_S = 0.5
_LIDAR_NOISE_M = 0.01
_SETTLE_STEPS = 300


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
        self._outputs = self._node.create_subscription(TwistStamped, "cmd_vel", self._keep, 100)
        self._barrier = self._node.create_client(GetState, f"{names.NODE}/get_state")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._output = TwistStamped()

    def _keep(self, message: Any) -> None:
        self._output = message

    def ask(self, simulator: Simulator, twist: Twist) -> Twist:
        """Gives the gate this step's readings and command, and returns its last word on them."""
        time_now = simulator.latest["/truth"].header.stamp
        command = TwistStamped()
        command.header.stamp = ros_time(time_now)
        command.twist.linear.x, command.twist.angular.z = twist
        deadline_s = time.monotonic() + DEADLINE_S
        while self._gate.poll() is None and time.monotonic() < deadline_s:
            self._sensors.clock(time_now)
            self._sensors.scan(simulator.latest["/scan"])
            self._sensors.odometry(simulator.latest["/odom"])
            self._commands.publish(command)
            if self._caught_up() and (stamp_of(self._output) or 0.0) > simulator.now_s - STEP_S / 2:
                return self._output.twist.linear.x, self._output.twist.angular.z
        raise RuntimeError("the gate does not answer")

    def _caught_up(self) -> bool:
        """The gate serves subscriptions before services, so a reply follows every output that is due."""
        reply = self._barrier.call_async(GetState.Request())
        self._executor.spin_until_future_complete(reply, timeout_sec=_RESEND_S)
        # A spin without a timeout may return while messages still wait.
        while taken := self._outputs.handle.take_message(TwistStamped, False):
            self._keep(taken[0])
        return bool(reply.done())


@contextmanager
def gate(folder: Path) -> Iterator[GateLink]:
    """`decision-gate run` with the default policy, except that no real time that passes counts."""
    settings = YAML(typ="safe").load(shipped("mobile_base.yaml"))
    settings["clock"] = {"stall_s": DEADLINE_S}
    settings["base"]["layers"]["nav"]["timeout_s"] = DEADLINE_S
    policy = folder / "policy.yaml"
    policy.write_text(json.dumps(settings, indent=2))
    command = [sys.executable, "-m", "decision_core.cli", "run", f"--policy={policy}", f"--state={folder}"]
    command += ["--ros-args", "-r", f"__ns:={_NAMESPACE}", "-p", "use_sim_time:=true"]
    log = folder / "gate.log"
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            yield GateLink(process)
        except RuntimeError as error:
            error.add_note(log.read_text()[-2000:])
            raise
        finally:
            process.terminate()
            rclpy.try_shutdown()


class Trials:
    def __init__(self, simulator: Simulator, link: GateLink, room: Room) -> None:
        self._simulator, self._link, self._room = simulator, link, room
        # A command passes only once each of the gate's inputs is connected.
        deadline_s = time.monotonic() + DEADLINE_S
        while link.ask(simulator, _CREEP) != _CREEP:
            if time.monotonic() > deadline_s:
                raise RuntimeError("the gate passes no command")
            simulator.step()

    def _step(self, twist: Twist, gated: bool) -> Twist:
        """What is decided now reaches the wheels one step later, with or without the gate."""
        # The gate follows every step, or it would see the runs without it as jumps of the clock.
        allowed = self._link.ask(self._simulator, twist if gated else _STILL)
        self._simulator.step()
        sent = allowed if gated else twist
        self._simulator.drive(sent)
        return sent

    def _settle(self) -> None:
        for _ in range(_SETTLE_STEPS):
            self._step(_STILL, gated=False)
            if self._simulator.at_rest:
                return
        raise RuntimeError("the robot does not come to rest")

    def run(self, driver: Reckless | Careful, gated: bool, seed: int) -> Run:
        """It ends on arrival, contact or the driver's time limit. Contact while braking counts too."""
        simulator, run, chance = self._simulator, Run(), np.random.default_rng(seed)
        simulator.place(driver.start)
        self._settle()
        if abs(simulator.pose.place - driver.start.place) > 0.01:
            raise RuntimeError("the robot is not at its start")
        start_s, place = simulator.now_s, simulator.pose.place
        while run.duration_s < driver.limit_s and not simulator.touched_since(start_s):
            if (twist := driver.steer(simulator.pose, run.duration_s)) is None:
                run.arrived = True
                break
            # Gazebo's own noise has one seed for the server's whole life, so no run could be repeated alone.
            scan = simulator.latest["/scan"]
            scan.ranges[:] = chance.normal(scan.ranges, _LIDAR_NOISE_M)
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
