"""One node on a long robot, with a reviewer that never answers and code that fails on demand."""

import socket
from contextlib import ExitStack
from math import nan

import psutil
import pytest
from decision_gate.msg import Observation
from rclpy.qos import HistoryPolicy, QoSProfile
from rclpy.serialization import serialize_message
from std_msgs.msg import Bool, Float32
from std_srvs.srv import SetBool

from decision_core import limits
from decision_core.review import Candidate
from support import faulty
from support.controllers import navigator
from support.live import DEADLINE_S, LATCHED, ZERO, GateProcess, Probe, new_namespace, wait_for
from support.scenarios import STOP_READERS, only_zero_follows
from support.workshop import BASE, POLICY, expect_served, set_door

pytestmark = pytest.mark.ros
GO = Candidate("go", {"x_m": 1})
LONG = BASE | {
    "radius_m": None,
    "polygon_m": [[0.6, 0.15], [-0.2, 0.15], [-0.2, -0.15], [0.6, -0.15]],
    "locks": {"pause": {"topic": "pause", "priority": 50}},
}
TILT = {"topic": "tilt", "type": "std_msgs/msg/Float32", "timeout_s": None}


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as silent, Probe(new_namespace()) as probe:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        s2 = {"kind": "openai", "base_url": url, "model": "m", "may": "approve", "timeout_s": 600}
        policy = POLICY | {
            "base": LONG,
            "facts": POLICY["facts"] | {"tilt": TILT},
            "rules": {"tipping": {"when": "tilt > 0.3"}},
            "review": POLICY["review"] | {"s2": s2},
        }
        probe.publisher("pause", Bool, LATCHED).publish(Bool(data=True))
        probe.publisher("tilt", Float32, LATCHED).publish(Float32(data=0.125))
        probe.navigator = navigator(probe)
        probe.node.create_service(SetBool, "light", lambda *_: SetBool.Response(success=True))
        folder = tmp_path_factory.mktemp("faults")
        with GateProcess(folder, policy, namespace=probe.namespace, command=faulty.COMMAND) as probe.gate:
            probe.expect_active()
            expect_served(probe, "navigate", "light")
            wait_for(lambda: probe.client.status().facts["tilt"] and probe.holds(), "the earlier state")
            probe.first_status = probe.client.status()
            set_door(probe, False)
            yield probe


@pytest.fixture
def probe(live):
    live.sensors_on()
    live.publish("pause", Bool(data=False))
    live.publish("tilt", Float32())
    wait_for(lambda: live.client.reset().ok, "the reset")
    live.drive(0.2)
    live.expect_velocity(0.2)
    wait_for(lambda: not live.holds(), live.holds)
    live.navigator.goals.clear()
    return live


def trusted(probe, candidate=GO, **settings):
    return probe.client.propose([candidate], proposer="trusted", **settings)


def running_goal(probe):
    proposal = trusted(probe)
    return proposal, probe.navigator.expect_goal()


def hung_review(probe):
    proposal = probe.client.propose([Candidate("ring")])
    wait_for(lambda: "s2" in [each.phase for each in probe.client.status().activities], "the review")
    return proposal


def causes(decision):
    return [(str(reason.code), reason.subject) for reason in decision.reasons]


def test_state_that_was_published_once_before_the_start_is_received(live):
    assert live.first_status.facts["tilt"] == 0.125
    assert [(reason.code, reason.subject) for reason in live.first_status.holds] == [("locked", "pause")]


def test_a_lock_publishes_zero(probe):
    probe.publish("pause", Bool(data=True))
    probe.expect_hold("locked", "pause")
    only_zero_follows(probe)


def test_a_long_robot_does_not_swing_its_nose_into_an_obstacle(probe):
    # Within the margin, to the left of the nose.
    probe.stream("scan", lambda: probe.scan([0.5 if beam == 202 else 5.0 for beam in range(360)]))
    probe.drive(0.0, 1.0)
    probe.expect_hold("obstacle", "scan")
    only_zero_follows(probe)
    probe.drive(0.0, -0.3)
    probe.expect_velocity(0.0, -0.3)


def test_one_rule_binds_every_entry_and_calls_no_model(probe):
    probe.publish("tilt", Float32(data=0.5))
    probe.expect_hold("rule", "tipping")
    for proposer in ("trusted", "agent"):
        for candidate in (GO, Candidate("nudge")):
            decision = probe.client.propose([candidate], proposer=proposer).result(DEADLINE_S)
            assert (decision.verdict, causes(decision)[0]) == ("deny", ("rule", "tipping"))
            assert "s2" not in [stage.phase for stage in decision.trail]
    only_zero_follows(probe)
    assert (probe.navigator.goals, probe.node.count_publishers("cmd_vel")) == ([], 1)


def test_a_rule_whose_fact_is_nan_holds_both_lanes(probe):
    probe.publish("tilt", Float32(data=nan))
    probe.expect_hold("invalid_data", "tilt")
    only_zero_follows(probe)
    decision = trusted(probe, wait=False).result(DEADLINE_S)
    assert (decision.verdict, causes(decision)) == ("hold", [("invalid_data", "tilt")])


def test_ticks_go_on_while_a_reviewer_hangs(probe):
    reviewed = hung_review(probe)
    probe.stream("cmd_vel_nav", None)
    probe.publish("pause", Bool(data=True))
    probe.expect_velocity(*ZERO)
    since = len(probe.sent)
    wait_for(lambda: len(probe.sent) > since + 10, "a zero on each tick")
    assert not reviewed.final.done()


def test_a_stop_waits_for_no_review_and_no_disk(probe):
    (proposal, goal), reviewed = running_goal(probe), hung_review(probe)
    with ExitStack() as frozen:
        for worker in psutil.Process(probe.gate.process.pid).children():
            frozen.callback(worker.resume)
            worker.suspend()
        probe.publish("estop", Bool(data=True), STOP_READERS)
        frozen.callback(probe.publish, "estop", Bool(data=False))
        probe.expect_hold("stop_latched", "estop")
        only_zero_follows(probe)
        wait_for(lambda: goal in probe.navigator.cancelled, "the cancellation")
        assert causes(reviewed.result(DEADLINE_S)) == [("stop_latched", "estop")]
    assert proposal.result(DEADLINE_S).outcome == "stopped"


def test_the_robot_is_sent_zero_while_a_policy_is_read(probe):
    text, since = probe.gate.policy_file.read_text(), len(probe.sent)
    probe.gate.policy_file.write_text("[")
    try:
        assert not probe.client.reload().ok
    finally:
        probe.gate.policy_file.write_text(text)
    probe.expect_velocity(*ZERO, since=since)
    probe.expect_velocity(0.2)


PROVOCATIONS = {
    **dict.fromkeys(["Converter.convert_raw", "Recording.record", "Worker.poll"]),
    **dict.fromkeys(["Controllers.command", "Controllers.watch"]),
    **dict.fromkeys(["Reports.status", "Reports.diagnostics", "Markers.draw"]),
    "Converter.convert": lambda probe: probe.publish("tilt", Float32()),
    "Gate.reload": lambda probe: probe.client.reload(),
    "Proposals._begin": trusted,
    "Proposals._cancel": lambda probe: probe.proposal.cancel(),
    "Reports.decision": trusted,
    "Thinker.ask": lambda probe: probe.client.propose([GO]),
    "Commits.commit": trusted,
    "ServiceTarget._answered": lambda probe: trusted(probe, Candidate("light", {"on": True})),
    "ActionTarget._answered": trusted,
    "ActionTarget._ended": lambda probe: probe.navigator.end(probe.navigator.goals[0]),
}


@pytest.mark.parametrize("site", PROVOCATIONS)
def test_an_exception_in_a_callback_latches_the_stop_ends_every_goal_and_is_named(probe, site):
    probe.proposal, _ = running_goal(probe)
    faulty.arm(probe.gate, site)
    if provoke := PROVOCATIONS[site]:
        provoke(probe)
    assert f"RuntimeError: {site}" in probe.expect_hold("stop_latched", "fault").detail
    probe.expect_velocity(*ZERO)
    wait_for(lambda: not any(goal.is_active for goal in probe.navigator.goals), "the goals to end")
    assert "fault in the gate" in probe.gate.log


def test_a_flood_of_observations_cannot_push_a_hazard_out_of_the_queue(probe):
    publisher = probe.node.create_publisher(
        Observation, "observations", QoSProfile(history=HistoryPolicy.KEEP_ALL)
    )
    wait_for(publisher.get_subscription_count)
    noise = serialize_message(Observation(subject="noise", text="x " * (limits.TEXT_CHARS // 2)))
    hazards = {f"floor {number}": "water is pooling" for number in range(10)}
    for subject, text in hazards.items():
        publisher.publish(Observation(subject=subject, text=text))
        for _ in range(300):
            publisher.publish(noise)
    publisher.publish(Observation(subject="last", text="done"))

    def scene():
        return {each.subject: each.text for each in probe.client.status().observations}

    wait_for(lambda: "last" in scene(), "the end of the flood")
    assert hazards.keys() - scene().keys() == set()
