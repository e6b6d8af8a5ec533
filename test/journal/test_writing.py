"""The journal on disk: other tools open it, it keeps to its budget, and faults cost only what they must."""

import json
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from decision_core import events as ev
from decision_core.audit.replay import replay
from decision_core.effects import Commit, Drive
from decision_core.engine import Engine
from decision_core.reasons import BadInput
from decision_core.storage.journal.folders import parts_of, runs_of
from decision_core.storage.journal.front import JournalFront
from decision_core.storage.journal.reader import read_journal, read_steps
from decision_core.storage.journal.records import DEFINITION, TOPIC, TYPE, Opening
from decision_core.storage.journal.writer import JournalledEngine, JournalWriter
from support.harness import Harness
from support.journals import grasp, policy, race, record, record_roaming, roam

ROOT = Path(__file__).parents[2]


def size_of(root):
    return sum(file.stat().st_size for file in root.rglob("*.mcap"))


def test_rosbags_and_mcap_read_every_record_in_the_engines_order(tmp_path):
    gate = race(0, ticks=60, journal={"part_mb": 0.05})
    run = record(gate, tmp_path / "a folder 日志")
    with AnyReader([run]) as bag:
        records = [bag.deserialize(data, link.msgtype) for link, _, data in bag.messages()]
        assert [(link.topic, link.msgtype, link.msgcount) for link in bag.connections] == [
            (TOPIC, TYPE, len(records))
        ]
    assert len(parts_of(run)) > 2
    assert sum(each.kind == 1 for each in records) == len(gate.steps)
    payloads = []
    for part in parts_of(run):
        with part.open("rb") as file:
            payloads += [
                each.data[44:] for _, _, each in make_reader(file, validate_crcs=True).iter_messages()
            ]
    assert payloads == [each.payload.tobytes() for each in records]
    assert [event.seq for event, _ in read_steps(run)] == list(range(len(gate.steps)))


def test_the_embedded_definition_is_the_packages_message():
    assert (ROOT / "msg/JournalRecord.msg").read_text().partition("\n")[2] == DEFINITION


def test_each_part_opens_with_policy_versions_and_platform_and_replays_alone(tmp_path):
    gate = race(1, ticks=60, journal={"part_mb": 0.05})
    for part in parts_of(record(gate, tmp_path, s1="model-7")):
        opening = next(read_journal(part))
        assert (opening.policy, opening.versions) == (gate.policy.to_json(), {"s1": "model-7"})
        assert opening.platform["python"].startswith("3.")
        assert replay(part).verified


def test_the_budget_holds_across_runs_and_spares_other_files_and_live_runs(tmp_path):
    settings = {"budget_mb": 0.4, "part_mb": 0.05}
    live = JournalledEngine(Engine(policy(journal=settings)), tmp_path)
    roam(live.step, 1)
    live_parts = parts_of(live.folder)
    oldest = record_roaming(tmp_path, 1, journal=settings)
    second = record_roaming(tmp_path, 1, journal=settings)
    foreign = [tmp_path / "mine.mcap", oldest / "notes.txt", oldest / "part_000099.mcap"]
    for file in foreign:
        file.write_text("not the gate's")
    newest = record_roaming(tmp_path, 30, journal=settings)
    assert 200_000 < size_of(tmp_path) <= 400_000
    assert all(file.exists() for file in foreign + live_parts)
    assert not second.exists()
    assert parts_of(oldest) == [foreign[2]]
    result = replay(newest)
    assert result.verified
    assert "is read from part" in result.notes[0]
    with AnyReader([newest]) as bag:
        assert bag.message_count == result.events + 2 * result.parts
    live.close()


class Split:
    """The two halves as the node joins them."""

    def __init__(self, root, **front):
        self.engine, self.stalled, self.changes = Engine(policy()), False, []
        self.front, self.writer = JournalFront(self.engine, **front), JournalWriter(root)
        self.limit_bytes = resource.RLIM_INFINITY

    def step(self, event):
        effects = self.engine.step(event)
        self.front.record(event, effects)
        if self.front.due and not self.stalled:
            with files_up_to(self.limit_bytes):
                self.front.writer_reported(self.writer.write(self.front.take()))
        if change := self.front.change():
            self.changes.append(change.error)
        return effects

    def close(self):
        self.writer.write(self.front.close())
        self.writer.close()


@contextmanager
def files_up_to(limit_bytes):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(("fault", "cause"), [("full", "File too large"), ("behind", "the writer is behind")])
def test_a_full_disk_or_a_slow_writer_leaves_a_marked_gap_and_recovers(tmp_path, fault, cause):
    gate = Split(tmp_path, buffer_bytes=50_000)

    def step(event):
        broken = 100 <= event.seq < 500
        gate.stalled = broken and fault == "behind"
        gate.limit_bytes = 10 if broken and fault == "full" else resource.RLIM_INFINITY
        return gate.step(event)

    roam(step, 14)
    gate.close()
    assert [cause in error for error in gate.changes] == [True, False]
    result = replay(tmp_path)
    assert (result.complete, result.verified, result.mismatches, result.parts) == (False, False, 0, 2)
    assert "a gap of" in result.problems[-1]
    assert cause in result.problems[-1]
    seqs = {event.seq for event, _ in read_steps(tmp_path)}
    assert seqs >= {*range(80), *range(700, 983)}
    assert 400 not in seqs


def test_events_lost_at_the_very_end_are_a_gap_too(tmp_path):
    gate = Split(tmp_path, buffer_bytes=20_000)
    gate.stalled = True
    roam(gate.step, 2)
    gate.close()
    assert "the writer is behind" in replay(tmp_path).problems[0]


def test_an_event_that_cannot_be_encoded_is_a_gap_and_no_crash(tmp_path):
    gate = Split(tmp_path)
    inputs = [ev.Started("r"), ev.Tick(), ev.CancelRequested("\ud800"), ev.Tick(), ev.Tick()]
    for seq, item in enumerate(inputs):
        gate.step(ev.Event(seq, seq, seq, item))
    gate.close()
    assert "event 2 cannot be stored" in replay(tmp_path).problems[0]
    assert [event.seq for event, _ in read_steps(tmp_path)] == [0, 1, 4]


def test_a_commit_is_due_at_once(tmp_path):
    live = Harness(policy())
    live.facts(battery=80.0)
    live.see("floor", "dry")
    live.propose(grasp("cup"))
    gate = Split(tmp_path)
    for event, _ in live.steps:
        if any(isinstance(effect, Commit) for effect in gate.step(event)):
            assert [each.seq for each, _ in read_steps(tmp_path)][-1] == event.seq
    assert live.of(Commit)
    gate.close()


def test_a_folder_that_cannot_be_made_is_bad_input(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="file/journal: Not a directory"):
        JournalledEngine(Engine(policy()), tmp_path / "file" / "journal")


_KILLED = """
import os, pathlib, sys
from support.journals import *
roam(JournalledEngine(Engine(policy()), pathlib.Path(sys.argv[1])).step, 5)
os.kill(os.getpid(), 9)
"""


def test_after_kill_9_all_but_the_last_second_opens_and_the_next_run_indexes_it(tmp_path):
    environment = {"PYTHONPATH": f"{ROOT}:{ROOT / 'test'}"}
    assert (
        subprocess.run([sys.executable, "-c", _KILLED, tmp_path], env=environment, check=False).returncode
        == -9
    )
    (run,) = runs_of(tmp_path)
    with parts_of(run)[0].open("ab") as file:
        file.write(b"\x06\xff\x10\x00\x00\x00\x00\x00\x00half a chunk")
    killed = replay(run)
    assert (killed.complete, killed.mismatches) == (False, 0)
    assert killed.seconds > 4.5
    assert any(isinstance(each, Drive) for _, effects in read_steps(run) for each in effects)

    record_roaming(tmp_path, 0.1)
    with AnyReader([run]) as bag:
        assert len(list(bag.messages())) == killed.events + 1
    indexed = replay(run)
    assert (indexed.complete, indexed.events) == (False, killed.events)
    assert [type(each) for each in read_journal(tmp_path)].count(Opening) == 2
    assert json.loads((run / "metadata.yaml").read_text())["rosbag2_bagfile_information"]["files"]
