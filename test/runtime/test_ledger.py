"""The ledger's file, and the lock on its folder."""

import os
import sqlite3
from contextlib import closing

import pytest

from decision_core.events import Row
from decision_core.reasons import BadInput
from decision_core.storage import ledger as module
from decision_core.storage.ledger import FILE_NAME, UNCLEAN_EXIT, Ledger, lock_folder


def test_open_rows_come_back_and_a_row_replaces_its_key(tmp_path):
    (folder := tmp_path / "状态 100%?#").mkdir()
    with closing(Ledger(folder)) as ledger:
        ledger.commit(
            [Row("command", "a", "1", True), Row("command", "b", "2", True), Row("plan", "a", "3", True)]
        )
        ledger.commit([Row("command", "a", "4", False)])
    with closing(Ledger(folder, read_only=True)) as ledger:
        assert [row.json for row in ledger.rows()] == ["2", "3"]
        assert [row.json for row in ledger.rows(only_open=False)] == ["2", "3", "4"]


def test_history_is_bounded_but_an_open_row_is_never_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "HISTORY_ROWS", 3)
    with closing(Ledger(tmp_path)) as ledger:
        ledger.commit([Row("command", "oldest", "", True)])
        ledger.commit([Row("command", str(number), "", False) for number in range(10)])
        assert [row.key for row in ledger.rows(only_open=False)] == ["oldest", "7", "8", "9"]


def test_only_a_run_that_ended_unlatched_lets_the_next_start_unlatched(tmp_path):
    with closing(Ledger(tmp_path)) as ledger:
        assert ledger.begin_run() == ""
        ledger.commit([])
        assert ledger.begin_run() == UNCLEAN_EXIT
        ledger.end_run("")
        assert ledger.begin_run() == ""


def test_a_newer_schema_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as newer:
        newer.execute("PRAGMA user_version = 2")
    before = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(BadInput, match="its schema is version 2"):
        Ledger(tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == before


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 100)
    with pytest.raises(BadInput, match=f"{FILE_NAME}: file is not a database"):
        Ledger(tmp_path)


def test_two_gates_never_share_a_folder(tmp_path):
    first = lock_folder(tmp_path, 0)
    with pytest.raises(BadInput, match="another gate"):
        lock_folder(tmp_path, 0)
    os.close(first)
    os.close(lock_folder(tmp_path, 0))
