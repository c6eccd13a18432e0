"""Times models at their default sizes beside PyTorch twins. Exits 1 below twice the speed.

A twin is a file `family_NAME.py` with `ARGUMENTS`, those of `fusegrad train`, and `build(run)`.
That returns a module and a function from a step's number to its batch; the module maps a batch to
its loss. It must load the run's weights, which holds it to the same shapes.

Both sides are timed over the same steps, the second half of a run: fusegrad from outside, as the
wall time of that run less the wall time of its first half.
"""

from __future__ import annotations

import argparse
import importlib
import json
import math
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from race import CORES, DATA, HERE, output_of
from safetensors.torch import load_file

GOAL = 2.0
FAMILIES = sorted(file.stem.removeprefix("family_") for file in HERE.glob("family_*.py"))


@dataclass
class Run:
    """What fusegrad chose and made."""

    settings: dict[str, Any]
    vocabulary: dict[str, Any]
    weights: dict[str, torch.Tensor]
    data: Path

    @staticmethod
    def read(folder: Path) -> Run:
        manifest = json.loads((folder / "run.json").read_text())
        vocabulary = json.loads((folder / "vocabulary.json").read_text())
        weights = load_file(folder / "model.safetensors")
        return Run(manifest["settings"], vocabulary, weights, Path(manifest["data_file"]))


def fusegrad_step(binary: Path, twin: ModuleType, steps: int, rounds: int) -> tuple[float, Run]:
    with tempfile.TemporaryDirectory() as folder:

        def wall_time(count: int) -> float:
            flags = ("--steps", count, "--no-eval", "--replace", "-o", f"{folder}/run")
            start = time.perf_counter()
            output_of(binary, "train", *twin.ARGUMENTS, *flags, cwd=DATA)
            return time.perf_counter() - start

        # The first run fills the cache of kernels.
        whole = min(wall_time(2 * steps) for _ in range(1 + rounds))
        half = min(wall_time(steps) for _ in range(rounds))
        return (whole - half) / steps, Run.read(Path(folder) / "run")


def torch_step(twin: ModuleType, run: Run, steps: int, rounds: int, compiled: bool) -> float:
    model, batch_at = twin.build(run)
    model.load_state_dict(run.weights)
    loss_of = torch.compile(model, dynamic=False) if compiled else model
    parameters, clip = list(model.parameters()), run.settings["clip"]
    decay = run.settings["weight-decay"]
    optimizer = torch.optim.AdamW(parameters, lr=1e-4, weight_decay=decay, fused=True)

    def wall_time() -> float:
        start = time.perf_counter()
        for step in range(steps, 2 * steps):
            optimizer.zero_grad()
            loss = loss_of(*batch_at(step))
            loss.backward()
            if clip:
                torch.nn.utils.clip_grad_norm_(parameters, clip, foreach=True)
            optimizer.step()
        if not math.isfinite(loss.item()):
            sys.exit("the twin diverged")
        return time.perf_counter() - start

    return min(wall_time() for _ in range(1 + rounds)) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("families", nargs="*", help=f"default: all of {', '.join(FAMILIES)}")
    parser.add_argument("--steps", type=int, default=100, help="to time")
    parser.add_argument("--rounds", type=int, default=2, help="of which the fastest counts")
    parser.add_argument("--compile", action="store_true", help="race torch.compile instead")
    args = parser.parse_args()
    torch.set_num_threads(CORES)
    torch.set_flush_denormal(True)
    ratios = []
    for name in args.families or FAMILIES:
        twin = importlib.import_module(f"family_{name}")
        ours, run = fusegrad_step(args.binary.resolve(), twin, args.steps, args.rounds)
        theirs = torch_step(twin, run, args.steps, args.rounds, args.compile)
        ratios.append(theirs / ours)
        times = f"fusegrad {ours * 1e3:.2f}  PyTorch {theirs * 1e3:.2f}"
        print(f"{name}: ms/step: {times}  {ratios[-1]:.2f}x", flush=True)
    sys.exit(0 if min(ratios) >= GOAL else 1)


if __name__ == "__main__":
    main()
