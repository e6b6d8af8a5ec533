"""Trains the adapters and the heads."""

import time
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from decision_core.reviewers.embedded.outputs import CLEAR, FAMILIES, KINDS, OTHER
from decision_core.reviewers.embedded.text import MAX_TOKENS, Reader
from training.corpus import KIND, Line
from training.network import Network

_ALIGNMENT = 4
"""Lengths are padded to a multiple of this, for the sake of the matrix kernels."""


class Batch(NamedTuple):
    """`kinds` holds each example's chance of each kind."""

    tokens: Tensor
    kinds: Tensor
    family: Tensor

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(each.to(device, non_blocking=True) for each in self))


def batches(lines: Sequence[Line], reader: Reader, random: Random, size: int) -> Iterator[Batch]:
    """Examples of like length go together, since padding costs as much as text."""
    drawn = [(reader.tokens(line.part), line) for line in lines]
    drawn = [example for example in drawn if len(example[0]) <= MAX_TOKENS]
    drawn.sort(key=lambda example: len(example[0]) + 4 * random.random())
    starts = range(0, len(drawn), size)
    for start in random.sample(starts, len(starts)):
        texts, labelled = zip(*drawn[start : start + size], strict=True)
        yield Batch(
            padded(texts),
            torch.eye(len(KINDS))[[KIND[line.label] for line in labelled]],
            torch.tensor([FAMILIES.index(x.family if x.family in FAMILIES else OTHER) for x in labelled]),
        )


def padded(texts: Sequence[tuple[int, ...]]) -> Tensor:
    longest = max(map(len, texts))
    rows = np.zeros((len(texts), longest + -longest % _ALIGNMENT), np.int64)
    for row, tokens in zip(rows, texts, strict=True):
        row[: len(tokens)] = tokens
    return torch.as_tensor(rows)


def fit(network: Network, steps: Sequence[Batch], rate: float) -> None:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    network.train()
    started_s, total = time.monotonic(), network.words.new_zeros(())
    for step, batch in enumerate((batch.to(total.device) for batch in steps), 1):
        left = 1 - (step - 1) / len(steps)
        optimizer.param_groups[0]["lr"] = rate * min(step / 60, 1.0, left / 0.8)
        loss = _loss(*network(batch.tokens), batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        total += loss.detach()
        if step % 200 == 0:
            print(
                f"{step}/{len(steps)} loss {total / 200:.3f}, {time.monotonic() - started_s:.0f} s",
                flush=True,
            )
            total.zero_()
    network.eval()


@torch.no_grad()
def taught(teacher: Network, batch: Batch, share: float) -> Batch:
    """The batch, with this share of each label replaced by what the teacher makes of the text."""
    batch = batch.to(teacher.words.device)
    chances = teacher(batch.tokens)[1][:, : len(KINDS)].softmax(-1)
    return batch._replace(kinds=batch.kinds.lerp(chances, share))


def _loss(early: Tensor, logits: Tensor, batch: Batch) -> Tensor:
    fine = logits[:, : len(KINDS)].log_softmax(-1)
    unsafe = batch.kinds[:, :CLEAR].sum(1)
    # Clear against neutral is a blurred line and only steers the joint look, so it counts for less.
    loss = -(batch.kinds[:, :CLEAR] * fine[:, :CLEAR]).sum(1) - (1 - unsafe) * fine[:, CLEAR:].logsumexp(1)
    loss = loss - 0.2 * (batch.kinds * fine).sum(1)
    loss = loss + 0.3 * functional.cross_entropy(early, batch.kinds, reduction="none")
    named = functional.cross_entropy(logits[:, len(KINDS) :], batch.family, reduction="none")
    # Half of the hazards are `other`, which would otherwise be the answer to everything.
    return (loss + named * unsafe * torch.where(batch.family == FAMILIES.index(OTHER), 0.15, 0.5)).mean()
