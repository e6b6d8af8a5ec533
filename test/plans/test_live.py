"""Goals through the real node: the walk-through, and kill -9 at random moments.

KILL_RUNS sets the number of kills.
"""

import json
import os
import signal
import time
from contextlib import closing, contextmanager
from random import Random

import pytest

from decision_core.cli.main import main
from decision_core.events import Progress
from decision_core.storage.ledger import Ledger
from decision_core.storage.policy_file import shipped
from decision_core.storage.yaml_file import read_yaml
from support.errand import LEDGER_STATES, WALK_THROUGH, Robot
from support.policies import merged
from support.waiting import DEADLINE_S, wait_for

pytestmark = pytest.mark.ros
GOAL = 'place == "ward"'
# Review has its own tests, and would only make each restart slower.
POLICY = merged(
    read_yaml(shipped("examples/recharge.yaml")).data,
    {
        "proposers": {"agent": {"level": "L1"}},
        "facts": {name: {"timeout_s": DEADLINE_S} for name in ("place", "battery_low")},
        "goals": {"settle_s": DEADLINE_S},
    },
)


@contextmanager
def errand(folder, robot, policy=POLICY):
    from nav2_msgs.action import NavigateToPose
    from std_msgs.msg import Bool, String

    from support.controllers import GoalController
    from support.live import running

    with running(folder, policy, sensors=False) as (gate, probe):
        controller = GoalController(probe, NavigateToPose, "controller")
        probe.stream("place", lambda: String(data=robot.facts["place"]))
        probe.stream("battery_low", lambda: Bool(data=robot.facts["battery_low"]))
        expect_ready(probe)
        yield gate, probe, controller


def expect_ready(probe):
    del probe.diagnostics[:]
    wait_for(lambda: None not in probe.client.status().facts.values(), "the facts")
    wait_for(
        lambda: (entry := probe.diagnostic("wiring")) and "nothing serves" not in entry.message, "wiring"
    )


def test_the_walk_through_runs_on_the_node_and_its_journal_tells_the_story(tmp_path, capsys):
    robot = Robot()
    policy = merged(POLICY, {"skills": {"charge": {"timeout_s": 2, "stop_timeout_s": 0.5}}})
    with errand(tmp_path, robot, policy) as (gate, probe, controller):
        delivery = probe.client.pursue(GOAL, "Deliver the linen")
        first = controller.expect_goal(1)
        robot.facts["battery_low"] = True
        to_near = controller.expect_goal(2)
        assert controller.cancelled == [first]
        controller.confirms, robot.facts["place"] = False, "near charger"
        controller.end(to_near)

        # The near charger hangs, so its outcome is unknown until the operator has looked.
        hung = controller.expect_goal(3)
        probe.expect_hold("outcome_unknown", "charge")
        assert len(controller.goals) == 3
        probe.client.reset()
        to_far = controller.expect_goal(4)
        controller.end(hung)
        wait_for(lambda: "late_result" in gate.log, "the late result")
        wait_for(lambda: probe.client.status().plan.generation == 2, "the second plan")
        assert len(controller.goals) == 4

        for number, news in enumerate(
            [{"place": "far charger"}, {"battery_low": False}, {"place": "ward"}], 4
        ):
            goal = to_far if number == 4 else controller.expect_goal(number)
            controller.end(goal)
            robot.facts |= news
        assert delivery.result(DEADLINE_S).phase == "satisfied"
        assert [goal.request.behavior_tree for goal in controller.goals] == WALK_THROUGH

    page = tmp_path / "report.html"
    assert main(["replay", str(gate.journal)]) == main(["explain", str(gate.journal)]) == 0
    listing = capsys.readouterr().out
    recharge = next(line.split()[0] for line in listing.splitlines() if "recharge: not" in line)
    assert main(["explain", str(gate.journal), recharge]) == 0
    assert main(["report", str(gate.journal), "-o", str(page)]) == 0
    for text in (listing + capsys.readouterr().out, page.read_text(encoding="utf-8")):
        assert [
            word for word in ("preempted", "replanning", "late_result", "satisfied") if word not in text
        ] == []


def serve(robot, controller):
    """One tick of the robot behind the action server. Commands go by their goal ids."""
    goals = {bytes(goal.goal_id.uuid): goal for goal in list(controller.goals)}
    for goal in list(controller.cancelled):
        if (command := bytes(goal.goal_id.uuid)) in robot.ticks_left:
            robot.cancel(command)
            controller.end(goal, succeeded=False)
    for command, goal in goals.items():
        if command not in robot.orders:
            robot.take(command, goal.request.behavior_tree)
    for command in robot.tick():
        controller.end(goals[command], robot.results[command] is Progress.SUCCEEDED)


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILL_RUNS", "2"))))
def test_a_real_crash_repeats_no_command_and_moves_only_after_resume(tmp_path, seed):
    from decision_core.ros.targets import goal_id

    robot, random = Robot(ticks=20), Random(seed)
    with errand(tmp_path, robot) as (gate, probe, controller):

        def until(condition, what):
            return wait_for(condition, what, each=lambda: serve(robot, controller))

        controller.confirms, run = False, probe.expect_active()
        probe.client.pursue(GOAL)
        step, moment = random.randrange(len(WALK_THROUGH)) + 1, random.choice(["begins", "runs", "ends"])
        until(
            lambda: len(robot.results if moment == "ends" and step < 6 else robot.orders) >= step, "the step"
        )
        time.sleep(random.uniform(0, 0.3 if moment == "runs" else 0.06))
        gate.end(signal.SIGKILL)

        gate.start()
        run = probe.expect_active(other_than_run=run)
        sent = len(controller.goals)
        expect_ready(probe)
        until(
            lambda: all(each.phase == "unknown" for each in probe.client.status().activities), "reconciling"
        )
        assert probe.client.status().latched
        assert probe.client.reset().ok
        until(lambda: not probe.client.status().latched, "the reset")
        assert len(controller.goals) == sent
        assert probe.client.resume().ok
        until(lambda: robot.facts == {"place": "ward", "battery_low": False}, "the delivery")
        until(lambda: probe.client.status().plan is None, "the goal's end")

    with closing(Ledger(gate.state, read_only=True)) as ledger:
        rows = [row for row in ledger.rows(only_open=False) if row.kind == "command"]
    states = {bytes(goal_id(row.key).uuid): json.loads(row.json)["state"] for row in rows}
    assert len(controller.goals) == len(robot.orders)
    assert list(robot.orders.values()).count("charge near charger") <= 2, "once more only if it was cancelled"
    assert list(robot.results.values()).count(Progress.ABORTED) == 1
    for command, result in robot.results.items():
        assert states.pop(command) in (LEDGER_STATES[result], "unknown")
    assert set(states.values()) <= {"void", "unknown"}
