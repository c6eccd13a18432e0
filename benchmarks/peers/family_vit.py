"""`vit` in PyTorch, with the same tensors and augmentation. Its pictures are random."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from twin_torch import Block

if TYPE_CHECKING:
    from race_families import Run

ARGUMENTS = ("vit", "mnist/train", "--val", "mnist/val")
PICTURES, STEM_WIDTH = 8000, 24


def warp(pictures: Tensor) -> Tensor:
    """Turns, scales and shifts each of [batch, channels, size, size] a little."""
    angle, zoom, right, down = 2 * torch.rand(4, len(pictures)) - 1
    scale = torch.exp(0.12 * zoom)
    c, s = scale * torch.cos(0.2 * angle), scale * torch.sin(0.2 * angle)
    maps = torch.stack([c, -s, 0.14 * right, s, c, 0.14 * down], 1).view(-1, 2, 3)
    places = F.affine_grid(maps, list(pictures.shape), align_corners=False)
    return F.grid_sample(pictures, places, padding_mode="border", align_corners=False)


class Vit(nn.Module):
    """For grey pictures and an even patch."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        width, side = run.settings["embedding"], run.settings["patch"] // 2
        self.padding = -(run.vocabulary["size"] // 2) % side
        self.smoothing = run.settings["label-smoothing"]
        self.stem = nn.Conv2d(1, STEM_WIDTH, 6, stride=2, padding=2)
        self.patch = nn.Conv2d(STEM_WIDTH, width, side, stride=side)
        self.wpe = nn.Embedding(*run.weights["wpe.weight"].shape)
        self.token = nn.Embedding(1, width)
        layers, heads = run.settings["layers"], run.settings["heads"]
        self.h = nn.Sequential(*(Block(width, heads, is_causal=False) for _ in range(layers)))
        self.ln_f = nn.LayerNorm(width)
        self.head = nn.Linear(width, len(run.vocabulary["labels"]))

    def forward(self, pictures: Tensor, labels: Tensor) -> Tensor:
        x = F.layer_norm(pictures, pictures.shape[1:], eps=1e-3)
        x = F.pad(F.gelu(self.stem(x), approximate="tanh"), (0, self.padding, 0, self.padding))
        x = self.patch(x).flatten(2).transpose(1, 2) + self.wpe.weight
        x = torch.cat([self.token.weight.expand(len(x), 1, -1), x], 1)
        logits = self.head(self.ln_f(self.h(x)[:, 0]))
        return F.cross_entropy(logits, labels, label_smoothing=self.smoothing * self.training)


def build(run: Run) -> tuple[nn.Module, Callable[[int], list[Tensor]]]:
    # fusegrad keeps each filter of a convolution as one row, with its channels last.
    side, size = run.settings["patch"] // 2, run.vocabulary["size"]
    for name, shape in (("stem", (6, 6, 1)), ("patch", (side, side, STEM_WIDTH))):
        rows = run.weights[f"{name}.weight"]
        run.weights[f"{name}.weight"] = rows.unflatten(1, shape).permute(0, 3, 1, 2)
    pictures = torch.rand(PICTURES, 1, size, size)
    labels = torch.randint(len(run.vocabulary["labels"]), (PICTURES,))

    def batch_at(_step: int) -> list[Tensor]:
        rows = torch.randint(PICTURES, (run.settings["batch"],))
        return [warp(pictures[rows]), labels[rows]]

    return Vit(run).to(memory_format=torch.channels_last), batch_at
