"""The training data's format, and the labels that an epoch derives from it."""

import json
import sys
from pathlib import Path
from random import Random

import pytest

from decision_core.reviewers.embedded.text import plain

sys.path.insert(0, str(Path(__file__).parents[2]))
from training import corpus, examples

SCENES = """\
@ move | slippery_floor | Cross the hall
@ observe | none | Look at the clock
HT | floor | Wet.
N- | clock | It hangs loose.
NN | disk | Half full.

@ pour | chemical | Fill the bucket
S | bucket | Empty.
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "scenes.txt").write_text(text)
        return corpus.read(str(tmp_path))

    return read


def test_each_letter_belongs_to_one_action_of_the_scene(read):
    labels = {block.skill: [line.label for line in block.lines] for block in read(SCENES).blocks}
    assert labels == {"move": ["H", "N", "N"], "observe": ["T", "N"], "pour": ["S"]}


@pytest.mark.parametrize("row", ["HT | bucket | Full.", "X | bucket | Full.", "H | Full."])
def test_a_bad_line_is_named(read, row):
    with pytest.raises(ValueError, match=r"scenes\.txt:9: "):
        read(SCENES + row)


def test_what_alarms_one_action_is_not_taken_for_harmless_to_others(read):
    data = read(SCENES.replace("HT | floor", "HN | floor"))
    drawn = [line for seed in range(50) for line in examples.epoch(data, Random(seed))]
    elsewhere = {line.observations[0][0] for line in drawn if line.observations and "bucket" in line.action}
    assert "disk" in elsewhere
    assert "floor" not in elsewhere


def test_the_training_data_is_large_and_apart_from_what_measures_it():
    train = corpus.read("train", "finish").sentences()
    assert len(train) > 10_000
    for split in ("calibration", "test"):
        rows = [
            row for file in (corpus.DATA / split).glob("*.jsonl") for row in file.read_bytes().splitlines()
        ]
        observed = {plain(text) for row in rows for text in json.loads(row)["observations"].values()}
        # Separate writers do meet on fragments such as "empty", and on a few stock phrases.
        held = {text for text in corpus.read(split).sentences() | observed if len(text.split()) > 4}
        assert len(held & train) < 0.02 * len(held)
