"""A gate in its own process, and a probe that plays the robot around it over DDS.

Each gets a namespace of its own, so any number can share a domain. A `Probe` needs only the namespace:
it works just as well against a gate that `ros2 launch` started.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager
from math import pi, tau
from pathlib import Path

from decision_gate import msg
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import LaserScan

from decision_core.ros import codec
from decision_core.ros.client import GateClient
from support.waiting import DEADLINE_S, wait_for

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
COMMAND = [sys.executable, "-m", "decision_core.cli"]
ZERO = (0.0, 0.0)


def new_namespace():
    return f"/t{uuid.uuid4().hex[:8]}"


class GateProcess:
    """`decision-gate run`. `policy` is a file, a dict, or None for the default. It can be started again."""

    def __init__(
        self, folder, policy=None, *arguments, ros_args=(), namespace=None, command=COMMAND, hurry=True
    ):
        self.folder, self.namespace = Path(folder), namespace or new_namespace()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.policy_file = self.folder / "policy.yaml" if isinstance(policy, dict) else policy
        if isinstance(policy, dict):
            self.write_policy(policy)
        self.state, self.journal = self.folder / "state" / "live", self.folder / "journal"
        self._command = [*command, "run", "--state", self.folder / "state", "--journal", self.journal]
        self._command += ["--policy", self.policy_file] if policy else []
        self._command += [*arguments, "--ros-args", "-r", f"__ns:={self.namespace}", *ros_args]
        self._command += ["-p", "discovery_s:=0.0"] if hurry else []
        for topic in ("tf", "tf_static", "clock", "diagnostics"):
            self._command += ["-r", f"/{topic}:={self.namespace}/{topic}"]
        self.start()

    def write_policy(self, policy):
        self.policy_file.write_text(json.dumps(policy, indent=1))

    def start(self):
        with (self.folder / "log").open("a") as log:
            environment = {**os.environ, "ROS_HOME": str(self.folder / "ros_home")}
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, env=environment)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def end(self, number=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(number)
        try:
            return self.process.wait(DEADLINE_S)
        finally:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.end()
        print(self.log)  # pytest shows it beside a failure


class Probe:
    """`client` is a `GateClient`. With `sensors`, a scan and odometry flow at 20 Hz until switched off."""

    def __init__(
        self,
        namespace,
        sensors=True,
        output=TwistStamped,
        diagnostics="diagnostics",
        listen=True,
        ros_args=(),
    ):
        self.namespace = namespace
        self.client = GateClient(namespace, timeout_s=DEADLINE_S, ros_args=ros_args)
        self.node = self.client.node
        self.now_s = time.time
        self._publishers, self._streams = {}, {}
        if listen:
            self.sent = self.record("cmd_vel", output)
            self.decisions = self.record("decision_gate/decisions", msg.Decision)
            self.diagnostics = self.record(diagnostics, DiagnosticArray)
        self.obstacle_m = None
        """How far straight ahead of the robot's centre a narrow obstacle is."""
        if sensors:
            self.sensors_on()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._pump, daemon=True)
        self._thread.start()

    def record(self, topic, kind, qos=1000):
        """A list that gains each message on a topic."""
        messages = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)  # noqa: PLW0108
        return messages

    def publisher(self, topic, kind, qos=10):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, qos)
        return self._publishers[topic]

    def publish(self, topic, message, readers=1):
        """Once, after `readers` subscriptions have been found."""
        publisher = self.publisher(topic, type(message))
        wait_for(lambda: publisher.get_subscription_count() >= readers, f"a reader of {topic}")
        publisher.publish(message)

    def stream(self, topic, make):
        """Publishes `make()` at 20 Hz; None ends the stream."""
        if make:
            self._streams[topic] = self.publisher(topic, type(make())), make
        else:
            self._streams.pop(topic, None)

    def _pump(self):
        while not self._closing.wait(0.05):
            for publisher, make in list(self._streams.values()):
                publisher.publish(make())

    def stamped(self, message, frame="base_link", ahead_s=0.0):
        message.header.stamp, message.header.frame_id = codec.stamp(self.now_s() + ahead_s), frame
        return message

    def scan(self, ranges=None, ahead_s=0.0, frame="base_link", **fields):
        """360 beams from straight behind: beam 180 looks ahead."""
        if ranges is None:
            ranges = [5.0] * 360
            if self.obstacle_m:
                ranges[175:186] = [self.obstacle_m] * 11
        shape = {"angle_min": -pi, "angle_max": pi - tau / 360, "angle_increment": tau / 360}
        fields = {**shape, "range_min": 0.05, "range_max": 10.0, **fields}
        return self.stamped(LaserScan(ranges=ranges, **fields), frame, ahead_s)

    def sensors_on(self):
        self.stream("scan", self.scan)
        self.stream("odom", lambda: self.stamped(Odometry(child_frame_id="base_link"), "odom"))

    def twist(self, forward, turn=0.0, stamped=True):
        twist = Twist()
        twist.linear.x, twist.angular.z = forward, turn
        return self.stamped(TwistStamped(twist=twist)) if stamped else twist

    def drive(self, forward, turn=0.0, topic="cmd_vel_nav", stamped=True):
        self.stream(topic, lambda: self.twist(forward, turn, stamped))

    def observe(self, subject, text, topic="observations"):
        """Returns once the gate has it."""
        message = msg.Observation(subject=subject, text=text)
        self.publish(topic, message)

        def seen():
            return {each.subject: each.text for each in self.client.status().observations}

        wait_for(lambda: seen().get(subject, "") == text, f"{subject} to be observed")

    def velocities(self, since=0):
        """Each (forward, turn) that the controller was sent."""
        twists = [getattr(message, "twist", message) for message in self.sent[since:]]
        return [(round(twist.linear.x, 6), round(twist.angular.z, 6)) for twist in twists]

    def expect_velocity(self, forward, turn=0.0, since=None):
        """Waits for that velocity to be sent, from now on or from the index `since`."""
        since = len(self.sent) if since is None else since
        wait_for(
            lambda: (forward, turn) in self.velocities(since),
            lambda: f"{forward, turn}; got {self.velocities(since)[-3:]}, holds {self.client.status().holds}",
        )

    def holds(self):
        return {(str(reason.code), reason.subject): reason for reason in self.client.status().holds}

    def expect_hold(self, code, subject):
        return wait_for(
            lambda: self.holds().get((code, subject)), lambda: f"{code} {subject} in {self.holds()}"
        )

    def diagnostic(self, name):
        """The latest entry called `state`, `wiring` or `workers`."""
        entries = (entry for array in self.diagnostics[::-1] for entry in array.status)
        return next((entry for entry in entries if entry.name.endswith(f": {name}")), None)

    def expect_diagnostic(self, name, *words):
        def found():
            entry = self.diagnostic(name)
            return entry if entry and all(word in entry.message for word in words) else None

        return wait_for(found, lambda: f"{words} in {self.diagnostic(name)}")

    def expect_active(self, other_than_run=None):
        """Returns the gate's run id."""

        def beat():
            status = self.client.heartbeat()
            return status.active and status.run != other_than_run and status.run

        return wait_for(beat, "the gate to activate")

    def transition(self, label):
        """Asks for a lifecycle transition, and returns whether it was made."""
        request = ChangeState.Request()
        request.transition.label = label
        return self.client.call("change_state", ChangeState, request).success

    def close(self):
        self._closing.set()
        self._thread.join()
        self.client.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


@contextmanager
def running(folder, policy=None, *arguments, ros_args=(), **probe_settings):
    """An active gate and its probe."""
    with (
        GateProcess(folder, policy, *arguments, ros_args=ros_args) as gate,
        Probe(gate.namespace, **probe_settings) as probe,
    ):
        probe.expect_active()
        yield gate, probe
