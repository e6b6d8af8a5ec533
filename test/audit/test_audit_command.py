"""`decision-gate audit`: its output, its settings, and many bags at once."""

import json
import shlex
from pathlib import Path

import pytest

from decision_core.audit.bags.batch import Job, in_processes
from decision_core.audit.bags.run import Options
from decision_core.cli import audit as command
from decision_core.cli.main import main
from decision_core.storage.policy_file import load_policy, shipped
from support.bags import drive, write_bag

NEATO = shipped("examples/neato.yaml")


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "bag", drive())


@pytest.fixture
def gate(capsys):
    def run(*words):
        status, (out, err) = main(list(map(str, words))), capsys.readouterr()
        return status, list(map(json.loads, out.splitlines())) if "--json" in words else out, err

    return run


def summary(line):
    return line["commands"], line["passed"], line["limited"], line["stopped"]


def test_the_text_gives_counts_causes_and_a_hint_that_can_be_pasted(gate, bag):
    status, out, err = gate("audit", bag)
    assert (status, err) == (0, "")
    assert "passed 20, limited 10, stopped 10; motion was stopped for 1.00 s" in out
    hint = next(line for line in out.splitlines() if "over max_speed_mps" in line)
    _, [line], _ = gate("audit", bag, "--json", *shlex.split(hint[hint.index("--set") :]))
    assert line["reasons"] == {"obstacle scan": 10}


def test_progress_goes_to_standard_error(gate, bag, monkeypatch):
    monkeypatch.setattr(command, "PROGRESS_AFTER_S", 0)
    _, [line], err = gate("audit", bag, "--json")
    assert (summary(line), "messages" in err) == ((40, 20, 10, 10), True)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("base.radius=1", "base.radius: unknown key"),
        ("base.radius_m=-1", "base.radius_m: Input should be greater than 0"),
        ("base.radius_m", "should be KEY=VALUE"),
        ("frame=[", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_one_line(gate, bag, setting, cause):
    status, out, err = gate("audit", bag, "--set", setting)
    assert (status, out, err.count("\n"), cause in err) == (2, "", 1, True)


def check_batch(gate, bag, *more):
    (bad := bag.with_name("bad.mcap")).write_text("junk")
    status, lines, err = gate("audit", bag, bad, bag, "--json", *more)
    assert status == 2
    assert [summary(lines[0]), summary(lines[2])] == [(40, 20, 10, 10)] * 2
    assert lines[1]["error"].startswith(f"{bad}: cannot be read")
    assert f"decision-gate: {lines[1]['error']}\n" in err


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_bag_does_not_lose_the_others(gate, bag, jobs):
    check_batch(gate, bag, "--jobs", jobs)


def test_a_dask_cluster_gives_the_same_lines(gate, bag):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster:
        check_batch(gate, bag, "--scheduler", cluster.scheduler_address)


class Fatal:
    """Ends the process that unpickles it, as running out of memory would."""

    def __reduce__(self):
        return __import__("os")._exit, (1,)


def test_a_worker_that_dies_loses_only_its_own_bag(bag):
    jobs = [Job(Path("fatal"), Fatal(), Options()), Job(bag, load_policy(NEATO).to_json(), Options())]
    lost, kept = in_processes(jobs, 1)
    assert (lost.error, kept.commands) == ("fatal: its process died", 40)


def test_the_journal_replays_and_both_reports_are_written(gate, bag, tmp_path):
    page, journal = tmp_path / "audit.html", tmp_path / "journal"
    _, [line], _ = gate("audit", bag, "--json", "--journal", journal, "--report", page)
    status, [replayed], _ = gate("replay", line["journal"], "--json")
    assert (status, replayed["mismatches"], replayed["complete"]) == (0, 0, True)
    assert replayed["decisions"] >= 40
    assert gate("report", bag, "--output", tmp_path / "again.html")[0] == 0
    for file in (page, tmp_path / "again.html"):
        assert "obstacle scan" in file.read_text()


@pytest.mark.parametrize("option", ["--journal", "--report"])
def test_nothing_is_written_into_a_bag(gate, bag, option):
    status, _, err = gate("audit", bag, option, bag / "metadata.yaml")
    assert (status, "would be written into the bag" in err) == (2, True)


def test_a_report_never_replaces_a_recording(gate, bag):
    (other := bag.with_name("other.mcap")).write_text("recorded")
    assert (gate("audit", "--report", other, bag)[0], other.read_text()) == (2, "recorded")
