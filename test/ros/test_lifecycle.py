"""Starting, ending, crashing and shadow mode, each with a process of its own."""

import json
import os
import signal
import socket
import subprocess
from contextlib import closing, contextmanager

import psutil
import pytest
from geometry_msgs.msg import Twist, TwistStamped

from decision_core.cli.main import main
from decision_core.effects import Drive
from decision_core.review import Candidate
from decision_core.storage.journal.reader import read_steps
from decision_core.storage.ledger import UNCLEAN_EXIT, Ledger, lock_folder
from support import faulty
from support.controllers import navigator
from support.live import (
    COMMAND,
    DEADLINE_S,
    ZERO,
    GateProcess,
    Probe,
    new_namespace,
    running,
    wait_for,
)
from support.scenarios import only_zero_follows
from support.waiting import has_ended
from support.workshop import BASE, POLICY, expect_served, set_door, skill

pytestmark = pytest.mark.ros
GO = Candidate("go", {"x_m": 1})
RUSH = {"topic": "rush", "type": "geometry_msgs/msg/TwistStamped"}


@contextmanager
def under_way(folder, policy=POLICY, **settings):
    """A gate whose robot is driving, with a goal running."""
    with GateProcess(folder, policy, **settings) as gate, Probe(gate.namespace) as probe:
        probe.navigator = navigator(probe)
        probe.expect_active()
        expect_served(probe, "navigate")
        set_door(probe, False)
        probe.proposal = probe.client.propose([GO], proposer="trusted")
        probe.navigator.expect_goal()
        probe.drive(0.2)
        probe.expect_velocity(0.2)
        yield gate, probe


def expect_halt(probe):
    wait_for(lambda: probe.navigator.cancelled, "the goal to be cancelled")
    wait_for(lambda: probe.velocities()[-1] == ZERO, "zero")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_zero_cancels_goals_and_leaves_a_journal_that_replays(tmp_path, capsys, number):
    with under_way(tmp_path) as (gate, probe):
        assert gate.end(number) == 0
        expect_halt(probe)
        assert probe.proposal.final.result(DEADLINE_S).outcome == "stopped"
    capsys.readouterr()
    assert main(["replay", str(gate.journal), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["mismatches"], result["complete"]) == (0, True)


def test_a_lifecycle_manager_can_deactivate_clean_up_and_start_it_again(tmp_path):
    with under_way(tmp_path) as (_, probe):
        run = probe.expect_active()
        assert probe.transition("deactivate")
        expect_halt(probe)
        probe.expect_hold("inactive", "gate")
        assert probe.transition("cleanup")
        wait_for(lambda: not probe.node.count_publishers("cmd_vel"), "the output to go")
        assert probe.transition("configure")
        assert probe.transition("activate")
        probe.expect_active(other_than_run=run)
        probe.expect_velocity(0.2)


def test_after_kill_9_it_starts_latched_and_cancels_the_goal_without_sending_it_again(tmp_path):
    with under_way(tmp_path) as (gate, probe):
        run, workers = probe.expect_active(), psutil.Process(gate.process.pid).children()
        assert len(workers) == 2
        gate.end(signal.SIGKILL)
        gate.start()
        wait_for(lambda: all(map(has_ended, workers)), "the workers to end")
        run = probe.expect_active(other_than_run=run)
        assert "did not exit cleanly" in probe.expect_hold("stop_latched", "restart").detail
        only_zero_follows(probe)
        wait_for(
            lambda: [each for each in probe.decisions if each.outcome == "stopped"], "the reconciliation"
        )
        assert probe.navigator.cancelled == probe.navigator.goals
        assert len(probe.navigator.goals) == 1
        assert probe.client.reset().ok
        probe.expect_velocity(0.2)


@pytest.mark.parametrize(
    ("site", "provoke"),
    [
        ("Engine.step", lambda _: None),
        ("Gate.deactivate", lambda probe: probe.transition("deactivate")),
    ],
)
def test_an_engine_or_a_transition_that_raises_halts_the_robot_reports_and_exits(tmp_path, site, provoke):
    with under_way(tmp_path, command=faulty.COMMAND) as (gate, probe):
        faulty.arm(gate, site)
        provoke(probe)
        assert gate.process.wait(DEADLINE_S) == 1
        expect_halt(probe)
        probe.expect_diagnostic("state", "the gate has failed", site)
        assert f"RuntimeError: {site}" in gate.log
    with closing(Ledger(gate.state)) as ledger:
        assert ledger.begin_run() == UNCLEAN_EXIT


def test_dead_workers_are_reported_and_replaced_while_driving_goes_on(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        s2 = {"kind": "openai", "base_url": url, "model": "m", "may": "approve", "timeout_s": 600}
        with under_way(tmp_path, POLICY | {"review": {"s1": None, "s2": s2}}) as (gate, probe):
            reviewed = probe.client.propose([Candidate("ring")])
            wait_for(lambda: "s2" in [update.phase for update in reviewed.updates], "the review")
            probe.drive(0.3)
            probe.expect_velocity(0.3)
            workers = psutil.Process(gate.process.pid).children()
            assert len(workers) == 3
            for worker in workers:
                worker.kill()
            decision = reviewed.result(DEADLINE_S)
            assert decision.verdict == "hold"
            wait_for(lambda: all(f"storage_failed {store}" in gate.log for store in ("ledger", "journal")))
            probe.drive(0.1)
            probe.expect_velocity(0.1)
            wait_for(lambda: len(set(psutil.Process(gate.process.pid).children()) - set(workers)) == 3)
            wait_for(lambda: "worker reviewers deaths: 1" in gate.log)
            restarted_s = probe.now_s()
            wait_for(
                lambda: probe.client.heartbeat().stamp.sec > restarted_s and not probe.holds(), probe.holds
            )
            assert probe.client.propose([Candidate("ring")], proposer="trusted").result().verdict == "allow"


def test_it_waits_for_a_rival_to_go(tmp_path):
    unstamped = BASE | {
        "output": {"type": "Twist"},
        "layers": {"nav": {"topic": "cmd_vel_nav", "priority": 10, "type": "Twist"}},
    }
    with Probe(new_namespace(), output=Twist) as probe:
        rival = probe.node.create_publisher(Twist, "cmd_vel", 1)
        probe.drive(0.2, stamped=False)
        with GateProcess(tmp_path, {"base": unstamped}, namespace=probe.namespace, hurry=False):
            probe.expect_diagnostic("wiring", "publishes here too")
            assert not probe.transition("activate")
            assert not probe.sent
            probe.node.destroy_publisher(rival)
            probe.expect_velocity(0.2)


def test_shadow_mode_decides_and_records_with_no_way_to_a_controller(tmp_path):
    with running(tmp_path, POLICY, "--shadow") as (gate, probe):
        probe.publisher("cmd_vel", TwistStamped)
        expect_served(probe)
        set_door(probe, False)
        probe.drive(2.0)
        decision = probe.client.propose([GO], proposer="trusted").result(DEADLINE_S)
        assert (decision.verdict, decision.outcome, probe.client.status().shadow) == ("allow", None, True)

        def drives():
            effects = (effect for _, each in read_steps(gate.journal) for effect in each)
            return {effect.velocity for effect in effects if isinstance(effect, Drive)}

        wait_for(lambda: list(gate.journal.rglob("*.mcap")) and (0.5, 0.0, 0.0) in drives(), "the journal")
        published = probe.node.get_publisher_names_and_types_by_node("decision_gate", gate.namespace)
        own = (
            f"{gate.namespace}/decision_gate/",
            f"{gate.namespace}/diagnostics",
            "/rosout",
            "/parameter_events",
        )
        assert [topic for topic, _ in published if not topic.startswith(own)] == []
        assert probe.node.get_client_names_and_types_by_node("decision_gate", gate.namespace) == []
        assert [each.name for each in gate.state.parent.iterdir()] == ["shadow"]


@pytest.mark.parametrize(
    ("policy", "remap", "cause"),
    [
        ({"base": BASE | {"max_sped_mps": 1}}, [], "unknown key"),
        (
            POLICY | {"facts": {"door_shut": {"topic": "d", "type": "no_msgs/msg/No", "timeout_s": 1}}},
            [],
            "installed",
        ),
        ({"base": BASE}, ["-r", "cmd_vel_nav:=cmd_vel"], "would feed itself"),
        (
            POLICY | {"skills": {"rush": skill("Rush", RUSH)}},
            ["-r", "rush:=cmd_vel"],
            "past the velocity lane",
        ),
    ],
)
def test_it_does_not_start_on_a_policy_that_cannot_work(tmp_path, policy, remap, cause):
    (file := tmp_path / "my policy.yaml").write_text(json.dumps(policy))
    command = [*COMMAND, "run", "--ros-args", "-p", f"policy:={file}", *remap]
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S, check=False)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, str(file) in line, cause in line) == (2, True, True)


def test_without_autostart_it_waits_for_a_manager_and_will_not_share_its_state_folder(tmp_path):
    manual = ["-p", "autostart:=false"]
    with GateProcess(tmp_path, ros_args=manual) as gate, Probe(gate.namespace) as probe:
        other_gate = lock_folder(gate.state, 0)
        assert not probe.transition("configure")
        assert "another gate is using this state folder" in gate.log
        os.close(other_gate)
        assert probe.transition("configure")
        probe.expect_hold("inactive", "gate")
        assert probe.transition("activate")
        probe.drive(0.2)
        probe.expect_velocity(0.2)
