"""Clients of the controllers' own action types, with the gate in its own process between them."""

import math
import time
from copy import deepcopy

import pytest

from decision_core.messages.fields import plain_message
from decision_core.ros import codec
from decision_core.ros.interfaces import load_type
from support.action_client import sender
from support.controllers import GoalController
from support.live import Probe, running, wait_for
from support.workshop import SLOW_S, expect_served

pytestmark = pytest.mark.ros
NAVIGATE = "nav2_msgs/action/NavigateToPose"
POSE = "params.goal.pose"
ACTION_PARTS = ("send_goal", "cancel_goal", "get_result", "feedback", "status")


def proxied(action, proposer):
    return {
        "description": "Drive to {target_zone}",
        "params": {"goal": {"type": "message"}},
        "position": {
            "x_m": f"{POSE}.pose.position.x",
            "y_m": f"{POSE}.pose.position.y",
            "in_frame": f'{POSE}.header.frame_id == "map"',
        },
        "observations": [],
        "stop_timeout_s": SLOW_S,
        "proxy": {"action": action, "proposer": proposer},
        "target": {"action": "navigate", "type": NAVIGATE, "message": "{goal}"},
    }


POLICY = {
    "zones": {
        "kitchen": {"polygon_m": [[0, 0], [4, 0], [4, 4], [0, 4]], "description": "the kitchen"},
        "stairs": {"polygon_m": [[5, 0], [9, 0], [9, 4], [5, 4]]},
    },
    "rules": {"no_stairs": {"when": "target.stairs", "then": "deny", "skills": ["go"]}},
    "proposers": {"trusted": {"level": "L1"}, "reviewed": {}},
    "review": {"s1": None, "permit_s": SLOW_S, "evidence_wait_s": 0},
    "skills": {
        "go": proxied("gated/navigate", "trusted"),
        "ask": proxied("reviewed/navigate", "reviewed"),
        "rush": {**proxied("hasty/navigate", "trusted"), "stop_timeout_s": 0.2},
    },
}


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with running(tmp_path_factory.mktemp("proxy"), POLICY, sensors=False) as (gate, probe):
        action = load_type(NAVIGATE)
        probe.gate, probe.navigator = gate, GoalController(probe, action, "navigate")
        probe.go, probe.rush = (
            sender(probe, action, "gated/navigate"),
            sender(probe, action, "hasty/navigate"),
        )
        probe.ask = sender(probe, action, "reviewed/navigate")
        probe.prepare = sender(probe, action, "reviewed/navigate/prepare")
        expect_served(probe, "navigate")
        yield probe


@pytest.fixture
def probe(live):
    live.navigator.accepts = live.navigator.confirms = True
    live.navigator.goals.clear()
    live.navigator.cancelled.clear()
    assert live.client.reset().ok
    return live


def to(x, frame="map", ahead_s=0.0):
    goal = load_type(NAVIGATE).Goal(behavior_tree="厨房 {x}.xml")
    goal.pose.header.frame_id, goal.pose.header.stamp = frame, codec.stamp(time.time() + ahead_s)
    goal.pose.pose.position.x, goal.pose.pose.position.y = x, 1 / 3
    return goal


def failure(sent, status="aborted"):
    """The text of a result that no client can take for a success."""
    ended, result = sent.end()
    assert ended == status
    assert result.error_code != result.NONE
    return result.error_msg


def answer(probe, approve=True):
    ask = wait_for(probe.client.pending, "a question")[0]
    assert (probe.client.approve(ask.ticket, ask.hash) if approve else probe.client.reject(ask.ticket)).ok
    return ask.question


def test_the_goal_sent_is_the_goal_reviewed_and_feedback_and_result_come_back(probe):
    sent = probe.ask(goal := to(2.0))
    question = answer(probe)
    assert (question.description, question.params) == ("Drive to the kitchen", {"goal": plain_message(goal)})
    running_goal = probe.navigator.expect_goal()
    assert running_goal.request == goal
    feedback = load_type(NAVIGATE).Feedback(distance_remaining=1.5)
    wait_for(lambda: sent.feedback, "feedback", lambda: running_goal.publish_feedback(feedback))
    assert sent.feedback[0] == feedback
    probe.navigator.end(running_goal, error_msg="arrived")
    assert sent.end() == ("succeeded", load_type(NAVIGATE).Result(error_msg="arrived"))


@pytest.mark.parametrize(
    "parts", [[""], [f"/_action/{part}" for part in ACTION_PARTS]], ids=["name", "parts"]
)
def test_a_remap_alone_gates_a_client_of_the_controllers_name(probe, parts):
    remaps = [word for part in parts for word in ("-r", f"navigate{part}:=gated/navigate{part}")]
    with Probe(probe.namespace, sensors=False, listen=False, ros_args=["--ros-args", *remaps]) as other:
        assert "no_stairs" in failure(sender(other, load_type(NAVIGATE), "navigate")(to(6.0)))


def test_a_client_that_goes_past_the_proxy_is_reported(probe):
    with Probe(probe.namespace, sensors=False, listen=False) as other:
        sender(other, load_type(NAVIGATE), "navigate")
        entry = probe.expect_diagnostic("wiring", f"{other.node.get_name()} is a client too, past the gate")
    assert "/decision_gate is a client" not in entry.message


def test_the_controllers_own_failure_passes_unchanged(probe):
    sent = probe.go(to(2.0))
    probe.navigator.end(probe.navigator.expect_goal(), False, error_code=208, error_msg="no path")
    assert sent.end() == ("aborted", load_type(NAVIGATE).Result(error_code=208, error_msg="no path"))


@pytest.mark.parametrize(
    ("x", "frame", "words"),
    [(6.0, "map", "rule no_stairs"), (2.0, "base_link", "target.stairs"), (math.nan, "map", "not finite")],
)
def test_a_refusal_aborts_with_its_reason(probe, x, frame, words):
    assert words in failure(probe.go(to(x, frame)))
    assert not probe.navigator.goals


def test_a_goal_in_another_frame_is_reviewed_as_an_unknown_place(probe):
    sent = probe.ask(to(2.0, "odom"))
    assert answer(probe, approve=False).description == "Drive to an unknown place"
    assert "rejected" in failure(sent)


def test_a_controller_that_refuses_aborts_the_goal(probe):
    probe.navigator.accepts = False
    assert "refused the goal" in failure(probe.go(to(2.0)))


def test_a_cancellation_reaches_the_controller(probe):
    sent = probe.go(to(2.0))
    goal = probe.navigator.expect_goal()
    sent.cancel()
    assert sent.end() == ("cancelled", load_type(NAVIGATE).Result())
    assert probe.navigator.cancelled == [goal]


def test_a_cancellation_withdraws_the_question(probe):
    sent = probe.ask(to(2.0))
    wait_for(probe.client.pending, "a question")
    sent.cancel()
    assert "cancelled" in failure(sent, "cancelled")
    assert not probe.client.pending()


def test_a_withdrawal_does_not_read_as_the_controllers_clean_cancellation(probe):
    sent = probe.go(to(2.0))
    probe.navigator.expect_goal()
    assert probe.client.stop().ok
    assert "stop_latched" in failure(sent)


def test_the_newest_goal_preempts_once_the_cancellation_is_confirmed(probe):
    probe.navigator.confirms = False
    first = probe.go(to(1.0))
    goal = probe.navigator.expect_goal()
    second, third = probe.go(to(2.0)), probe.go(to(3.0))
    assert "preempted" in failure(second)
    wait_for(lambda: probe.navigator.cancelled, "the cancellation")
    assert probe.navigator.goals == [goal]
    probe.navigator.end(goal, succeeded=False)
    assert "preempted" in failure(first)
    probe.navigator.end(probe.navigator.expect_goal(2))
    assert third.end()[0] == "succeeded"
    assert [each.request.pose.pose.position.x for each in probe.navigator.goals] == [1.0, 3.0]


def test_a_goal_that_waits_for_its_turn_does_not_outlive_a_stop(probe):
    probe.navigator.confirms = False
    first = probe.go(to(1.0))
    goal = probe.navigator.expect_goal()
    second = probe.go(to(2.0))
    wait_for(lambda: probe.navigator.cancelled, "the cancellation")
    assert probe.client.stop().ok
    assert "stop_latched" in failure(second)
    probe.navigator.end(goal, succeeded=False)
    assert "preempted" in failure(first)


def test_an_unconfirmed_cancellation_is_not_reported_as_one(probe):
    probe.navigator.confirms = False
    sent = probe.rush(to(1.0))
    goal = probe.navigator.expect_goal()
    sent.cancel()
    assert "outcome_unknown" in failure(sent)
    probe.navigator.end(goal, succeeded=False)


def test_a_review_done_beforehand_serves_one_goal_with_another_stamp(probe):
    prepared = probe.prepare(to(2.0))
    question = answer(probe)
    assert prepared.end()[0] == "succeeded"
    for other in (to(2.5), to(2.0, ahead_s=SLOW_S)):
        sent = probe.ask(other)
        answer(probe, approve=False)
        assert "rejected" in failure(sent)
    assert not probe.navigator.goals
    sent = probe.ask(to(2.0))
    goal = probe.navigator.expect_goal()
    assert {"goal": plain_message(goal.request)} == question.params
    probe.navigator.end(goal)
    assert sent.end()[0] == "succeeded"
    again = probe.ask(to(2.0))
    answer(probe, approve=False)
    assert "rejected" in failure(again)


def test_a_reload_that_would_make_the_gate_its_own_controller_is_refused(probe):
    policy = deepcopy(POLICY)
    policy["skills"]["go"]["proxy"]["action"] = f"{probe.namespace}/navigate"
    probe.gate.write_policy(policy)
    reply = probe.client.reload()
    assert not reply.ok
    assert "is a target or a proxy too" in reply.text
    assert "no_stairs" in failure(probe.go(to(6.0)))
