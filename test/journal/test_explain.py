"""`explain` answers by id and by time, with the values that were read."""

import re
from contextlib import closing

import pytest

from decision_core import events as ev
from decision_core.audit import story
from decision_core.audit.explain import tell_run
from decision_core.cli.main import main
from decision_core.effects import AskS2
from decision_core.review import Answer, Verdict
from decision_core.storage.journal.folders import parts_of
from decision_core.storage.ledger import Ledger
from support import errand
from support.harness import Harness
from support.journals import grasp, policy, record, record_roaming
from support.sensing import Robot


@pytest.fixture
def explain(capsys):
    def ask(*words):
        assert main(["explain", *map(str, words)]) == 0
        return capsys.readouterr().out

    return ask


def reviewed(reason="the cup is cracked"):
    gate = Harness(policy())
    gate.facts(battery=80.0)
    gate.see("floor", "an odd smell")
    gate.wait(1)
    gate.propose(grasp("cup", "a"), grasp("plate", "b"), grasp("fork", "c"), task="Clear the table")
    for answer in (Answer(Verdict.DENY, reason, version="m1"), Answer(Verdict.ALLOW, "fine", version="m1")):
        gate.wait(1)
        gate.send(ev.S2Answered(gate.of(AskS2)[-1].ticket, answer))
    return gate


@pytest.mark.parametrize("by", ["id", "command", "request", "time"])
def test_a_decision_shows_each_option_rule_answer_and_the_recheck(tmp_path, explain, by):
    gate = reviewed()
    asked = ["--at", "1.5"] if by == "time" else [getattr(gate.decision(), by)]
    output = explain(record(gate, tmp_path).parent, *asked)
    expected = [
        "Verdict: allow, b",
        "Option a: deny",
        "passed grasp: `battery > 10`, with battery = 80",
        "floor: unsure, p(hazard) 0.400",
        "S2 (m1): deny: the cup is cracked",
        "Lost: rejected s2",
        "Option b: chosen",
        "Option c: not decided",
        "Lost: outranked",
        "floor (scene): an odd smell",
        "passed hash",
        "+2.000 s running",
    ]
    assert re.search(".*".join(map(re.escape, expected)), output, re.DOTALL), output


def test_untrusted_text_cannot_drive_the_terminal_or_forge_a_line(tmp_path, explain):
    gate = reviewed("\x1b[2J\r\nVerdict: forged \u202e地板湿滑")
    output = explain(record(gate, tmp_path), gate.decision().id)
    assert r"\x1b[2J\r\nVerdict: forged \u202e地板湿滑" in output
    assert all(line.isprintable() for line in output.split("\n"))


def test_a_velocity_shows_the_rules_with_their_values_and_the_layer_that_lost(tmp_path, explain):
    robot = Robot(policy(journal={"part_mb": 0.01}))
    for battery in (80.0, 15.0, 70.0):
        robot.facts(battery=battery)
        robot.wait(2, lambda: (robot.look((3.0, 0.0)), robot.ask(0.1), robot.ask(0.4, layer="teleop")))
    run = record(robot, tmp_path)
    (listed,) = (line for line in explain(run).splitlines() if "limited" in line)
    assert re.search(r"2\.00 s +\+2\.00 s .* cut to 0\.2 m/s, 0 rad/s  \[rule low_battery\]", listed)
    wall = re.search(r"\((\S+), ROS", explain(run, "--at", "3.02"))[1]
    for asked in ([listed.split()[0]], ["--at", "3"], ["--ros-time", "1003"], ["--at", wall]):
        output = explain(run, *asked)
        assert "Requested by teleop: 0.4 m/s, 0 rad/s\n  Sent: 0.2 m/s" in output
        assert "APPLIES low_battery: `limit when battery < 20`, with battery = 15" in output
        assert "nav asked for 0.1 m/s, 0 rad/s; lost: masked teleop" in output
    assert "clear low_battery: `limit when battery < 20`, with battery = 70" in explain(run, "--at", "5")


@pytest.mark.parametrize("words", [["nobody"], ["v999999"], ["g1"], ["--at", "99"], ["--at", "noon"]])
def test_what_the_journal_does_not_hold_is_bad_input(tmp_path, capsys, words):
    assert main(["explain", str(record(reviewed(), tmp_path)), *words]) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_a_goal_shows_its_plans_and_each_steps_decision(tmp_path, explain):
    walk = errand.Errand(errand.Robot(), {})
    walk.deliver()
    walk.run()
    run = record(walk.gate, tmp_path)
    (name,) = re.findall(r"(g\S+) .* recharge: not battery_low", explain(run))
    output = explain(run, name)
    assert "go(to = 'far charger'), charge(at = 'far charger')" in output
    steps = re.findall(r"Step \d, (\S+): allow .*\((\w+)", output)
    assert [outcome for _, outcome in steps] == ["succeeded", "failed", "succeeded", "succeeded"]
    assert "outcome: failed" in explain(run, steps[1][0])


def test_a_command_that_the_journal_lost_is_named_from_the_ledger(tmp_path, explain):
    gate = reviewed()
    command = gate.decision().command
    with closing(Ledger(tmp_path)) as ledger:
        ledger.commit(gate.rows.values())
    del gate.steps[10:]
    run = record(gate, tmp_path / "journal")
    (part,) = parts_of(run)
    part.write_bytes(part.read_bytes()[:-20])
    assert re.search(rf"{command} .* in the ledger only.*grasp\(item = 'plate'\), permitted", explain(run))
    assert "floor: an odd smell" in explain(run, command)


def test_a_long_story_stays_bounded_and_says_what_it_left_out(tmp_path, monkeypatch):
    run = record_roaming(tmp_path, 60)
    whole, _ = tell_run(run)
    for name, bound in (("KEPT_INTERVENTIONS", 2), ("_SAMPLES", 100), ("_PLACES", 50)):
        monkeypatch.setattr(story, name, bound)
    thinned, _ = tell_run(run)
    assert (len(whole.interventions), len(thinned.interventions), thinned.omitted) == (6, 2, 4)
    assert len(thinned.samples) <= 100
    assert len(thinned.path) <= 50
    assert max(cut for _, cut, _ in thinned.samples) == max(cut for _, cut, _ in whole.samples)
