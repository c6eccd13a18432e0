"""Holds examples/gallery against its twins. Exits 1 on a mismatch or a missed goal.

`check` compares the loss, every gradient and three steps of the optimizer with float64 PyTorch.
`race` times a training step beside PyTorch and JAX, each at its best thread count.
"""

from __future__ import annotations

import argparse
import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any

from race import CORES, HERE, output_of
from safetensors.numpy import load_file
from time_peer import fastest_step, use_threads

NAMES = ("batch_norm", "wavenet", "gru", "convolution", "llama", "regression", "optimizer")
BATCH = 64
GOAL = 2.0
TOLERANCE = 1e-4
# Adam divides by the gradient's size, which magnifies rounding where the gradient is near zero.
UPDATE_TOLERANCE = 2e-2
ROUND_SECONDS = 0.05
# A step shorter than this gains from JAX's scan over many steps, and may be fastest on one thread.
SHORT_STEP_SECONDS = 3e-4


def part(record: dict[str, Any], folder: str) -> dict[str, Any]:
    return {k.split("/")[1]: x for k, x in record.items() if k.startswith(f"{folder}/")}


def check(name: str, file: Path) -> tuple[str, bool]:
    import gallery_torch
    import torch

    def widened(array: Any) -> Any:
        return torch.tensor(array, dtype=torch.float64 if array.dtype.kind == "f" else None)

    def error(ours: Any, theirs: Any) -> float:
        return float((ours - theirs.detach()).norm() / theirs.detach().norm())

    record = {key: widened(array) for key, array in load_file(file).items()}
    before = part(record, "before")
    weights = {key: value.clone() for key, value in before.items()}
    run = gallery_torch.trainer(name, weights, part(record, "batch"))
    loss = abs(run(1) / float(record["loss"]) - 1)
    gradient = max(error(x, weights[k].grad) for k, x in part(record, "gradient").items())
    run(2)
    after = part(record, "after")
    update = max(error(after[k] - x, weights[k] - x) for k, x in before.items())
    text = f"relative errors: loss {loss:.1e}, gradients {gradient:.1e}, updates {update:.1e}"
    return text, loss < TOLERANCE and gradient < TOLERANCE and update < UPDATE_TOLERANCE


def time_twin(peer: str, threads: int, chunk: int, name: str, file: str) -> float:
    use_threads(threads, "cpu")
    record = load_file(file)
    if peer == "jax":
        import gallery_jax

        run = gallery_jax.trainer(name, part(record, "before"), part(record, "batch"), chunk)
    else:
        import gallery_torch
        import torch

        tensors = {key: torch.tensor(array) for key, array in record.items()}
        run = gallery_torch.trainer(name, part(tensors, "before"), part(tensors, "batch"))
    first_loss = run(1)
    if chunk == 1 and not math.isclose(first_loss, record["loss"], rel_tol=TOLERANCE):
        sys.exit(f"{peer} starts at a loss of {first_loss}, not {record['loss']}")
    return fastest_step(run, chunk, ROUND_SECONDS)


def race(name: str, file: Path, ours: float) -> tuple[str, bool]:
    def twin_step(peer: str, threads: int, chunk: int) -> float:
        # The number of threads is fixed on import, so each timing has a process of its own.
        call = f"import gallery; print(gallery.time_twin{peer, threads, chunk, name, str(file)})"
        return float(output_of(sys.executable, "-B", "-c", call, cwd=HERE))

    short = ours < SHORT_STEP_SECONDS
    thread_counts = {1, CORES} if short else {CORES}
    theirs = {
        peer: min(twin_step(peer, threads, chunk) for threads in thread_counts)
        for peer, chunk in (("torch", 1), ("jax", 50 if short else 1))
    }
    ratio = min(theirs.values()) / ours
    times = "  ".join(f"{peer} {step * 1e6:,.0f}" for peer, step in theirs.items())
    return f"{ratio:.2f}x  µs/step: fusegrad {ours * 1e6:,.1f}  {times}", ratio >= GOAL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("check", "race"))
    parser.add_argument("binary", type=Path, help="such as build/examples/gallery")
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(NAMES)}")
    parser.add_argument("--widths", type=int, nargs="+", default=[32, 256])
    args = parser.parse_args()
    all_passed = True
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "record.safetensors"
        for name in args.names or NAMES:
            for width in args.widths:
                command = (args.binary.resolve(), name, width, BATCH)
                output_of(*command, "record", file, cwd=HERE)
                if args.action == "check":
                    text, passed = check(name, file)
                else:
                    ours = json.loads(output_of(*command, "time", 6 * ROUND_SECONDS, cwd=HERE))
                    text, passed = race(name, file, ours)
                print(f"{name:<12}{width:>4}  {text}{'' if passed else '  FAILS'}", flush=True)
                all_passed &= passed
    sys.exit(0 if all_passed else 1)


if __name__ == "__main__":
    main()
