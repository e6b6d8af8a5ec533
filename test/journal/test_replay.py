"""Replay verifies what is whole and exact, and nothing else."""

import json
import shutil
import subprocess
import sys

import pytest
from msgspec.structs import replace

from decision_core import events as ev
from decision_core.audit.replay import replay
from decision_core.audit.replay_policy import replay_under
from decision_core.cli.main import main
from decision_core.decisions import Decision
from decision_core.effects import AskS2, Dispatch, Drive
from decision_core.engine import Engine
from decision_core.reasons import BadInput, Code
from decision_core.review import Answer, Verdict
from decision_core.storage.journal.folders import parts_of
from decision_core.storage.journal.parts import PartWriter, read_part
from decision_core.storage.journal.reader import Problem, read_journal
from decision_core.storage.journal.writer import JournalledEngine
from support import errand
from support.harness import Harness
from support.journals import POLICY, grasp, policy, race, record, record_roaming, roam
from support.sensing import BASE

SMALL = {"journal": {"part_mb": 0.03}}


@pytest.fixture
def run(tmp_path):
    return record_roaming(tmp_path, 2, **SMALL)


@pytest.mark.parametrize("seed", range(4))
def test_late_replies_racing_sensor_changes_replay_exactly(tmp_path, seed):
    gate = race(seed, ticks=250, **SMALL)
    assert gate.of(Dispatch)
    assert gate.of(AskS2)
    assert any(r.code is Code.SCENE_CHANGED for d in gate.of(Decision) for s in d.trail for r in s.reasons)
    result = replay(record(gate, tmp_path))
    assert (result.verified, result.mismatches, result.drifted) == (True, 0, 0)
    assert result.decisions == len(gate.of(Drive)) + sum(each.final for each in gate.of(Decision))
    assert result.parts > 10


def test_goals_and_a_reload_replay_exactly(tmp_path):
    story = errand.Errand(errand.Robot(), {})
    story.deliver()
    story.run()
    story.gate.send(ev.PolicyLoaded(policy(**SMALL).to_json()))
    story.gate.wait(1)
    result = replay(record(story.gate, tmp_path))
    assert (result.verified, result.drifted, result.proposals) == (True, 0, len(errand.WALK_THROUGH))


def test_events_that_share_a_timestamp_keep_the_gates_order(tmp_path):
    gate = Harness(policy())
    gate.facts(battery=80.0)
    for number in range(20):
        gate.see("floor", "wet" if number % 2 else "dry")
        gate.propose(grasp("cup"), request=str(number))
        for dispatch in gate.of(Dispatch)[-1:]:
            gate.send(ev.ControllerReported(dispatch.command, ev.Progress.SENT))
    assert len({(event.ros_s, event.steady_s) for event, _ in gate.steps}) == 1
    assert len(gate.of(Dispatch)) == 10
    assert replay(record(gate, tmp_path)).verified


def test_it_needs_no_ros_and_no_model(run):
    code = "import sys; from decision_core.cli.main import main; status = main(sys.argv[1:]); "
    code += "assert not {'rclpy', 'onnxruntime', 'openai'} & set(sys.modules); sys.exit(status)"
    output = subprocess.check_output([sys.executable, "-c", code, "replay", run.parent, "--json"])
    assert json.loads(output).items() >= {"mismatches": 0, "complete": True, "events": 143}.items()


def is_whole(path):
    try:
        return not any(isinstance(item, Problem) for item in read_journal(path))
    except BadInput:
        return False


def test_no_cut_and_no_altered_byte_goes_unnoticed(tmp_path):
    gate = Harness({"base": BASE})
    (part,) = parts_of(record(gate, tmp_path))
    whole = part.read_bytes()
    assert is_whole(part)
    for at in range(len(whole)):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]):
            part.unlink()  # some file systems sync a file that is rewritten in place
            part.write_bytes(data)
            assert not is_whole(part), at
    part.write_bytes(whole + b"\0")
    assert not replay(part).verified


@pytest.mark.parametrize("metadata", [True, False])
@pytest.mark.parametrize("index", [0, 1, -1])
def test_a_missing_part_is_incomplete(run, capsys, index, metadata):
    assert len(parts_of(run)) > 2
    parts_of(run)[index].unlink()
    if not metadata:
        (run / "metadata.yaml").unlink()
    assert main(["replay", str(run), "--json"]) == 1
    assert json.loads(capsys.readouterr().out).items() >= {"complete": False, "mismatches": 0}.items()


def test_a_part_of_another_run_does_not_fit(run, tmp_path):
    shutil.copy(parts_of(record_roaming(tmp_path, 2, **SMALL))[1], run)
    assert "does not belong here" in replay(run).problems[0]


@pytest.mark.parametrize(
    "edit",
    [
        lambda records: records[:3] + records[4:],
        lambda records: [*records[:3], records[4], records[3], *records[5:]],
        lambda records: [(t, replace(r, payload=r.payload.replace(b"nav", b"nax"))) for t, r in records],
    ],
    ids=["dropped", "swapped", "edited"],
)
def test_records_changed_in_a_valid_mcap_file_break_the_chain(run, edit):
    part = parts_of(run)[1]
    records = list(read_part(part))
    part.unlink()
    writer = PartWriter(part)
    for each in edit(records):
        writer.add(*each)
    writer.finish()
    assert "the hash chain breaks" in replay(run).problems[0]


def recorded_with(root, change):
    """A journal whose recorded drives are not quite what the engine decides."""
    with JournalledEngine(Engine(policy()), root) as journal:

        def step(event):
            effects = journal.engine.step(event)
            journal.record(event, [change(e) if isinstance(e, Drive) else e for e in effects])
            return effects

        roam(step, 8)
    return replay(root)


def reworded(drive, **fields):
    return replace(drive, reasons=tuple(replace(reason, **fields) for reason in drive.reasons))


@pytest.mark.parametrize(
    ("change", "changed"),
    [
        (lambda d: replace(d, velocity=tuple(v * (1 + 1e-9) for v in d.velocity)), False),
        (lambda d: reworded(d, detail="other words"), False),
        (lambda d: replace(d, velocity=tuple(v * 1.01 for v in d.velocity)), True),
        (lambda d: replace(d, velocity=(1e-9, 0.0, 0.0)) if d.velocity == ev.ZERO else d, True),
        (lambda d: reworded(d, subject="another"), True),
        (lambda d: reworded(d, code=Code.RULE), True),
    ],
)
def test_drift_is_reported_apart_from_changed_decisions(tmp_path, change, changed):
    result = recorded_with(tmp_path, change)
    assert (result.mismatches > 0, result.drifted > 0, result.verified) == (changed, not changed, not changed)


def test_a_snapshot_that_does_not_follow_from_the_events_is_a_mismatch(tmp_path):
    with JournalledEngine(Engine(policy(**SMALL)), tmp_path) as journal:
        journal.engine.state.actions.failures["grasp"] = [True]
        roam(journal.step, 1)
    (difference,) = replay(tmp_path).differences
    assert (difference.id, difference.text[:22]) == ("part 1", "state.actions.failures")


@pytest.mark.parametrize("name", ["absent", "empty", "text.mcap"])
def test_what_is_no_journal_is_bad_input(tmp_path, capsys, name):
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.mcap").write_text("words")
    assert main(["replay", str(tmp_path / name)]) == 2
    assert capsys.readouterr().err.startswith(f"decision-gate: {tmp_path / name}: no")


@pytest.mark.parametrize("alone", [False, True], ids=["the run", "a later part"])
def test_a_policy_that_decides_alike_changes_nothing(tmp_path, alone):
    run = record(race(2, ticks=200, journal={"part_mb": 0.1}), tmp_path)
    result = replay_under(parts_of(run)[2] if alone else run, policy())
    assert result.proposals > 0
    assert (result.mismatches, result.differences) == (0, [])


def test_another_policy_lists_the_velocities_that_would_change(run, tmp_path, capsys):
    file = tmp_path / "slow.yaml"
    file.write_text(json.dumps(POLICY | {"base": BASE | {"max_speed_mps": 0.3}}))
    assert main(["replay", str(run), "--policy", str(file)]) == 1
    output = capsys.readouterr().out
    assert output.startswith("40 would change")
    assert "(passed) would be 0.3 m/s" in output
    assert "(speed_limit max_speed_mps)" in output


def skill(**settings):
    return {"skills": {"grasp": POLICY["skills"]["grasp"] | settings}}


@pytest.mark.parametrize(
    ("recorded", "new", "text", "lacks"),
    [
        ({}, skill(requires=["battery > 90"]), "allow grasp would be deny (condition grasp)", ""),
        ({}, skill(always_s2=True), "allow grasp is undetermined", "an answer from S2"),
        (skill(requires=["battery > 90"]), {}, "deny (condition grasp) is undetermined", "an answer from S1"),
        (skill(always_s2=True), {}, "deny (rejected s2) is undetermined", "a commit"),
    ],
)
@pytest.mark.parametrize("seconds_after", [0, 40])
def test_another_policy_says_what_the_recording_lacks(tmp_path, recorded, new, text, lacks, seconds_after):
    gate = Harness(policy(**recorded, tick_hz=2.0))
    gate.facts(battery=80.0)
    gate.see("floor", "dry", 1000.0)
    gate.propose(grasp("cup"))
    for ask in gate.of(AskS2):
        gate.send(ev.S2Answered(ask.ticket, Answer(Verdict.DENY)))
    gate.wait(seconds_after)
    result = replay_under(record(gate, tmp_path), policy(**new, tick_hz=2.0))
    (difference,) = result.differences
    assert (difference.id, difference.text) == (gate.decision().id, text)
    assert difference.lacks.partition(":")[0] == lacks
    assert result.undetermined == bool(lacks)
