"""The examples of examples/gallery in PyTorch, with its own layers and fused optimizers."""

from __future__ import annotations

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Tensors = dict[str, Tensor]


def layer(w: Tensors, name: str) -> tuple[Tensor, Tensor | None]:
    return w[f"{name}.weight"], w.get(f"{name}.bias")


def normalized_layer(w: Tensors, index: int, x: Tensor) -> Tensor:
    statistics = w[f"norm.{index}.running_mean"], w[f"norm.{index}.running_var"]
    x = F.linear(x, *layer(w, f"hidden.{index}"))
    return F.batch_norm(x, *statistics, *layer(w, f"norm.{index}"), training=True).tanh()


def embedded(w: Tensors, text: Tensor) -> Tensor:
    return F.embedding(text[:, :-1], w["embedding.weight"])


def classify(w: Tensors, x: Tensor, targets: Tensor) -> Tensor:
    return F.cross_entropy(F.linear(x, *layer(w, "output")).flatten(0, -2), targets.flatten())


def batch_norm(w: Tensors, text: Tensor) -> Tensor:
    x = embedded(w, text).flatten(1)
    for index in range(3):
        x = normalized_layer(w, index, x)
    return classify(w, x, text[:, -1])


def wavenet(w: Tensors, text: Tensor) -> Tensor:
    x = embedded(w, text)
    for level in range(3):
        x = normalized_layer(w, level, x.view(-1, 2 * x.shape[-1]))
    return classify(w, x, text[:, -1])


def gru(w: Tensors, text: Tensor) -> Tensor:
    x = embedded(w, text)
    weights = [w["input.weight"], w["state.weight"], w["input.bias"], w["state.bias"]]
    # What nn.GRU calls: with biases, one layer, no dropout, training, one direction, batch first.
    start = x.new_zeros(1, len(x), x.shape[-1])
    states, _ = torch.gru(x, start, weights, True, 1, 0.0, True, False, True)
    return classify(w, states, text[:, 1:])


def convolution(w: Tensors, sound: Tensor, pitch: Tensor) -> Tensor:
    x = F.conv1d(sound, *layer(w, "first"), padding=2).relu_()
    x = F.conv1d(x, *layer(w, "second"), stride=2, padding=1).relu_()
    return classify(w, x.mean(-1), pitch)


def llama(w: Tensors, text: Tensor) -> Tensor:
    x = embedded(w, text)
    _, time, width = x.shape
    half = width // 8
    pairs, positions = (torch.arange(n, dtype=x.dtype) for n in (half, time))
    angles = torch.outer(positions, 10000 ** (-pairs / half))
    cos, sin = angles.cos(), angles.sin()

    def rotary(heads: Tensor) -> Tensor:
        a, b = heads.chunk(2, -1)
        return torch.cat((a * cos - b * sin, b * cos + a * sin), -1)

    def norm(index: int, x: Tensor) -> Tensor:
        return F.rms_norm(x, (width,), w[f"norm.{index}.weight"], 1e-6)

    def project(name: str, x: Tensor) -> Tensor:
        return F.linear(x, w[f"{name}.weight"])

    y = norm(0, x)
    q, k, v = (project(name, y).unflatten(-1, (-1, 2 * half)).transpose(1, 2) for name in "qkv")
    mixed = F.scaled_dot_product_attention(rotary(q), rotary(k), v, is_causal=True, enable_gqa=True)
    x = x + project("o", mixed.transpose(1, 2).flatten(2))
    y = norm(1, x)
    x = x + project("down", F.silu(project("gate", y)) * project("up", y))
    return classify(w, norm(2, x), text[:, 1:])


def regression(w: Tensors, rows: Tensor, answers: Tensor) -> Tensor:
    for index in range(2):
        rows = F.gelu(F.linear(rows, *layer(w, f"hidden.{index}")))
    return F.mse_loss(F.linear(rows, *layer(w, "output")).squeeze(1), answers)


def optimizer(w: Tensors, text: Tensor) -> Tensor:
    x = embedded(w, text).flatten(1)
    for index in range(2):
        x = F.linear(x, *layer(w, f"hidden.{index}")).tanh()
    return classify(w, x, text[:, -1])


def sgd(params: list[Tensor]) -> Callable[[], None]:
    # Several times cheaper per call than torch.optim.SGD.
    return lambda: torch._foreach_add_(params, [p.grad for p in params], alpha=-0.1)


def momentum(params: list[Tensor]) -> Callable[[], None]:
    return torch.optim.SGD(params, lr=0.02, momentum=0.9, fused=True).step


def adamw(params: list[Tensor]) -> Callable[[], None]:
    matrices, vectors = [p for p in params if p.dim() >= 2], [p for p in params if p.dim() < 2]
    groups = [{"params": matrices}, {"params": vectors, "weight_decay": 0}]
    return torch.optim.AdamW(groups, lr=3e-3, fused=True).step


def lamb(params: list[Tensor]) -> Callable[[], None]:
    first, second = ([torch.zeros_like(p) for p in params] for _ in range(2))
    count = 0

    def step() -> None:
        nonlocal count
        count += 1
        gradients = [p.grad for p in params]
        torch._foreach_lerp_(first, gradients, 0.1)
        torch._foreach_lerp_(second, torch._foreach_mul(gradients, gradients), 0.001)
        deviations = torch._foreach_div(second, 1 - 0.999**count)
        torch._foreach_sqrt_(deviations)
        torch._foreach_add_(deviations, 1e-6)
        directions = torch._foreach_div(first, deviations)
        torch._foreach_div_(directions, 1 - 0.9**count)
        own, proposed = (torch.stack(torch._foreach_norm(x)) for x in (params, directions))
        trust = torch.where((own > 0) & (proposed > 0), own / proposed, 1)
        torch._foreach_mul_(directions, trust.tolist())
        torch._foreach_add_(params, directions, alpha=-0.01)

    return step


EXAMPLES: dict[str, tuple[Callable[..., Tensor], Callable[[list[Tensor]], Callable[[], None]]]] = {
    "batch_norm": (batch_norm, sgd),
    "wavenet": (wavenet, sgd),
    "gru": (gru, adamw),
    "convolution": (convolution, adamw),
    "llama": (llama, adamw),
    "regression": (regression, momentum),
    "optimizer": (optimizer, lamb),
}


def trainer(name: str, w: Tensors, batch: Tensors) -> Callable[[int], float]:
    """Returns a function that trains `w` on the batch for n steps and gives the last loss."""
    loss_of, make_optimizer = EXAMPLES[name]
    params = [value.requires_grad_() for key, value in w.items() if "running" not in key]
    batch = {key: x if x.is_floating_point() else x.long() for key, x in batch.items()}
    update = make_optimizer(params)
    torch.set_flush_denormal(True)

    def run(steps: int) -> float:
        for _ in range(steps):
            for p in params:
                p.grad = None
            loss = loss_of(w, **batch)
            loss.backward()
            with torch.no_grad():
                update()
        return loss.item()

    return run
