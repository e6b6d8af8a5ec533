"""Command in to command out across processes: the gate, journal on, beside bare rclpy relays in one run.

python bench/relay.py [--samples N]

Each contender has its own process. Commands go to each in turn, about 50 a second to each, so that all
meet the same machine. The gate alone also takes 10 Hz scans and 50 Hz odometry.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "38", "ROS_STATIC_PEERS": ""}
os.environ.pop("ROS_DISCOVERY_SERVER", None)
sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

import numpy as np
import psutil
import rclpy
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.experimental.events_executor import EventsExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import LaserScan

from decision_core.events import Intent
from decision_core.review import Candidate
from decision_core.ros.executor import KeptExecutor
from decision_core.storage.policy_file import load_policy, shipped
from support.live import GateProcess, Probe, wait_for

RELAYS = {"/default": SingleThreadedExecutor, "/events": EventsExecutor}
GATE = "/gate"
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
PLACES = ["dock", "lift", "ward", "pantry", "lobby", "store", "office", "ramp"]


def relay(namespace):
    rclpy.init()
    node, executor = rclpy.create_node("relay", namespace=namespace), RELAYS[namespace]()
    output = node.create_publisher(TwistStamped, "cmd_vel", 1)
    node.create_subscription(TwistStamped, "cmd_vel_nav", output.publish, LATEST)
    executor.add_node(node)
    while True:
        executor.spin_once(timeout_sec=1.0)


def room(probe, nearest_m=None):
    """A corridor 2 m wide, so that many returns are near enough to be kept."""
    ranges = np.minimum(1.0 / np.maximum(np.abs(np.sin(np.radians(np.arange(-180, 180)))), 1e-3), 8.0)
    if nearest_m:
        ranges[175:186] = nearest_m
    return probe.scan(ranges.tolist())


def sensors(namespace):
    with Probe(namespace, sensors=False, listen=False) as probe:
        scans, odometry = probe.publisher("scan", LaserScan), probe.publisher("odom", Odometry)
        start_s = time.monotonic()
        for count in range(10**9):
            time.sleep(max(0.0, start_s + count / 50 - time.monotonic()))
            odometry.publish(probe.stamped(Odometry(child_frame_id="base_link"), "odom"))
            # While the stopwatch sends scans, a clear one from here could replace its obstacle unread.
            if count % 5 == 0 and probe.node.count_publishers("scan") == 1:
                scans.publish(room(probe))


def reviews(namespace):
    """Sentences that S1 has not seen, and a proposal over them, one after another."""
    with Probe(namespace, sensors=False, listen=False) as probe:
        for count in range(10**9):
            place = PLACES[count % len(PLACES)]
            probe.observe(place, f"{count} parcels stand against the wall by the {place}")
            candidate = Candidate("look", action=f"Look at shelf {count}")
            decision = probe.client.propose([candidate], intent=Intent.PREVIEW, wait=False).result()
            print("judged" if decision.options[0].s1 else decision.reasons[0], flush=True)


class Stopwatch:
    """Sends serialised messages, and waits for serialised answers, on one thread."""

    def __init__(self, probe):
        rclpy.init()
        self.probe, self.node, self.executor = probe, rclpy.create_node("stopwatch"), KeptExecutor()
        self.executor.add_node(self.node)
        self.commands, self.heard = {}, []
        for namespace in (*RELAYS, GATE):
            self.commands[namespace] = self.node.create_publisher(TwistStamped, f"{namespace}/cmd_vel_nav", 1)
            topic, hear = f"{namespace}/cmd_vel", partial(self._hear, namespace)
            self.node.create_subscription(TwistStamped, topic, hear, 10, raw=True)

    def _hear(self, namespace, data):
        self.heard.append((time.perf_counter(), namespace, data))

    def time(self, namespace, publisher, message, forward_mps):
        """Seconds until that speed comes out, or None after a second."""
        data = serialize_message(message)
        self.heard.clear()
        sent_s = time.perf_counter()
        publisher.publish(data)
        while time.perf_counter() < sent_s + 1:
            self.executor.spin_once(0.1)
            for heard_s, where, answer in self.heard:
                if (
                    where == namespace
                    and deserialize_message(answer, TwistStamped).twist.linear.x == forward_mps
                ):
                    return heard_s - sent_s
        return None

    def command(self, namespace):
        time.sleep(random.uniform(0.5, 1.5) / 50 / len(self.commands))
        speed = random.uniform(0.2, 0.4)
        return self.time(namespace, self.commands[namespace], self.probe.twist(speed, 0.1), speed)

    def obstacle(self, scans):
        wait_for(lambda: scans.publish(room(self.probe)) or self.command(GATE), "the robot to drive")
        time.sleep(0.005)
        return self.time(GATE, scans, room(self.probe, nearest_m=0.22), 0.0)


def report(title, samples):
    print(
        f"\n{title}\n{'':16}{'p50 ms':>8}{'p99 ms':>8}{'lost':>6}   ratios to the default and events relays"
    )
    marks = {name: np.percentile([s for s in each if s], [50, 99]) * 1e3 for name, each in samples.items()}
    for name, (p50, p99) in marks.items():
        ratios = "   ".join("p50 {:.2f} p99 {:.2f}".format(*marks[name] / marks[each]) for each in RELAYS)
        print(f"{name[1:]:16}{p50:8.3f}{p99:8.3f}{samples[name].count(None):6}   {ratios}")


def rounds(count, measures):
    samples, order = {name: [] for name in measures}, list(measures)
    for _ in range(count):
        random.shuffle(order)
        for name in order:
            samples[name].append(measures[name]())
    return samples


def usage(processes):
    return time.monotonic(), [sum(each.cpu_times()[:2]) for each in processes]


def measure(count, folder, stack):
    def spawn(role, namespace, **options):
        process = stack.enter_context(
            subprocess.Popen([sys.executable, __file__, role, namespace], **options)
        )
        stack.callback(process.kill)
        return process

    policy = load_policy(shipped("mobile_base.yaml")).model_dump(mode="json", exclude_unset=True)
    target = {"topic": "look", "type": "std_msgs/msg/Empty"}
    policy["skills"] = {"look": {"description": "{action}", "target": target}}
    gate = GateProcess(folder, policy, namespace=GATE)
    stack.callback(gate.end)
    for namespace in RELAYS:
        spawn("relay", namespace)
    spawn("sensors", GATE)
    with Probe(GATE, sensors=False, listen=False) as probe:
        probe.observe("floor", "the floor is dry")
        warm = probe.client.propose(
            [Candidate("look", action="Look")], intent=Intent.PREVIEW, wait=False
        ).result()
        print(f"S1 loaded: {bool(warm.options[0].s1) or warm.reasons[0]}")
    watch = Stopwatch(probe)
    for namespace in watch.commands:
        wait_for(partial(watch.command, namespace), namespace)
    commands = {namespace: partial(watch.command, namespace) for namespace in watch.commands}

    processes = [psutil.Process(gate.process.pid), *psutil.Process(gate.process.pid).children()]
    start_s, before = usage(processes)
    report("Command in to command out", rounds(count, commands))
    end_s, after = usage(processes)
    for process, used_s in zip(processes, np.subtract(after, before), strict=True):
        name = process.cmdline()[-1].rpartition(":")[2] if process.pid != gate.process.pid else "node"
        share, memory = used_s / (end_s - start_s), process.memory_full_info()
        print(
            f"  {name:16}{share:6.1%} of a core {memory.rss / 1e6:5.0f} MB RSS {memory.pss / 1e6:5.0f} MB PSS"
        )

    relays = {name: commands[name] for name in RELAYS}
    scans = watch.node.create_publisher(LaserScan, f"{GATE}/scan", 1)
    wait_for(scans.get_subscription_count, "the gate to find the scans")
    stops = {"/gate: scan": partial(watch.obstacle, scans)}
    report("Obstacle scan in to zero out", rounds(count // 3, relays | stops))
    watch.node.destroy_publisher(scans)
    wait_for(commands[GATE], "the robot to drive again")

    proposer = spawn("reviews", GATE, stdout=subprocess.PIPE, text=True)
    proposer.stdout.readline()
    report("Command in to command out, during reviews", rounds(count, commands))
    proposer.kill()
    print(f"  S1 judged {proposer.stdout.read().count('judged')} proposals meanwhile")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=1500)
    parser.add_argument("role", nargs="*", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.role:
        {"relay": relay, "sensors": sensors, "reviews": reviews}[args.role[0]](args.role[1])
    with TemporaryDirectory() as folder, ExitStack() as stack:
        measure(args.samples, folder, stack)


if __name__ == "__main__":
    main()
