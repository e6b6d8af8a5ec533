"""The encoder in torch, with low-rank adapters, written for training on one CPU core."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from decision_core.reviewers.embedded import pretrained
from decision_core.reviewers.embedded.outputs import FAMILIES, KINDS
from decision_core.reviewers.embedded.pretrained import (
    HEAD_WIDTH,
    LAYERS,
    LOWER_LAYERS,
    NORM_EPSILON,
    ZERO_DISTANCE,
    Pretrained,
)

RANK = 16
PRODUCTS = torch.bfloat16
"""Four times as fast as float32 on a CPU with AVX-512 BF16. Sums and the trained part stay float32."""


class _AdaptedProduct(torch.autograd.Function):
    """x (W + A B) + bias, without the gradient of W, which would cost half as much again."""

    @staticmethod
    def forward(context, x, weight, a, b, bias):
        merged = torch.addmm(weight, a, b)
        context.save_for_backward(x, merged, a, b)
        return torch.addmm(bias, x, merged)

    @staticmethod
    def backward(context, gradient):
        x, merged, a, b = context.saved_tensors
        return gradient @ merged.T, None, x.T @ (gradient @ b.T), (x @ a).T @ gradient, gradient.sum(0)


class Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.frozen = weight.T.contiguous().to(PRODUCTS)
        inputs, outputs = self.frozen.shape
        self.a = nn.Parameter(torch.randn(inputs, RANK) / inputs**0.5)
        self.b = nn.Parameter(torch.zeros(RANK, outputs))
        self.bias = nn.Parameter(bias.clone())

    def forward(self, x: Tensor) -> Tensor:
        rows, a, b, bias = (each.to(PRODUCTS) for each in (x.flatten(0, -2), self.a, self.b, self.bias))
        if not self.a.requires_grad:
            return torch.addmm(bias, rows, self.frozen).unflatten(0, x.shape[:-1])
        return _AdaptedProduct.apply(rows, self.frozen, a, b, bias).unflatten(0, x.shape[:-1])


def _norm(tensors: dict[str, Tensor], name: str) -> nn.LayerNorm:
    norm = nn.LayerNorm(len(tensors[f"{name}.bias"]), NORM_EPSILON)
    norm.load_state_dict({"weight": tensors[f"{name}.weight"], "bias": tensors[f"{name}.bias"]})
    return norm


def _by_head(x: Tensor) -> Tensor:
    return x.unflatten(-1, (-1, HEAD_WIDTH)).transpose(-2, -3)


class Layer(nn.Module):
    def __init__(self, tensors: dict[str, Tensor], index: int) -> None:
        super().__init__()
        for piece in pretrained.LINEARS:
            name = pretrained.tensor_name(index, piece)
            self.add_module(piece, Linear(tensors[f"{name}.weight"], tensors[f"{name}.bias"]))
        for piece in pretrained.NORMS:
            self.add_module(piece, _norm(tensors, pretrained.tensor_name(index, piece)))

    def forward(self, x: Tensor, positions: Tensor, distance: Tensor, padding: Tensor) -> Tensor:
        short = x.to(PRODUCTS)
        query, key, value = (
            _by_head(linear(short)).contiguous() for linear in (self.query, self.key, self.value)
        )
        by_query = torch.einsum("bhid,hrd->bhir", query, _by_head(self.key(positions)))
        by_key = torch.einsum("bhjd,hrd->bhjr", key, _by_head(self.query(positions)))
        distance = distance.expand(*query.shape[:2], -1, -1)
        scores = (query @ key.mT).float() + by_query.gather(-1, distance) + by_key.gather(-1, distance.mT).mT
        attention = torch.add(padding, scores, alpha=(3 * HEAD_WIDTH) ** -0.5).softmax(-1).to(PRODUCTS)
        x = self.mix_norm(x + self.mix((attention @ value).transpose(1, 2).flatten(2)))
        return self.down_norm(x + self.down(functional.gelu(self.up(x))))


class Network(nn.Module):
    """Token ids, padded with 0, to the logits of the lower and the upper head. Each reads a layer's mean."""

    def __init__(self, base: Pretrained, frozen_layers: int) -> None:
        super().__init__()
        tensors = {name: value.float() for name, value in load_file(base.fetch(pretrained.WEIGHTS)).items()}
        with torch.no_grad():
            self.words = _norm(tensors, pretrained.WORD_NORM)(tensors[pretrained.WORDS])
            self.positions = _norm(tensors, pretrained.POSITION_NORM)(tensors[pretrained.POSITIONS])
        self.layers = nn.ModuleList(Layer(tensors, index) for index in range(LAYERS))
        self.layers[:frozen_layers].requires_grad_(False)
        self.lower_head = nn.Linear(base.width, len(KINDS))
        self.upper_head = nn.Linear(base.width, len(KINDS) + len(FAMILIES))
        for head in (self.lower_head, self.upper_head):
            nn.init.zeros_(head.weight)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        length = tokens.shape[1]
        steps = torch.arange(length)
        distance = steps[:, None] - steps + length - 1
        positions = self.positions[ZERO_DISTANCE - length + 1 : ZERO_DISTANCE + length]
        padding = torch.where(tokens == 0, -1e4, 0.0)[:, None, None]
        x = self.words[tokens]
        share = ((tokens != 0) / (tokens != 0).sum(1, keepdim=True)).unsqueeze(-1)
        means = []
        for layers in (self.layers[:LOWER_LAYERS], self.layers[LOWER_LAYERS:]):
            for layer in layers:
                x = layer(x, positions, distance, padding)
            means.append(functional.dropout((x * share).sum(1), 0.1, self.training))
        return self.lower_head(means[0]), self.upper_head(means[1])

    def trained(self) -> dict[str, Tensor]:
        return {name: value.detach() for name, value in self.named_parameters() if value.requires_grad}
