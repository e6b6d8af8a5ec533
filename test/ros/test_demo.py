"""`make demo`, with the real S1."""

import json
import subprocess
import sys

import pytest

from decision_core.cli.main import main
from decision_core.decisions import Decision
from decision_core.storage.journal.reader import read_steps

pytestmark = pytest.mark.ros


def test_the_demo_shows_each_outcome_and_its_journal_replays(tmp_path, capsys):
    command = [sys.executable, "-m", "decision_core.sim.demo", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    effects = [effect for _, each in read_steps(tmp_path / "journal") for effect in each]
    finals = [each for each in effects if isinstance(each, Decision) and each.final]
    _, wet, _, obstacle, stale, changed, approved = finals
    assert [each.outcome for each in finals] == ["succeeded", None, "sent", None, None, None, "succeeded"]
    assert (wet.verdict, wet.reasons[0].code) == ("deny", "hazard")
    assert (obstacle.reasons[0].code, stale.reasons[0].code) == ("obstacle", "stale")
    assert "scene_changed" in [reason.code for stage in changed.trail for reason in stage.reasons]
    for decision in (obstacle, stale, changed, approved):
        assert "permitted" in [stage.phase for stage in decision.trail]

    truth = json.loads((tmp_path / "truth.json").read_text())
    assert (truth["collided"], truth["looks"]) == (False, ["shelf"])
    assert 0.5 < truth["track"][-1][1] < 3
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
    assert main(["replay", str(tmp_path / "journal"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["mismatches"] == 0
