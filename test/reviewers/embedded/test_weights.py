"""Where the pretrained weights come from, and what is built from them."""

import sys
from pathlib import Path

import huggingface_hub
import pytest
from tokenizers import Tokenizer

from decision_core.policy.review import EmbeddedS1
from decision_core.reasons import BadInput
from decision_core.reviewers.embedded import EmbeddedJudge, build
from decision_core.reviewers.embedded.cascade import trained_file
from decision_core.reviewers.embedded.judge import SHIPPED
from decision_core.reviewers.embedded.pretrained import SMALL, TOKENIZER, WEIGHTS
from decision_core.reviewers.embedded.text import plain

sys.path.insert(0, str(Path(__file__).parents[3]))
from training import corpus


@pytest.fixture
def empty_cache(judge, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "decision_gate"


def go_offline(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)


def test_a_folder_gives_the_same_model_as_the_hub(judge, empty_cache, tmp_path, monkeypatch):
    folder = tmp_path / "my weights" / SMALL.name
    folder.mkdir(parents=True)
    for name in SMALL.sha256:
        (folder / name).symlink_to(SMALL.locate(name))
    go_offline(monkeypatch)
    built = build.built(SMALL, trained_file(SHIPPED, SMALL), str(folder.parent))
    assert list(empty_cache.iterdir()) == [built]
    assert (built / build.UPPER).read_bytes() == (judge.models.small.folder / build.UPPER).read_bytes()


def test_offline_it_says_how_to_get_the_weights(empty_cache, monkeypatch):
    go_offline(monkeypatch)
    with pytest.raises(
        BadInput, match=rf"hf download {SMALL.repository} .*{SMALL.revision}.*review\.s1\.weights"
    ):
        EmbeddedJudge(EmbeddedS1())


def test_other_weights_are_refused_and_nothing_is_cached(empty_cache, tmp_path):
    (tmp_path / SMALL.name).mkdir()
    (tmp_path / SMALL.name / WEIGHTS).write_bytes(b"half a download")
    with pytest.raises(BadInput, match="is damaged"):
        EmbeddedJudge(EmbeddedS1(weights=str(tmp_path)))
    assert not empty_cache.exists()


def test_a_wrong_folder_is_reported_although_the_model_is_cached(judge, tmp_path):
    with pytest.raises(BadInput, match=r"nowhere/small/model\.safetensors does not exist"):
        EmbeddedJudge(EmbeddedS1(weights=str(tmp_path / "nowhere")))


def test_words_are_split_as_the_pretrained_tokenizer_splits_them(judge):
    reference = Tokenizer.from_file(str(judge.models.small.folder / TOKENIZER)).compile()
    for text in [*sorted(corpus.read("calibration").sentences())[::5], plain("Café at 21°C, 5 µm ±2 [SEP]")]:
        assert judge.models.reader.pieces(text) == tuple(reference.encode(text).ids[1:-1])


def test_the_trained_part_stays_small():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15e6
