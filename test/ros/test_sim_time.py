"""The node on a simulated clock: its faults, and a real recording played into it."""

import time
from bisect import bisect_right
from itertools import pairwise

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from rosgraph_msgs.msg import Clock

from decision_core import events
from decision_core.effects import Drive
from decision_core.messages.fields import seconds
from decision_core.review import Candidate
from decision_core.ros import codec
from decision_core.ros.interfaces import load_type
from decision_core.storage.journal.reader import read_steps
from decision_core.storage.policy_file import load_policy, shipped
from support.live import DEADLINE_S, LATCHED, ZERO, running, wait_for
from support.scenarios import only_zero_follows
from support.workshop import POLICY, expect_served

pytestmark = pytest.mark.ros
SIM_TIME = ["-p", "use_sim_time:=true"]


def test_watchdogs_run_on_the_steady_clock_whatever_ros_time_does(tmp_path):
    with running(tmp_path, POLICY, ros_args=SIM_TIME, sensors=False) as (gate, probe):
        origin_s = time.monotonic() - 100
        probe.now_s = lambda: time.monotonic() - origin_s

        def clock():
            return Clock(clock=codec.stamp(probe.now_s()))

        probe.stream("clock", clock)
        probe.sensors_on()
        expect_served(probe)
        probe.drive(0.2)
        probe.expect_velocity(0.2)
        assert 100 < seconds(probe.sent[-1].header.stamp) < 100 + 2 * DEADLINE_S

        waiting = probe.client.propose([Candidate("ring")])
        wait_for(probe.client.pending)
        origin_s += 50
        assert [str(reason.code) for reason in waiting.result(DEADLINE_S).reasons] == ["clock_jump"]
        probe.drive(0.1)
        probe.expect_velocity(0.1)

        probe.stream("clock", None)
        flood_s = time.monotonic()
        for _ in range(1500):
            probe.publish("clock", clock())
            time.sleep(0.0008)
        flood = flood_s, time.monotonic()

        probe.expect_hold("clock_stalled", "clock")
        only_zero_follows(probe)
    # A starved tick would let the sensor events run on without one between them.
    during = [event.input for event, _ in read_steps(gate.journal) if flood[0] < event.steady_s < flood[1]]
    ticks, scans = (sum(isinstance(item, kind) for item in during) for kind in (events.Tick, events.Sensed))
    assert ticks >= scans / 2 > 0


def recorded(bag):
    """(time, topic, type, bytes, message) up to the last command."""
    topics = {"/scan", "/odom", "/cmd_vel", "/tf_static"}
    with AnyReader([bag], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
        rows = [
            (
                time_ns * 1e-9,
                each.topic[1:],
                each.msgtype,
                bytes(data),
                reader.deserialize(data, each.msgtype),
            )
            for each, time_ns, data in reader.messages([c for c in reader.connections if c.topic in topics])
        ]
    return [row for row in rows if row[0] <= max(each[0] for each in rows if each[1] == "cmd_vel")]


def test_the_neato_recording_is_stopped_in_each_scan_gap_and_unchanged_where_clear(tmp_path, shared_data):
    rows = recorded(shared_data / "bags" / "neato_test_bag")
    scans = {seconds(row[4].header.stamp): row[4] for row in rows if row[1] == "scan"}
    gaps = [(last, following) for last, following in pairwise(scans) if following - last > 0.5]
    assert len(gaps) == 12
    policy = load_policy(shipped("mobile_base.yaml")).model_dump(mode="json", exclude_unset=True)
    policy["base"]["output"]["type"] = policy["base"]["layers"]["nav"]["type"] = "Twist"
    policy["clock"] = {"stall_s": 600, "jump_s": 600}  # the test holds the clock while it looks
    with running(tmp_path, policy, ros_args=SIM_TIME, sensors=False, output=Twist) as (gate, probe):
        play(probe, rows, looks_s=[min(last + 0.55, following - 0.001) for last, following in gaps])
        gate.end()
        steps = list(read_steps(gate.journal))

    drives = [(event.ros_s, e.velocity) for event, effects in steps for e in effects if isinstance(e, Drive)]
    assert set(probe.velocities()) <= {(round(v[0], 6), round(v[2], 6)) for _, v in drives} | {ZERO}
    for last, following in gaps:
        assert not any(any(velocity) for at_s, velocity in drives if last + 0.501 < at_s < following - 0.001)
    clear, seen_s, felt_s, stamps = 0, 0.0, 0.0, sorted(scans)
    for event, effects in steps:
        item = event.input
        seen_s = item.stamp_s if isinstance(item, events.Sensed) and not item.fault else seen_s
        felt_s = item.stamp_s if isinstance(item, events.Odometry) else felt_s
        if isinstance(item, events.Command) and any(item.velocity) and item.waited_s < 0.1:
            ranges = scans[stamps[bisect_right(stamps, seen_s + 1e-4) - 1]].ranges
            fresh = all(0 <= event.ros_s - at_s < 0.3 for at_s in (seen_s, felt_s))
            if fresh and 0.8 < np.min(ranges) < np.inf:
                assert [e.velocity for e in effects if isinstance(e, Drive)] == [item.velocity]
                clear += 1
    assert clear >= 10
    assert (0.5, 0.0) in probe.velocities()


def play(probe, rows, looks_s, speed=6):
    """At each of `looks_s` the clock waits, and the controller must have been sent zero."""
    publishers = {
        topic: probe.publisher(topic.replace("cmd_vel", "cmd_vel_nav"), load_type(kind), qos)
        for _, topic, kind, *_ in rows
        for qos in [LATCHED if topic == "tf_static" else 10]
    }
    wait_for(lambda: all(each.get_subscription_count() for each in publishers.values()), "the subscriptions")

    def hold_at(time_s):
        def tell():
            probe.publish("clock", Clock(clock=codec.stamp(time_s)))

        tell()
        wait_for(lambda: seconds(probe.client.heartbeat().stamp) > time_s - 1e-4, "the clock", each=tell)

    hold_at(last_s := rows[0][0])
    for time_s, topic, _, data, _ in rows:
        while looks_s and looks_s[0] <= time_s:
            hold_at(looks_s.pop(0))
            probe.expect_hold("stale", "scan")
            wait_for(lambda: probe.velocities()[-1] == ZERO, "zero in the gap")
        time.sleep((time_s - last_s) / speed)
        probe.publish("clock", Clock(clock=codec.stamp(last_s := time_s)))
        publishers[topic].publish(data)
    assert not looks_s
