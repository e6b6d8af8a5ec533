"""The encoder in torch, with low-rank adapters, for training on a CPU or a GPU."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from decision_core.reviewers.embedded import pretrained
from decision_core.reviewers.embedded.outputs import FAMILIES, KINDS
from decision_core.reviewers.embedded.pretrained import (
    HEAD_WIDTH,
    LOWER_LAYERS,
    NORM_EPSILON,
    ZERO_DISTANCE,
    Pretrained,
)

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
    def __init__(self, weight: Tensor, bias: Tensor, rank: int) -> None:
        super().__init__()
        self.frozen = nn.Buffer(weight.T.contiguous().to(PRODUCTS))
        inputs, outputs = self.frozen.shape
        self.a = nn.Parameter(torch.randn(inputs, rank) / inputs**0.5)
        self.b = nn.Parameter(torch.zeros(rank, outputs))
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


def _by_distance(content: Tensor, positions: Tensor) -> Tensor:
    """Entry (i, j) is token i against position j - i + length - 1. Shifted rows spare a slow gather."""
    length = content.shape[2]
    scores = torch.einsum("bhid,hrd->bhir", content, positions).flatten(2)
    return scores[..., length - 1 : -1].unflatten(2, (length, -1))[..., :length]


class Layer(nn.Module):
    def __init__(self, tensors: dict[str, Tensor], index: int, rank: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        for piece in pretrained.LINEARS:
            name = pretrained.tensor_name(index, piece)
            self.add_module(piece, Linear(tensors[f"{name}.weight"], tensors[f"{name}.bias"], rank))
        for piece in pretrained.NORMS:
            self.add_module(piece, _norm(tensors, pretrained.tensor_name(index, piece)))

    def forward(self, x: Tensor, positions: Tensor, padding: Tensor) -> Tensor:
        short = x.to(PRODUCTS)
        query, key, value = (
            _by_head(linear(short)).contiguous() for linear in (self.query, self.key, self.value)
        )
        by_query = _by_distance(query, _by_head(self.key(positions[:-1].flip(0))))
        by_key = _by_distance(key, _by_head(self.query(positions[1:])))
        scores = (query @ key.mT).float() + by_query + by_key.mT
        attention = torch.add(padding, scores, alpha=(3 * HEAD_WIDTH) ** -0.5).softmax(-1).to(PRODUCTS)
        x = self.mix_norm(x + self.dropout(self.mix((attention @ value).transpose(1, 2).flatten(2))))
        return self.down_norm(x + self.dropout(self.down(functional.gelu(self.up(x)))))


class Network(nn.Module):
    """Token ids, padded with 0, to the logits of the lower and the upper head. Each reads a layer's mean."""

    def __init__(self, base: Pretrained, rank: int, frozen_layers: int, dropout: float) -> None:
        super().__init__()
        tensors = {name: value.float() for name, value in load_file(base.fetch(pretrained.WEIGHTS)).items()}
        with torch.no_grad():
            self.words = nn.Buffer(_norm(tensors, pretrained.WORD_NORM)(tensors[pretrained.WORDS]))
            positions = _norm(tensors, pretrained.POSITION_NORM)(tensors[pretrained.POSITIONS])
            self.positions = nn.Buffer(positions.to(PRODUCTS))
        self.layers = nn.ModuleList(Layer(tensors, index, rank, dropout) for index in range(base.layers))
        self.layers[:frozen_layers].requires_grad_(False)
        self.lower_head = nn.Linear(base.width, len(KINDS))
        self.upper_head = nn.Linear(base.width, len(KINDS) + len(FAMILIES))
        for head in (self.lower_head, self.upper_head):
            nn.init.zeros_(head.weight)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        length = tokens.shape[1]
        positions = self.positions[ZERO_DISTANCE - length : ZERO_DISTANCE + length + 1]
        padding = torch.where(tokens == 0, -1e4, 0.0)[:, None, None]
        x = self.words[tokens]
        share = ((tokens != 0) / (tokens != 0).sum(1, keepdim=True)).unsqueeze(-1)
        means = []
        for layers in (self.layers[:LOWER_LAYERS], self.layers[LOWER_LAYERS:]):
            for layer in layers:
                x = layer(x, positions, padding)
            means.append(functional.dropout((x * share).sum(1), 0.1, self.training))
        return self.lower_head(means[0]), self.upper_head(means[1])

    def trained(self) -> dict[str, Tensor]:
        return {
            name: value.detach().half().cpu()
            for name, value in self.named_parameters()
            if value.requires_grad
        }
