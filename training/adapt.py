"""Trains the large model on the labels, the small one on the large one's answers, and finishes both."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file, save

from decision_core.reviewers.embedded.cascade import trained_file
from decision_core.reviewers.embedded.pretrained import LARGE, SMALL, TOKENIZER, Pretrained
from decision_core.reviewers.embedded.text import Reader
from training import examples
from training.corpus import Corpus, Line
from training.fit import Batch, batches, fit, taught
from training.network import Network

SHAPES = {
    LARGE.name: {"rank": 16, "frozen_layers": 4, "dropout": 0.1},
    SMALL.name: {"rank": 32, "frozen_layers": 0, "dropout": 0.0},
}
TEACHERS_SHARE = 0.7
"""Of the target, where the text has a label of its own."""


class Trainer:
    """Each stage reads what it needs from `folder`, and writes its adapters there."""

    def __init__(self, folder: Path, corpus: Corpus, seed: int) -> None:
        torch.manual_seed(seed)
        self._folder, self._corpus, self._random = folder, corpus, Random(seed)
        self._reader = Reader(SMALL.fetch(TOKENIZER))

    def large(self, epochs: int) -> None:
        steps = [batch for _ in range(epochs) for batch in self._batches(self._epoch(), 256)]
        self._fit(LARGE, _untrained(LARGE), steps, rate=1e-3)

    def small(self, epochs: int) -> None:
        teacher, steps = self._trained(LARGE), []
        for _ in range(epochs):
            strangers = examples.strangers(self._corpus, self._random)
            epoch = [taught(teacher, batch, TEACHERS_SHARE) for batch in self._batches(self._epoch(), 512)]
            epoch += (taught(teacher, batch, 1.0) for batch in self._batches(strangers, 512))
            steps += self._shuffled(epoch)
        self._fit(SMALL, _untrained(SMALL), steps, rate=2e-3)

    def finish(self, base: Pretrained, finish: Corpus, epochs: int, rate: float) -> None:
        """Short enough for a CPU. On earlier examples, the model is held to the answers that it gives now."""
        network, steps = self._trained(base), []
        for _ in range(epochs):
            new, earlier = examples.finishing_epoch(finish, self._corpus, self._random)
            kept = [taught(network, batch, 1.0) for batch in self._batches(earlier, 32)]
            steps += self._shuffled(self._batches(new, 32) + kept)
        self._fit(base, network, steps, rate)

    def _epoch(self) -> list[Line]:
        return examples.epoch(self._corpus, self._random)

    def _batches(self, lines: Sequence[Line], size: int) -> list[Batch]:
        return list(batches(lines, self._reader, self._random, size))

    def _shuffled(self, steps: list[Batch]) -> list[Batch]:
        return self._random.sample(steps, len(steps))

    def _trained(self, base: Pretrained) -> Network:
        network = _untrained(base)
        network.load_state_dict(load_file(trained_file(self._folder, base)), strict=False)
        return network.eval()

    def _fit(self, base: Pretrained, network: Network, steps: Sequence[Batch], rate: float) -> None:
        fit(network, steps, rate)
        trained_file(self._folder, base).write_bytes(save(network.trained()))


def _untrained(base: Pretrained) -> Network:
    return Network(base, **SHAPES[base.name]).to("cuda" if torch.cuda.is_available() else "cpu")
