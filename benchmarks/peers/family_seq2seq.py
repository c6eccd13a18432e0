"""`seq2seq` in PyTorch, with the same tensors, length buckets and order of buckets."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

if TYPE_CHECKING:
    from race_families import Run

ARGUMENTS = ("seq2seq", "multi30k/train.tsv", "--val", "multi30k/val.tsv")
IGNORED = -100

Pair = tuple[list[int], list[int]]


class Block(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float, is_decoder: bool) -> None:
        super().__init__()
        self.heads, self.drop = heads, nn.Dropout(dropout)

        def linears(inputs: int, **outputs: int) -> nn.ModuleDict:
            layers = {name: nn.Linear(width, size) for name, size in outputs.items()}
            return nn.ModuleDict({**layers, "c_proj": nn.Linear(inputs, width)})

        self.ln_1, self.attn = nn.LayerNorm(width), linears(width, c_attn=3 * width)
        self.ln_2, self.mlp = nn.LayerNorm(width), linears(4 * width, c_fc=4 * width)
        if is_decoder:
            self.ln_cross_attn = nn.LayerNorm(width)
            self.crossattention = linears(width, q_attn=width, c_attn=2 * width)

    def attend(self, layers: nn.ModuleDict, qkv: list[Tensor], mask: Tensor | None) -> Tensor:
        """Causal if there is no mask."""
        q, k, v = (x.unflatten(-1, (self.heads, -1)).transpose(1, 2) for x in qkv)
        dropout = self.drop.p if self.training else 0.0
        mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout, is_causal=mask is None)
        return self.drop(layers["c_proj"](mixed.transpose(1, 2).flatten(2)))

    def forward(self, x: Tensor, mask: Tensor, memory: Tensor | None) -> Tensor:
        qkv = self.attn["c_attn"](self.ln_1(x)).chunk(3, -1)
        x = x + self.attend(self.attn, qkv, mask if memory is None else None)
        if memory is not None:
            cross = self.crossattention
            qkv = [cross["q_attn"](self.ln_cross_attn(x)), *cross["c_attn"](memory).chunk(2, -1)]
            x = x + self.attend(cross, qkv, mask)
        hidden = F.gelu(self.mlp["c_fc"](self.ln_2(x)), approximate="tanh")
        return x + self.drop(self.mlp["c_proj"](hidden))


class Stack(nn.Module):
    def __init__(self, run: Run, vocabulary: int, is_decoder: bool) -> None:
        super().__init__()
        width, heads, dropout = (run.settings[name] for name in ("embedding", "heads", "dropout"))
        self.wte, self.drop = nn.Embedding(vocabulary, width), nn.Dropout(dropout)
        self.h = nn.ModuleList(
            Block(width, heads, dropout, is_decoder) for _ in range(run.settings["layers"])
        )
        self.ln_f = nn.LayerNorm(width)
        angles = torch.arange(1024)[:, None] * 10000 ** (-torch.arange(0, width, 2) / width)
        self.sinusoids = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)

    def forward(self, ids: Tensor, mask: Tensor, memory: Tensor | None = None) -> Tensor:
        scale = math.sqrt(self.wte.embedding_dim)
        x = self.drop(self.wte(ids) * scale + self.sinusoids[: ids.shape[1]])
        for block in self.h:
            x = block(x, mask, memory)
        return self.ln_f(x)


class Seq2Seq(nn.Module):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self.encoder = Stack(run, len(run.vocabulary["tokens"]), False)
        self.decoder = Stack(run, len(run.vocabulary["output"]["tokens"]), True)
        self.smoothing = run.settings["label-smoothing"]

    def forward(self, source: Tensor, written: Tensor, targets: Tensor) -> Tensor:
        mask = (source != 0)[:, None, None]
        x = self.decoder(written, mask, self.encoder(source, mask))
        logits = F.linear(x, self.decoder.wte.weight).flatten(0, 1)
        smoothing = self.smoothing if self.training else 0.0
        return F.cross_entropy(logits, targets.flatten(), label_smoothing=smoothing)


def read_pairs(run: Run) -> list[Pair]:
    source, target = (
        {word: number for number, word in enumerate(form["tokens"])}
        for form in (run.vocabulary, run.vocabulary["output"])
    )
    rows = (line.split("\t") for line in run.data.read_text().splitlines())
    return [
        ([source.get(w, 1) for w in first.split()], [target.get(w, 1) for w in second.split()])
        for first, second in rows
    ]


def length_buckets(pairs: list[Pair]) -> list[list[Pair]]:
    """As in training/buckets.cpp."""

    def length(pair: Pair) -> int:
        return max(len(pair[0]), len(pair[1]) + 1)

    buckets: list[list[Pair]] = [[]]
    for size, group in itertools.groupby(sorted(pairs, key=length), length):
        last = buckets[-1]
        if len(last) >= max(256, len(pairs) // 16) and size > 1.15 * length(last[0]):
            buckets.append([])
        buckets[-1] += group
    return buckets


def padded(pairs: list[Pair]) -> list[Tensor]:
    """The sources, what the decoder sees, and what it predicts."""

    def table(rows: list[list[int]], padding: int) -> Tensor:
        return pad_sequence(list(map(torch.tensor, rows)), batch_first=True, padding_value=padding)

    return [
        table([source for source, _ in pairs], 0),
        table([[0, *target] for _, target in pairs], 0),
        table([[*target, 0] for _, target in pairs], IGNORED),
    ]


def build(run: Run) -> tuple[nn.Module, Callable[[int], list[Tensor]]]:
    buckets = [padded(pairs) for pairs in length_buckets(read_pairs(run))]
    ends = list(itertools.accumulate(len(tables[0]) for tables in buckets))

    def batch_at(step: int) -> list[Tensor]:
        fraction = (run.settings["seed"] + step) * 0x9E3779B97F4A7C15 % 2**64 >> 32
        tables = buckets[bisect.bisect(ends, fraction * ends[-1] >> 32)]
        rows = torch.randint(len(tables[0]), (run.settings["batch"],))
        return [table[rows] for table in tables]

    return Seq2Seq(run), batch_at
