"""The node under load for a long time: its memory, missed stops, and whether its journal replays.

python bench/soak.py [--minutes 30] [--keep DIR]

Commands and odometry come at 500 Hz, scans at 100 Hz and observations at 10 Hz. Three proposers ask at 20 Hz
each: one for an S2 that never answers, one for S1, and one whose actions are committed and dispatched.
Exits 1 if a stop was missed, a process died, or the journal does not replay.
"""

import argparse
import json
import os
import random
import select
import socketserver
import struct
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "33", "ROS_STATIC_PEERS": ""}
os.environ.pop("ROS_DISCOVERY_SERVER", None)
sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

import numpy as np
import psutil
import rclpy
from decision_gate.action import Propose
from decision_gate.msg import Observation
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, Empty
from std_srvs.srv import Trigger
from unique_identifier_msgs.msg import UUID

from decision_core.events import ZERO, Intent
from decision_core.messages import cdr
from decision_core.review import Candidate
from decision_core.ros import codec
from decision_core.ros.executor import KeptExecutor
from decision_core.storage.policy_file import load_policy, shipped
from support import sensing
from support.live import COMMAND, DEADLINE_S, LATCHED, GateProcess, new_namespace

STEP_S = 1 / 500
PROPOSALS_HZ = 20
SKILLS = {"patient": "lift", "agent": "look", "trusted": "look"}
PLACES = ["dock", "lift", "ward", "pantry", "lobby", "store", "office", "ramp"]
CORRIDOR = np.minimum(1.0 / np.maximum(np.abs(np.sin(np.radians(np.arange(-180, 180)))), 1e-3), 8.0)
BLOCKED = np.where(np.abs(np.arange(-180, 180)) <= 5, 0.22, CORRIDOR)
# A latched stop ends every review, so those are rare enough for the hung ones to reach their timeout.
ROUND = [*["obstacle"] * 9, "silent lidar"] * 2
CAUSES = [*ROUND, "stop topic", *ROUND, "stop service"]
HELD_S = 1.0
MISSED_S = 0.5
"""By then a driver's own command timeout would have had to stop the robot."""


class Silence(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            while self.request.recv(65536):
                pass


def soak_policy(port):
    policy = load_policy(shipped("mobile_base.yaml")).model_dump(mode="json", exclude_unset=True)
    skill = {"description": "{action}", "target": {"topic": "act", "type": "std_msgs/msg/Empty"}}
    s2 = {"kind": "openai", "base_url": f"http://127.0.0.1:{port}/v1", "model": "hung", "may": "approve"}
    return policy | {
        "skills": {"look": skill, "lift": skill | {"always_s2": True}},
        "proposers": {"patient": {}, "agent": {}, "trusted": {"level": "L1"}},
        "review": {
            "s1": {"kind": "embedded", "threads": 1},
            "s2": s2 | {"timeout_s": 15, "queue": 64, "breaker_failures": 1_000_000},
        },
        "journal": {"budget_mb": 100_000},
    }


def flood(namespace):
    """Proposes until its input closes, and then prints how the proposals ended.

    It calls the action's services itself: an action client would spend its time on the status topic.
    """
    rclpy.init()
    node, executor = rclpy.create_node("flood", namespace=namespace), KeptExecutor()
    executor.add_node(node)
    send, fetch, ended = Propose.Impl.SendGoalService, Propose.Impl.GetResultService, defaultdict(Counter)
    clients = {
        (proposer, kind): node.create_client(kind, f"decision_gate/propose/{proposer}/_action/{name}")
        for proposer in SKILLS
        for kind, name in ((send, "send_goal"), (fetch, "get_result"))
    }

    def note(proposer, future):
        decision = future.result().result.decision
        ended[proposer][decision.outcome or next((each.code for each in decision.reasons), "expired")] += 1

    def propose(proposer, task):
        candidate, goal_id = (
            Candidate(SKILLS[proposer], action="Look at the shelf"),
            UUID(uuid=list(os.urandom(16))),
        )
        goal = codec.goal_message([candidate], task, Intent.ACT, True, {})

        def follow(_):
            result = clients[proposer, fetch].call_async(fetch.Request(goal_id=goal_id))
            result.add_done_callback(partial(note, proposer))

        clients[proposer, send].call_async(send.Request(goal_id=goal_id, goal=goal)).add_done_callback(follow)

    due_s, sent = time.monotonic(), 0
    while not select.select([sys.stdin], [], [], 0)[0]:
        for proposer in SKILLS:
            propose(proposer, f"errand {sent % 2}")
        due_s, sent = max(due_s + 1 / PROPOSALS_HZ, time.monotonic()), sent + 1
        executor.spin_once(0.0)
        while (left_s := due_s - time.monotonic()) > 0:
            executor.spin_once(left_s)
    for proposer in SKILLS:
        print(f"{proposer}: {sent} proposals sent; results: {dict(ended[proposer].most_common())}")


def restamped(data):
    return data[:4] + struct.pack("<iI", *divmod(time.time_ns(), 10**9)) + data[12:]


class Robot:
    """Sends serialised messages from one thread, which leaves most of the machine to the gate."""

    def __init__(self, namespace):
        rclpy.init()
        node, self._executor = rclpy.create_node("robot", namespace=namespace), KeptExecutor()
        self._executor.add_node(node)
        kinds = {"cmd_vel_nav": TwistStamped, "odom": Odometry, "scan": LaserScan, "estop": Bool}
        self._send = {
            topic: node.create_publisher(kind, topic, LATCHED if kind is Bool else 10).publish
            for topic, kind in (kinds | {"observations": Observation}).items()
        }
        self._stop, self._reset = (
            node.create_client(Trigger, f"decision_gate/{s}") for s in ("stop", "reset")
        )
        node.create_subscription(TwistStamped, "cmd_vel", self._hear, 1000, raw=True)
        node.create_subscription(Empty, "act", lambda _: None, 10, raw=True)
        self._writer = cdr.TwistWriter("TwistStamped", "base_link")
        self._odometry = sensing.to_bytes(sensing.odometry(0, (0.3, 0.0, 0.0)))
        self._clear, self._blocked = (sensing.to_bytes(sensing.scan(0, each)) for each in (CORRIDOR, BLOCKED))
        self._scan, self._scanned_s, self._heard = self._clear, 0.0, []
        self._due_s, self.steps = time.monotonic(), 0

    def _hear(self, data):
        self._heard.append((time.monotonic(), cdr.command("", data, True, 0.0).velocity != ZERO))

    def _step(self):
        self._send["cmd_vel_nav"](self._writer.write((random.uniform(0.2, 0.4), 0.0, 0.1), time.time()))
        self._send["odom"](restamped(self._odometry))
        if self.steps % 5 == 0 and self._scan:
            self._send["scan"](restamped(self._scan))
            self._scanned_s = time.monotonic()
        if self.steps % 50 == 0:
            turn = self.steps // 50
            place = PLACES[turn % len(PLACES)]
            text = f"the floor by the {place} is dry, and {turn // 80} boxes are on the shelf"
            self._send["observations"](serialize_message(Observation(subject=place, text=text)))
        self.steps += 1

    def run(self, seconds):
        end_s = time.monotonic() + seconds
        while (now_s := time.monotonic()) < end_s:
            if now_s >= self._due_s:
                self._due_s = max(self._due_s + STEP_S, now_s - 0.1)
                self._step()
            self._executor.spin_once(max(0.0, self._due_s - time.monotonic()))

    def drive(self):
        """Lifts every cause of a stop, and returns once the robot is moving."""
        self._scan, deadline_s = self._clear, time.monotonic() + DEADLINE_S
        for attempt in count(1):
            self._heard.clear()
            self.run(random.uniform(0.1, 0.2))
            if self._heard and self._heard[-1][1]:
                return
            if time.monotonic() > deadline_s:
                sys.exit("the robot does not move again")
            if attempt % 5 == 0:
                self._send["estop"](Bool(data=False))
                self._reset.call_async(Trigger.Request())

    def stop(self, cause, timeout_s):
        """Seconds from when a stop was due until zero came and stayed; inf if it did not."""
        due_s = time.monotonic()
        if cause == "obstacle":
            self._scan = self._blocked
            self._send["scan"](restamped(self._scan))
        elif cause == "silent lidar":
            self._scan, due_s = None, self._scanned_s + timeout_s
        elif cause == "stop topic":
            self._send["estop"](Bool(data=True))
        else:
            self._stop.call_async(Trigger.Request())
        self._heard.clear()
        self.run(due_s + HELD_S - time.monotonic())
        moved_s = max((at_s for at_s, moving in self._heard if moving), default=-inf)
        return min((at_s for at_s, _ in self._heard if at_s > moved_s), default=inf) - due_s


def name_of(process):
    return process.cmdline()[-1].rpartition(":")[2].removesuffix("Service").removesuffix("_service").lower()


def soak(folder, minutes, stack):
    server = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Silence))
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.callback(server.shutdown)
    gate = GateProcess(folder, soak_policy(server.server_address[1]), namespace=new_namespace())
    stack.callback(gate.end)
    base, robot = load_policy(gate.policy_file).base, Robot(gate.namespace)
    robot.drive()
    command = [sys.executable, __file__, "--flood", gate.namespace]
    proposers = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
    node = psutil.Process(gate.process.pid)
    processes = {"node": node} | {name_of(each): each for each in node.children()}

    print("RSS in MB\nminute" + "".join(f"{name:>9}" for name in processes))
    start_s, first_step, delays_s, row = time.monotonic(), robot.steps, defaultdict(list), 0
    for turn in count():
        if (minute := (time.monotonic() - start_s) / 60) >= row * minutes / 10:
            sizes = "".join(f"{each.memory_info().rss / 1e6:9.1f}" for each in processes.values())
            print(f"{minute:6.1f}{sizes}", flush=True)
            row += 1
        if minute >= minutes:
            break
        robot.drive()
        cause = CAUSES[turn % len(CAUSES)]
        delays_s[cause].append(robot.stop(cause, base.sources["scan"].timeout_s))
    print(
        "   CPU" + "".join(f"{sum(each.cpu_times()[:2]) / minute / 60:9.0%}" for each in processes.values())
    )
    print(f"{(robot.steps - first_step) / minute / 60:.0f} commands a second were sent", flush=True)
    proposers.stdin.close()
    sound = proposers.wait() == 0 and set(node.children()) | {node} == set(processes.values())
    sound &= gate.end() == 0
    return report_stops(delays_s, base.envelope.reaction_s) & replays(gate.journal) & sound


def report_stops(delays_s, reaction_s):
    print(f"\n{'stop':14}{'count':>6}{'missed':>8}{'late':>8}{'p50 ms':>8}{'most ms':>9}")
    for cause, each in delays_s.items():
        missed, late = (sum(delay_s > limit_s for delay_s in each) for limit_s in (MISSED_S, reaction_s))
        middle_ms, most_ms = np.median(each) * 1e3, max(each) * 1e3
        print(f"{cause:14}{len(each):6}{missed:8}{late:8}{middle_ms:8.1f}{most_ms:9.1f}")
    print(f"missed: no lasting zero within {MISSED_S:g} s; late: none within reaction_s, {reaction_s:g} s")
    return max(map(max, delays_s.values())) <= MISSED_S


def replays(journal):
    size_mb = sum(each.stat().st_size for each in journal.rglob("*.mcap")) / 1e6
    done = subprocess.run([*COMMAND, "replay", journal, "--json"], stdout=subprocess.PIPE, check=False)
    found = json.loads(done.stdout)
    print(
        f"\nthe gate took {found['events'] / found['seconds']:.0f} events a second; journal: {size_mb:.0f} MB"
    )
    print(
        "replay:", {key: found[key] for key in ("events", "proposals", "mismatches", "complete", "problems")}
    )
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--keep", metavar="DIR", help="a new folder for the log, the ledger and the journal")
    parser.add_argument("--flood", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.flood:
        return flood(args.flood)
    with ExitStack() as stack:
        folder = args.keep or stack.enter_context(TemporaryDirectory())
        return 0 if soak(folder, args.minutes, stack) else 1


if __name__ == "__main__":
    sys.exit(main())
