"""Runs the built model on one text."""

import os
import weakref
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
        self._width = base.width
        self._words = os.open(folder / build.WORDS, os.O_RDONLY)
        weakref.finalize(self, os.close, self._words)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # These would keep 50 MB for the longest text ever read.
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        self._lower, self._upper = (
            onnxruntime.InferenceSession(folder / name, options, providers=["CPUExecutionProvider"])
            for name in (build.LOWER, build.UPPER)
        )

    def words(self, tokens: tuple[int, ...]) -> Array:
        """Read row by row: a mapped table soon becomes resident, and the two take 360 MB."""
        size = self._width * np.dtype(np.float16).itemsize
        rows = b"".join(os.pread(self._words, size, token * size) for token in tokens)
        return np.frombuffer(rows, np.float16).reshape(-1, self._width).astype(np.float32)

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
