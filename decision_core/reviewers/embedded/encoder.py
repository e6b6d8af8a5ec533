"""Runs the built model on one text."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from decision_core.reviewers.embedded import build
from decision_core.reviewers.embedded.pretrained import HEAD_WIDTH, Pretrained
from decision_core.reviewers.embedded.text import MAX_TOKENS

Array = NDArray[Any]


class Encoder:
    """Safe to call from several threads. Each half gives its last layer and its head's logits."""

    def __init__(self, base: Pretrained, trained: Path, weights_folder: str | None = None) -> None:
        self.folder = folder = build.built(base, trained, weights_folder)
        # Mapped, since a site only ever uses a few thousand of the table's rows.
        self._words = np.memmap(folder / build.WORDS, np.float16, "r").reshape(-1, base.width)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every length of text.
        self._lower, self._upper = (
            onnxruntime.InferenceSession(folder / name, options, providers=["CPUExecutionProvider"])
            for name in (build.LOWER, build.UPPER)
        )

    def words(self, tokens: tuple[int, ...]) -> Array:
        return np.asarray(self._words[list(tokens)], np.float32)

    def lower(self, tokens: tuple[int, ...]) -> tuple[Array, Array]:
        return _run(self._lower, self.words(tokens))

    def upper(self, hidden: Array) -> tuple[Array, Array]:
        return _run(self._upper, hidden)


def _run(session: Any, rows: Array) -> tuple[Array, Array]:
    length, width = rows.shape
    steps = np.arange(length, dtype=np.int64)
    inputs = {
        "input": rows,
        "distance": np.tile(steps[:, None] - steps + length - 1, (width // HEAD_WIDTH, 1, 1)),
        "reach_from": np.array([MAX_TOKENS - length], np.int64),
        "reach_to": np.array([MAX_TOKENS + length - 1], np.int64),
    }
    hidden, logits = session.run(None, inputs)
    return hidden, logits[0]
