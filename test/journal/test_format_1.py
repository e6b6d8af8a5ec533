"""A journal and a ledger as the first release wrote them. They are never written again."""

import json
import shutil
from contextlib import closing
from pathlib import Path

from decision_core import events as ev
from decision_core.audit.replay import replay
from decision_core.decisions import Decision
from decision_core.effects import Dispatch, Drive
from decision_core.engine import Engine
from decision_core.policy.root import Policy
from decision_core.storage.journal.reader import read_journal, read_steps
from decision_core.storage.ledger import UNCLEAN_EXIT, Ledger

KEPT = Path(__file__).parent / "format_1"


def test_the_journal_opens_whole_with_the_right_values():
    steps = list(read_steps(KEPT))
    effects = [effect for _, each in steps for effect in each]
    assert [event.seq for event, _ in steps] == list(range(len(steps)))
    assert steps[-1][0].input == ev.Deactivated()
    assert ev.Observed("scene", "floor", "odd: 地板") in [event.input for event, _ in steps]
    commanded = [each for event, each in steps if isinstance(event.input, ev.Command)]
    assert [
        (drive.velocity[0], [str(reason.code) for reason in drive.reasons])
        for each in commanded
        for drive in each
        if isinstance(drive, Drive)
    ] == [(0.4, []), (0.0, ["invalid_command"]), (0.0, ["obstacle"]), (0.2, ["rule"])]
    ended = [(d.request, d.verdict, d.outcome) for d in effects if isinstance(d, Decision) and d.final]
    assert ended[:2] == [("wet", "deny", None), ("odd", "allow", "sent")]
    assert [each.message for each in effects if isinstance(each, Dispatch)] == [
        {"data": "plate"},
        {"data": "fork"},
    ]
    assert next(read_journal(KEPT)).versions == {"s1": "scripted"}


def test_the_journal_replays():
    result = replay(KEPT)
    assert (result.problems, result.differences, result.verified) == ([], [], True)
    assert result.parts > 1


def test_the_ledger_opens_whole_and_its_open_command_is_recovered(tmp_path):
    shutil.copy(KEPT / "ledger.sqlite3", tmp_path)
    with closing(Ledger(tmp_path)) as ledger:
        assert ledger.begin_run() == UNCLEAN_EXIT
        rows, open_rows = ledger.rows(only_open=False), ledger.rows()
    commands = [json.loads(row.json) for row in rows if row.kind == "command"]
    assert [(each["question"]["params"]["item"], each["state"]) for each in commands] == [
        ("plate", "sent"),
        ("fork", "permitted"),
    ]
    engine = Engine(Policy.from_json(next(read_journal(KEPT)).policy))
    engine.step(ev.Event(0, 0.0, 0.0, ev.Started("next", UNCLEAN_EXIT, rows=open_rows)))
    assert [each.decision for each in engine.status().activities] == [commands[1]["decision"]]
