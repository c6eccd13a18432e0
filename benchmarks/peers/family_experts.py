"""`gpt --experts 8` in PyTorch. Tokens are sorted by expert, so none is padded or dropped."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from family_seq2seq import Block
from torch import Tensor, nn
from torch.nn import functional as F

if TYPE_CHECKING:
    from race_families import Run

ARGUMENTS = ("gpt", "shakespeare/train.txt", "--format", "text", "--experts", "8")


class Mixture(nn.Module):
    def __init__(self, width: int, count: int, active: int) -> None:
        super().__init__()
        self.count, self.active = count, active
        self.router = nn.Linear(width, count, bias=False)

        def layers(inputs: int, outputs: int) -> nn.ModuleList:
            return nn.ModuleList(nn.Linear(inputs, outputs, bias=False) for _ in range(count))

        self.c_fc, self.c_proj = layers(width, 4 * width), layers(4 * width, width)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Also gives the imbalance."""
        rows = x.flatten(0, -2)
        scores = self.router(rows)
        best, chosen = scores.topk(self.active)
        order = chosen.flatten().argsort()
        counts = chosen.flatten().bincount(minlength=self.count)
        sources = order // self.active
        parts = rows.index_select(0, sources).split(counts.tolist())
        results = [
            down(F.gelu(up(part), approximate="tanh"))
            for part, up, down in zip(parts, self.c_fc, self.c_proj)
        ]
        gated = torch.cat(results) * best.softmax(-1).flatten()[order, None]
        imbalance = self.count * (counts / chosen.numel() * scores.softmax(-1).mean(0)).sum()
        return torch.zeros_like(rows).index_add_(0, sources, gated).view_as(x), imbalance


class RoutedBlock(Block):
    def __init__(self, run: Run) -> None:
        width, settings = run.settings["embedding"], run.settings
        super().__init__(width, settings["heads"], settings["dropout"], is_decoder=False)
        self.mlp = Mixture(width, settings["experts"], settings["active-experts"])

    def with_imbalance(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = x + self.attend(self.attn, self.attn["c_attn"](self.ln_1(x)).chunk(3, -1), None)
        mixed, imbalance = self.mlp(self.ln_2(x))
        return x + self.drop(mixed), imbalance


class RoutedGpt(nn.Module):
    def __init__(self, run: Run) -> None:
        super().__init__()
        vocabulary, width = run.weights["wte.weight"].shape
        self.wte = nn.Embedding(vocabulary, width)
        self.wpe = nn.Embedding(run.settings["context"], width)
        self.h = nn.ModuleList(RoutedBlock(run) for _ in range(run.settings["layers"]))
        self.ln_f, self.drop = nn.LayerNorm(width), nn.Dropout(run.settings["dropout"])
        self.balance = run.settings["balance"] / len(self.h)

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        x, penalty = self.drop(self.wte(tokens) + self.wpe.weight), 0.0
        for block in self.h:
            x, imbalance = block.with_imbalance(x)
            penalty = penalty + self.balance * imbalance
        logits = F.linear(self.ln_f(x), self.wte.weight)
        return F.cross_entropy(logits.flatten(0, 1), targets.flatten()) + penalty


def build(run: Run) -> tuple[nn.Module, Callable[[int], list[Tensor]]]:
    # One tensor for each expert spares PyTorch from stacking their gradients.
    for name in [name for name in run.weights if ".experts." in name]:
        layer = name.replace(".experts.", ".").removesuffix(".weight")
        run.weights.update({f"{layer}.{i}.weight": w for i, w in enumerate(run.weights.pop(name))})
    numbers = {token: number for number, token in enumerate(run.vocabulary["tokens"])}
    text = torch.tensor([numbers[letter] for letter in run.data.read_text()])
    windows = text.unfold(0, run.settings["context"] + 1, 1)

    def batch_at(_: int) -> list[Tensor]:
        batch = windows[torch.randint(len(windows), (run.settings["batch"],))]
        return [batch[:, :-1], batch[:, 1:]]

    return RoutedGpt(run), batch_at
