"""A Gazebo server that moves only when it is told to, so that the machine's load changes no result."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import atan2, cos, sin
from pathlib import Path
from typing import Any

from gz import transport14
from gz.msgs11.boolean_pb2 import Boolean
from gz.msgs11.contacts_pb2 import Contacts
from gz.msgs11.laserscan_pb2 import LaserScan
from gz.msgs11.odometry_pb2 import Odometry
from gz.msgs11.pose_pb2 import Pose as GzPose
from gz.msgs11.twist_pb2 import Twist as GzTwist
from gz.msgs11.world_control_pb2 import WorldControl

from decision_core.sim.gazebo import install
from decision_core.sim.gazebo.bridge import gz_twist
from decision_core.sim.gazebo.drivers import Pose, Twist

STEP_S = 0.1
DEADLINE_S = 120.0
_PHYSICS_STEPS = 5
_CONTROL, _SET_POSE = "/world/room/control", "/world/room/set_pose"
_KINDS = {"/truth": Odometry, "/odom": Odometry, "/scan": LaserScan, "/contacts": Contacts}


def _stamp_s(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nsec * 1e-9)


class Simulator:
    def __init__(self, server: subprocess.Popen[bytes]) -> None:
        self._server, self._node = server, transport14.Node()
        self._news = threading.Condition()
        self._steps, self._last_place = 0, 0j
        self.latest: dict[str, Any] = {}
        self._wheels = self._node.advertise("/cmd_vel", GzTwist)
        for topic, kind in _KINDS.items():
            self._node.subscribe(kind, topic, partial(self._keep, topic))
        self._wait(lambda: self._wheels.has_connections() and set(_KINDS) <= set(self._node.topic_list()))
        # A subscription has no way to tell that it is connected, so the first readings may be lost.
        while not self._heard():
            self._advance()
            self._wait(self._heard, patience_s=2.0)

    def _keep(self, topic: str, message: Any) -> None:
        with self._news:
            self.latest[topic] = message
            self._news.notify()

    def _wait(self, condition: Callable[[], bool], patience_s: float | None = None) -> None:
        deadline_s = time.monotonic() + (patience_s or DEADLINE_S)
        while not condition():
            if self._server.poll() is not None:
                raise RuntimeError(f"Gazebo exited with status {self._server.returncode}")
            if time.monotonic() > deadline_s:
                if patience_s:
                    return
                raise TimeoutError(f"Gazebo has been silent for {DEADLINE_S:g} s")
            with self._news:
                self._news.wait(0.02)

    def _ask(self, service: str, request: Any) -> None:
        """The bindings hold the GIL while they wait, which can block the reply. So effects are awaited."""
        self._node.request(service, request, type(request), Boolean, 1)

    def _advance(self) -> None:
        self._steps += 1
        self._ask(_CONTROL, WorldControl(pause=True, multi_step=_PHYSICS_STEPS))

    def _heard(self) -> bool:
        messages = [self.latest.get(topic) for topic in ("/truth", "/odom", "/scan")]
        return all(each is not None and _stamp_s(each) > self.now_s - STEP_S / 2 for each in messages) and (
            _stamp_s(messages[0]) > self.now_s - 1e-3
        )

    @property
    def now_s(self) -> float:
        return self._steps * STEP_S

    @property
    def pose(self) -> Pose:
        truth = self.latest["/truth"].pose
        yaw_rad = 2 * atan2(truth.orientation.z, truth.orientation.w)
        return Pose(complex(truth.position.x, truth.position.y), yaw_rad)

    @property
    def at_rest(self) -> bool:
        """Still wheels do not show it: a crash can tip the robot onto its casters, and it then slides."""
        twist = self.latest["/odom"].twist
        moved_m = abs(self.pose.place - self._last_place)
        return bool(abs(twist.linear.x) + abs(twist.angular.z) + moved_m / STEP_S < 1e-3)

    def touched_since(self, since_s: float) -> bool:
        """By Gazebo's contact sensor, which publishes only while there is a contact."""
        return "/contacts" in self.latest and _stamp_s(self.latest["/contacts"]) > since_s

    def drive(self, twist: Twist) -> None:
        self._wheels.publish(gz_twist(*twist))

    def step(self) -> None:
        self._last_place = self.pose.place
        self._advance()
        self._wait(self._heard)

    def place(self, pose: Pose) -> None:
        position = {"x": pose.place.real, "y": pose.place.imag}
        orientation = {"z": sin(pose.yaw_rad / 2), "w": cos(pose.yaw_rad / 2)}
        self._ask(_SET_POSE, GzPose(name="robot", position=position, orientation=orientation))

    def close(self) -> None:
        for topic in _KINDS:
            self._node.unsubscribe(topic)


@contextmanager
def running(prefix: Path | None, log: Path) -> Iterator[Simulator]:
    os.environ.update(install.isolation())
    # The software renderer's threads cost more than they gain on a lidar's few pixels.
    environment = {"LP_NUM_THREADS": "0", **os.environ, **install.activation(prefix)}
    command = [*install.SERVER, "-z", "250", str(install.WORLD)]
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as server,
    ):
        try:
            simulator = Simulator(server)
            try:
                yield simulator
            finally:
                simulator.close()
        except (RuntimeError, TimeoutError) as error:
            error.add_note(log.read_text()[-2000:])
            raise
        finally:
            server.kill()
