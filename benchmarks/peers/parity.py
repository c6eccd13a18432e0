"""Holds `fusegrad train` against float64 PyTorch: same weights, same batches, random shapes.

It compares how far each tensor moved in a few steps, so it checks the forward pass, every
gradient and the optimizer at once, and then the loss that `eval` reports. Exits 1 on a mismatch.
"""

from __future__ import annotations

import argparse
import json
import random
import shlex
import sys
import tempfile
from pathlib import Path

import torch
import twin_torch
from race import output_of
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from workloads import WORKLOADS, Workload

STEPS = 3
RATE = {"sgd": 0.1, "adamw": 0.01}
# AdamW divides by the gradient's size, which magnifies rounding where the gradient is near zero.
TOLERANCE = {"sgd": 1e-3, "adamw": 2e-2}
LOSS_TOLERANCE = 1e-4


def random_workload(model: str, rng: random.Random) -> Workload:
    vocab, batch = rng.choice([2, 27, 33, 130, 1001]), rng.choice([1, 3, 17, 32, 70])
    optimizer = rng.choice(["sgd", "sgd", "adamw"])
    if model == "mlp":
        context, embedding, hidden = rng.randint(1, 8), rng.randint(1, 40), rng.randint(1, 300)
        direct = rng.random() < 0.5
        return Workload(model, (), vocab, context, embedding, batch, optimizer, hidden, direct)
    context, heads, layers = rng.randint(2, 90), rng.randint(1, 5), rng.randint(1, 3)
    width = heads * rng.choice([5, 8, 16, 24])
    return Workload(model, (), vocab, context, width, batch, optimizer, layers=layers, heads=heads)


def train_in_order(twin: nn.Module, w: Workload, tokens: Tensor, decay: float, clip: float) -> None:
    params = list(twin.parameters())
    groups = [{"params": [p], "weight_decay": decay * (p.dim() >= 2)} for p in params]
    make = torch.optim.SGD if w.optimizer == "sgd" else torch.optim.AdamW
    optimizer = make(groups, lr=RATE[w.optimizer])
    for batch in tokens.unfold(0, w.context + 1, 1).split(w.batch)[:STEPS]:
        optimizer.zero_grad()
        twin(batch[:, :-1], batch[:, -1] if w.model == "mlp" else batch[:, 1:]).backward()
        if clip:
            nn.utils.clip_grad_norm_(params, clip)
        optimizer.step()


@torch.no_grad()
def mean_loss(twin: nn.Module, w: Workload, tokens: Tensor) -> float:
    """The loss over a stream of text, as `fusegrad eval` defines it."""
    if w.model == "mlp":
        parts = [(b[:, :-1], b[:, -1]) for b in tokens.unfold(0, w.context + 1, 1).split(512)]
    else:
        parts = list(
            zip(tokens[None, :-1].split(w.context, 1), tokens[None, 1:].split(w.context, 1))
        )
    total = sum(float(twin(x, y)) * y.numel() for x, y in parts)
    return total / sum(y.numel() for _, y in parts)


def worst_error(command: list[str], w: Workload, rng: random.Random, extra: list[str]) -> float:
    """The largest relative error of any tensor's update, as a multiple of the tolerance."""
    torch.manual_seed(rng.getrandbits(32))
    ids = [*rng.choices(range(w.vocab), k=STEPS * w.batch + w.context), *range(w.vocab)]
    decay, clip = rng.choice([0, 0.1]), rng.choice([0, 0.5])
    twin = twin_torch.build(w)
    with torch.no_grad():
        for p in twin.parameters():
            p.add_(0.05 * torch.randn_like(p))
    before = {name: tensor.clone() for name, tensor in twin.state_dict().items()}

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "data.txt").write_text("".join(chr(0x4E00 + i) for i in ids), encoding="utf-8")
        save_file(before, folder / "start.safetensors")
        output_of(
            *command, "train", w.model, "data.txt", "--val", "data.txt", "--format", "text",
            *w.flags(), "--weights", "start.safetensors", "--in-order", "--steps", STEPS,
            "--lr", RATE[w.optimizer], "--schedule", "constant", "--warmup", 0, "--clip", clip,
            "--weight-decay", decay, "--no-eval", "-o", "run", *extra, cwd=folder,
        )  # fmt: skip
        ours = load_file(folder / "run" / "model.safetensors")
        summary = output_of(command[-1], "eval", "run", "data.txt", "--json", cwd=folder)

    train_in_order(twin.double(), w, torch.tensor(ids), decay, clip)
    theirs = twin.state_dict()
    if {n: t.shape for n, t in ours.items()} != {n: t.shape for n, t in theirs.items()}:
        sys.exit(f"tensor names or shapes differ from the twin's: {sorted(ours)}")
    errors = []
    for name, expected in theirs.items():
        rounding = 1e-6 * expected.norm()
        allowed = TOLERANCE[w.optimizer] * (expected - before[name]).norm() + rounding
        difference = ours[name] - expected
        if w.optimizer == "adamw" and name.endswith("c_attn.bias"):
            difference[w.embedding : 2 * w.embedding] = 0  # a key bias's gradient is rounding alone
        errors.append(difference.norm() / allowed)
    twin.load_state_dict(ours)
    loss = mean_loss(twin, w, torch.tensor(ids))
    errors.append(
        torch.tensor(abs(json.loads(summary)["loss"] - loss) / LOSS_TOLERANCE / (1 + loss))
    )
    return float(torch.stack(errors).nan_to_num(nan=torch.inf).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("model", choices=("mlp", "gpt", *WORKLOADS), help="or one timed workload")
    parser.add_argument("--cases", type=int, default=12)
    parser.add_argument("--seed", type=int, default=random.randrange(10_000))
    parser.add_argument("--flags", default="", help='more for fusegrad: --flags="--fusion off"')
    parser.add_argument("--launcher", default="", help='for example "mpirun -n 2"')
    args = parser.parse_args()
    command = [*shlex.split(args.launcher), str(args.binary.resolve())]
    rng = random.Random(args.seed)
    if args.model in WORKLOADS:
        cases = [WORKLOADS[args.model]]
    else:
        cases = [random_workload(args.model, rng) for _ in range(args.cases)]
    matched = 0
    for w in cases:
        error = worst_error(command, w, rng, args.flags.split())
        matched += error <= 1
        print(f"{error:8.3f} of tolerance: vocabulary {w.vocab} {' '.join(w.flags())}", flush=True)
    print(f"{args.model}: {matched} of {len(cases)} shapes match PyTorch (seed {args.seed})")
    sys.exit(0 if matched == len(cases) else 1)


if __name__ == "__main__":
    main()
