"""Builds the model's files on first use, and keeps them in the user's cache folder."""

import os
import shutil
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from decision_core.reviewers.embedded import pretrained
from decision_core.reviewers.embedded.pretrained import LOWER_LAYERS, TOKENIZER, WEIGHTS, Pretrained

LOWER, UPPER, WORDS = "lower.onnx", "upper.onnx", "words.float16"

_FORMAT = 2
"""Raise this when the same weights would be built into other files."""
_WORDS_AT_ONCE = 8192


def identity(base: Pretrained, trained: Path) -> str:
    return sha256(f"{_FORMAT} {base.revision}".encode() + trained.read_bytes()).hexdigest()[:12]


def built(base: Pretrained, trained: Path, weights_folder: str | None) -> Path:
    """The folder with the model's files. It appears whole or not at all, however many processes build it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "decision_gate"
    folder = cache / f"s1-{identity(base, trained)}"
    if weights_folder is not None:
        # A wrong folder must show today, not on the day that the cache is emptied.
        base.locate(WEIGHTS, weights_folder)
    if not folder.is_dir():
        files = {name: base.fetch(name, weights_folder) for name in base.sha256}
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache, prefix="building-") as scratch:
            draft = Path(scratch) / "model"
            draft.mkdir()
            if TOKENIZER in files:
                shutil.copyfile(files[TOKENIZER], draft / TOKENIZER)
            _write(draft, files[WEIGHTS], trained, base.layers)
            _publish(draft, folder)
    return folder


def _write(folder: Path, weights_file: Path, trained: Path, layers: int) -> None:
    # Imported late: onnx takes 30 MB, and only the build needs it.
    from decision_core.reviewers.embedded import graph

    def read(name: str, rows: slice = slice(None)) -> NDArray[Any]:
        # Opened anew each time, so that the mapped file is never resident as a whole.
        with safe_open(weights_file, "numpy") as file:
            return np.asarray(file.get_slice(name)[rows], np.float32)

    weights = graph.Weights(read, load_file(trained))
    (folder / LOWER).write_bytes(graph.serialised(weights, range(LOWER_LAYERS), "lower_head"))
    (folder / UPPER).write_bytes(graph.serialised(weights, range(LOWER_LAYERS, layers), "upper_head"))
    with (folder / WORDS).open("wb") as file:
        for start in range(0, pretrained.VOCABULARY, _WORDS_AT_ONCE):
            rows = read(pretrained.WORDS, slice(start, min(start + _WORDS_AT_ONCE, pretrained.VOCABULARY)))
            file.write(weights.normalised(rows, pretrained.WORD_NORM).astype(np.float16).tobytes())


def _publish(draft: Path, folder: Path) -> None:
    for path in draft.iterdir():  # Robots lose power, and a rename can reach the disk before the data.
        with path.open("rb") as file:
            os.fsync(file.fileno())
    try:
        draft.rename(folder)
    except OSError:
        if not folder.is_dir():  # Otherwise another process finished first.
            raise
