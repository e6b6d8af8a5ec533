"""The runtime with its real workers, and no ROS."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from decision_core import events
from decision_core.decisions import Decision
from decision_core.effects import Dispatch, Drive
from decision_core.policy.root import Policy
from decision_core.review import Candidate
from decision_core.runtime import worker as worker_module
from decision_core.runtime.log import Log
from decision_core.runtime.runtime import Runtime, Settings
from decision_core.storage.journal.reader import read_steps
from decision_core.storage.ledger import FILE_NAME, Ledger
from support.waiting import has_ended, wait_for

POLICY = {
    "base": {
        "max_speed_mps": 1,
        "max_turn_radps": 1,
        "odometry": None,
        "sources": {},
        "layers": {"nav": {"topic": "nav", "priority": 1, "timeout_s": 600}},
    },
    "proposers": {"agent": {"level": "L1"}},
    "review": {"s1": None, "permit_s": 600},
    "skills": {
        "wave": {
            "description": "Wave",
            "observations": [],
            "target": {"topic": "t", "type": "std_msgs/msg/Empty"},
        }
    },
}


class Outside:
    def __init__(self, folder):
        self.effects, self.complaints, self.fails_on = [], [], ()
        self.runtime = Runtime(Policy.model_validate(POLICY), Settings(folder, folder / "journal"), self)
        self.runtime.start()
        self.runtime.take(events.Activated())

    ros_s = staticmethod(time.monotonic)

    def command(self, effect):
        if isinstance(effect, self.fails_on):
            raise RuntimeError("the wire broke")
        self.effects.append(effect)

    announce = command

    def complain(self, error):
        self.complaints.append(str(error))

    def wake(self):
        pass

    def of(self, kind):
        return [effect for effect in self.effects if isinstance(effect, kind)]

    def until(self, condition):
        return wait_for(condition, each=self.runtime.tick)

    def propose(self):
        self.runtime.take(events.Proposed("r", "agent", (Candidate("wave"),)))

    def holds(self):
        return [(str(reason.code), reason.subject) for reason in self.runtime.engine.status().holds]


@pytest.fixture
def outside(tmp_path):
    outside = Outside(tmp_path)
    yield outside
    outside.runtime.close()


def test_a_command_is_in_the_ledger_before_it_is_dispatched(outside, tmp_path):
    outside.propose()
    assert not outside.of(Dispatch)
    (dispatch,) = outside.until(lambda: outside.of(Dispatch))
    with closing(Ledger(tmp_path, read_only=True)) as ledger:
        assert [row.key for row in ledger.rows()] == [dispatch.command]
    assert "." not in outside.runtime.run


def test_a_failing_ledger_holds_actions_until_it_works_again_and_loses_no_row(outside, tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as other:
        other.execute("BEGIN IMMEDIATE")
        outside.propose()
        (held,) = outside.until(lambda: [each for each in outside.of(Decision) if each.final])
        assert (held.verdict, outside.holds()) == ("hold", [("storage_failed", "ledger")])
    outside.until(lambda: not outside.holds())
    with closing(Ledger(tmp_path, read_only=True)) as ledger:
        assert [row.open for row in ledger.rows(only_open=False)] == [False]
    assert not outside.of(Dispatch)


def test_a_fault_in_carrying_out_an_effect_latches_the_stop(outside):
    outside.runtime.take(events.Command("nav", (0.5, 0.0, 0.0)))
    outside.fails_on = Dispatch
    outside.propose()
    assert outside.until(lambda: outside.complaints) == ["the wire broke"]
    assert ("stop_latched", "fault") in outside.holds()
    assert outside.of(Drive)[-1].velocity == events.ZERO


def test_a_frozen_journal_never_blocks_driving_and_the_gap_is_reported(outside):
    frozen = outside.runtime.workers["journal"].pid
    os.kill(frozen, signal.SIGSTOP)

    def flood():
        for _ in range(20):
            outside.runtime.take(events.CancelRequested("x" * 100_000))
        outside.runtime.tick()

    try:
        wait_for(lambda: ("storage_failed", "journal") in outside.holds(), each=flood)
        outside.runtime.take(events.Command("nav", (0.5, 0.0, 0.0)))
        assert outside.of(Drive)[-1].velocity == (0.5, 0.0, 0.0)
    finally:
        os.kill(frozen, signal.SIGCONT)
    outside.until(lambda: not outside.holds())


def test_an_exit_while_latched_starts_latched_and_a_clean_one_does_not(tmp_path):
    first = Outside(tmp_path).runtime
    first.take(events.StopRequested("operator"))
    first.close()
    second = Outside(tmp_path).runtime
    assert "latched by operator" in second.engine.status().holds[0].detail
    assert second.call(events.ResetRequested()).ok
    second.close()
    starts = [event.input for event, _ in read_steps(tmp_path / "journal") if event.seq == 0]
    assert [start.run for start in starts] == [first.run, second.run]
    with closing(Ledger(tmp_path)) as ledger:
        assert ledger.begin_run() == ""


def test_a_worker_that_keeps_dying_is_restarted_ever_more_slowly(monkeypatch):
    now_s, deaths = [0.0], []
    monkeypatch.setattr(
        worker_module, "time", type("Clock", (), {"monotonic": staticmethod(lambda: now_s[0])})
    )
    worker = worker_module.Worker(
        worker_module.Host(lambda: None), "os:abort_not", None, print, deaths.append
    )
    for count, pause_s in enumerate((0.25, 0.5, 1.0), start=1):
        wait_for(lambda count=count: len(deaths) == count, each=worker.poll)
        assert not worker.send("job")
        now_s[0] += pause_s - 0.01
        worker.poll()
        assert worker.pid is None
        now_s[0] += 0.02
        worker.poll()
        assert worker.pid
    worker.abandon()


def test_a_hung_worker_ignores_signals_but_dies_with_a_killed_parent(tmp_path):
    (tmp_path / "hung.py").write_text("import time\ndef hang(_, deliver):\n deliver('up')\n time.sleep(600)")
    parent = (
        "import time; from decision_core.runtime.worker import Host, Worker\n"
        "worker = Worker(Host(int), 'hung:hang', None, lambda _: print(worker.pid, flush=True), print)\n"
        "while True: worker.poll(); time.sleep(0.02)"
    )
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = {**os.environ, "PYTHONPATH": path}
    with subprocess.Popen([sys.executable, "-c", parent], stdout=subprocess.PIPE, env=environment) as process:
        try:
            child = psutil.Process(int(process.stdout.readline()))
            child.send_signal(signal.SIGINT)
            child.terminate()
            with pytest.raises(psutil.TimeoutExpired):
                child.wait(0.2)
        finally:
            process.kill()
    wait_for(lambda: has_ended(child))


def test_the_log_is_bounded_and_keeps_room_for_errors():
    lines, now_s = [], [0.0]
    log = Log(lambda _, text: lines.append(text), lambda: now_s[0])
    for number in range(1000):
        log.say("warning", f"again {number}", "same")
        log.say("info", f"new {number}")
    log.say("error", "broken\n\x1b[2J")
    assert (len(lines), lines[-1]) == (41, r"broken\n\x1b[2J")
    now_s[0] = 11
    log.say("warning", "again", "same")
    assert lines[41:] == ["1960 repeated or excess lines were left out", "again"]


def test_a_worker_that_answers_as_fast_as_it_is_asked_cannot_keep_the_loop_from_a_stop(tmp_path):
    wakes, answers = [], []

    def ask():
        before = len(wakes)
        worker.send([])
        wait_for(lambda: len(wakes) > before, "the answer")

    def ask_again(answer):
        answers.append(answer)
        if len(answers) < 5:
            ask()

    host = worker_module.Host(lambda: wakes.append(None))
    worker = worker_module.Worker(
        host, "decision_core.runtime.commits:LedgerService", tmp_path, ask_again, print
    )
    with closing(worker):
        ask()
        for count in (1, 2):
            worker.poll()
            assert len(answers) == count
