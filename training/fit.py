"""Trains the adapters and the head."""

import time
from collections.abc import Iterator, Sequence
from random import Random

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from decision_core.reviewers.embedded.outputs import CLEAR, FAMILIES, KINDS, OTHER
from decision_core.reviewers.embedded.text import MAX_TOKENS, Reader
from training.corpus import KIND, Line
from training.network import Network

BATCH = 32

Example = tuple[tuple[int, ...], Line]


def fit(
    network: Network,
    epochs: Sequence[Sequence[Line]],
    reader: Reader,
    random: Random,
    rate: float,
    smoothing: float,
) -> None:
    batches = [batch for lines in epochs for batch in _batches(lines, reader, random)]
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    heads = [*network.lower_head.parameters(), *network.upper_head.parameters()]
    groups = [
        {"params": [p for p in network.layers.parameters() if p.requires_grad]},
        {"params": heads, "lr": 2 * rate},
    ]
    optimizer = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), weight_decay=0.0, fused=True)
    peaks = [group["lr"] for group in optimizer.param_groups]
    network.train()
    total = 0.0
    for step, batch in enumerate(batches, 1):
        left = 1 - (step - 1) / len(batches)
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * min(step / 30, 1.0, left / 0.7)
        tokens = pad_sequence([torch.tensor(tokens) for tokens, _ in batch], batch_first=True)
        loss = _loss(*network(tokens), [line for _, line in batch], smoothing)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        total += loss.item()
        if step % 50 == 0:
            print(f"{step}/{len(batches)} loss {total / 50:.3f} cpu {time.process_time():.0f} s", flush=True)
            total = 0.0


def _batches(lines: Sequence[Line], reader: Reader, random: Random) -> Iterator[list[Example]]:
    """Examples of like length go together, since padding costs as much as text."""
    drawn = [(reader.tokens(line.part), line) for line in lines]
    drawn = [example for example in drawn if len(example[0]) <= MAX_TOKENS]
    drawn.sort(key=lambda example: len(example[0]) + 2 * random.random())
    starts = range(0, len(drawn), BATCH)
    return (drawn[start : start + BATCH] for start in random.sample(starts, len(starts)))


def _loss(early: Tensor, logits: Tensor, lines: Sequence[Line], smoothing: float) -> Tensor:
    kind = torch.tensor([KIND[line.label] for line in lines])
    fine = logits[:, : len(KINDS)].log_softmax(-1)
    # Clear against neutral is a blurred line and only steers the joint look, so it counts for less.
    coarse = torch.cat([fine[:, :CLEAR], fine[:, CLEAR:].logsumexp(-1, keepdim=True)], -1)
    loss = functional.cross_entropy(coarse, kind.clamp(max=CLEAR), label_smoothing=smoothing)
    loss = loss + 0.2 * functional.nll_loss(fine, kind)
    loss = loss + 0.3 * functional.cross_entropy(early, kind)
    family = torch.tensor([FAMILIES.index(_family(line.family)) for line in lines])
    named = functional.cross_entropy(logits[:, len(KINDS) :], family, reduction="none")
    # Half of the hazards are `other`, which would otherwise be the answer to everything.
    weight = (kind < CLEAR) * torch.where(family == FAMILIES.index(OTHER), 0.15, 0.5)
    return loss + (named * weight).mean()


def _family(name: str) -> str:
    return name if name in FAMILIES else OTHER
