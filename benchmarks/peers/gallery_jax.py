"""The examples of examples/gallery in JAX, with many steps compiled as one XLA program.

Matrices are held as [inputs, outputs] and signals as [batch, time, channels], which XLA prefers. A
loss function puts the next running statistics into `stats`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

Arrays = dict[str, Array]


def linear(w: Arrays, name: str, x: Array) -> Array:
    y = x @ w[f"{name}.weight"]
    return y + w[f"{name}.bias"] if f"{name}.bias" in w else y


def normalized_layer(w: Arrays, stats: Arrays, index: int, x: Array) -> Array:
    x = linear(w, f"hidden.{index}", x)
    mean, var, name = x.mean(0), x.var(0), f"norm.{index}"
    for key, value in (("mean", mean), ("var", var * len(x) / (len(x) - 1))):
        stats[f"{name}.running_{key}"] = 0.9 * stats[f"{name}.running_{key}"] + 0.1 * value
    scale = jax.lax.rsqrt(var + 1e-5) * w[f"{name}.weight"]
    return jnp.tanh((x - mean) * scale + w[f"{name}.bias"])


def classify(w: Arrays, x: Array, targets: Array) -> Array:
    logits = linear(w, "output", x.reshape(targets.size, -1))
    return optax.softmax_cross_entropy_with_integer_labels(logits, targets.ravel()).mean()


def batch_norm(w: Arrays, stats: Arrays, text: Array) -> Array:
    x = w["embedding.weight"][text[:, :-1]].reshape(len(text), -1)
    for index in range(3):
        x = normalized_layer(w, stats, index, x)
    return classify(w, x, text[:, -1])


def wavenet(w: Arrays, stats: Arrays, text: Array) -> Array:
    x = w["embedding.weight"][text[:, :-1]]
    for level in range(3):
        x = normalized_layer(w, stats, level, x.reshape(-1, 2 * x.shape[-1]))
    return classify(w, x, text[:, -1])


def gru(w: Arrays, stats: Arrays, text: Array) -> Array:
    def cell(h: Array, gates: Array) -> tuple[Array, Array]:
        x_reset, x_keep, x_new = jnp.split(gates, 3, -1)
        h_reset, h_keep, h_new = jnp.split(linear(w, "state", h), 3, -1)
        candidate = jnp.tanh(x_new + jax.nn.sigmoid(x_reset + h_reset) * h_new)
        h = candidate + jax.nn.sigmoid(x_keep + h_keep) * (h - candidate)
        return h, h

    x = w["embedding.weight"][text.T[:-1]]
    gates = linear(w, "input", x.reshape(-1, x.shape[-1])).reshape(*x.shape[:2], -1)
    _, states = jax.lax.scan(cell, jnp.zeros_like(x[0]), gates)
    return classify(w, states, text.T[1:])


def convolution(w: Arrays, stats: Arrays, sound: Array, pitch: Array) -> Array:
    x = sound.transpose(0, 2, 1)
    for name, stride, padding in (("first", 1, 2), ("second", 2, 1)):
        filters, layout = w[f"{name}.weight"], ("NWC", "WIO", "NWC")
        x = jax.lax.conv_general_dilated(
            x, filters, [stride], [(padding, padding)], dimension_numbers=layout
        )
        x = jax.nn.relu(x + w[f"{name}.bias"])
    return classify(w, x.mean(1), pitch)


def llama(w: Arrays, stats: Arrays, text: Array) -> Array:
    x = w["embedding.weight"][text[:, :-1].ravel()]
    batch, time, half = len(text), text.shape[1] - 1, x.shape[1] // 8
    angles = jnp.outer(jnp.arange(time), 10000 ** (-jnp.arange(half) / half))[:, None]
    cos, sin = jnp.cos(angles), jnp.sin(angles)

    def rotary(heads: Array) -> Array:
        a, b = jnp.split(heads, 2, -1)
        return jnp.concatenate((a * cos - b * sin, b * cos + a * sin), -1)

    def norm(index: int, x: Array) -> Array:
        scale = jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6)
        return x * scale * w[f"norm.{index}.weight"]

    y = norm(0, x)
    q, k, v = (linear(w, name, y).reshape(batch, time, -1, 2 * half) for name in "qkv")
    mixed = jax.nn.dot_product_attention(rotary(q), rotary(k), v, is_causal=True)
    x += linear(w, "o", mixed.reshape(x.shape))
    y = norm(1, x)
    x += linear(w, "down", jax.nn.silu(linear(w, "gate", y)) * linear(w, "up", y))
    return classify(w, norm(2, x), text[:, 1:])


def regression(w: Arrays, stats: Arrays, rows: Array, answers: Array) -> Array:
    for index in range(2):
        rows = jax.nn.gelu(linear(w, f"hidden.{index}", rows), approximate=False)
    return jnp.square(linear(w, "output", rows)[:, 0] - answers).mean()


def optimizer(w: Arrays, stats: Arrays, text: Array) -> Array:
    x = w["embedding.weight"][text[:, :-1]].reshape(len(text), -1)
    for index in range(2):
        x = jnp.tanh(linear(w, f"hidden.{index}", x))
    return classify(w, x, text[:, -1])


ADAMW = optax.adamw(3e-3, weight_decay=0.01, mask=lambda w: {k: x.ndim > 1 for k, x in w.items()})
EXAMPLES: dict[str, tuple[Callable[..., Array], Any]] = {
    "batch_norm": (batch_norm, optax.sgd(0.1)),
    "wavenet": (wavenet, optax.sgd(0.1)),
    "gru": (gru, ADAMW),
    "convolution": (convolution, ADAMW),
    "llama": (llama, ADAMW),
    "regression": (regression, optax.sgd(0.02, momentum=0.9)),
    "optimizer": (optimizer, optax.lamb(0.01)),
}


def trainer(name: str, weights: Arrays, batch: Arrays, chunk: int) -> Callable[[int], float]:
    """Returns a function that takes n steps, `chunk` to a call, and gives the last loss."""
    loss_of, rule = EXAMPLES[name]
    arrays = {k: jnp.array(x if "embedding" in k else x.T) for k, x in weights.items()}
    params = {k: x for k, x in arrays.items() if "running" not in k}
    state = params, {k: x for k, x in arrays.items() if "running" in k}, rule.init(params)
    batches = {k: jnp.stack([x] * chunk) if chunk > 1 else jnp.array(x) for k, x in batch.items()}

    def forward(params: Arrays, stats: Arrays, batch: Arrays) -> tuple[Array, Arrays]:
        stats = dict(stats)
        return loss_of(params, stats, **batch), stats

    def step(state: Any, batch: Arrays) -> tuple[Any, Array]:
        params, stats, moments = state
        (loss, stats), gradients = jax.value_and_grad(forward, has_aux=True)(params, stats, batch)
        updates, moments = rule.update(gradients, moments, params)
        return (optax.apply_updates(params, updates), stats, moments), loss

    @partial(jax.jit, donate_argnums=0)
    def steps(state: Any, batches: Arrays) -> tuple[Any, Array]:
        return step(state, batches) if chunk == 1 else jax.lax.scan(step, state, batches)

    def run(count: int) -> float:
        nonlocal state
        for _ in range(max(1, count // chunk)):
            state, losses = steps(state, batches)
        return float(jax.device_get(losses).ravel()[-1])

    return run
