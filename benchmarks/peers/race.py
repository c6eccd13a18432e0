"""Times `fusegrad train` beside PyTorch and JAX on the same workloads, in one run.

fusegrad is timed from outside, as a long run's wall time less a one-step run's. Each peer gets its
best thread count. Exits 1 if a workload misses its goal.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from time_peer import ALL_PEERS, PEERS
from workloads import CUDA_GOALS, GOALS, WORKLOADS, Workload, draw

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("FUSEGRAD_DATA", HERE.parents[2] / "shared" / "data")).resolve()
CORES = len(os.sched_getaffinity(0))
NEAR_PEAK = 0.75  # this share of the CPU's float32 peak meets the goal of a large workload
LARGE_FLOPS = 5e8
DRAWN_MEAN_GOAL = 2.0
LONG_RUN_SECONDS = 3.0


def output_of(*command: object, cwd: Path = DATA) -> str:
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed: {done.stderr.strip()[-500:]}")
    return done.stdout


def peak_flops() -> float:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "peak"
        flags = ("-O3", "-march=native", "-ffp-contract=fast")
        output_of("c++", *flags, HERE / "fma_peak.cpp", "-o", program)
        return float(output_of(program)) * 1e9 * CORES


def peer_step(peer: str, w: Workload, device: str) -> float:
    fields = json.dumps(dataclasses.asdict(w))
    thread_counts = {1, CORES} if w.flops() < 1e8 and device == "cpu" else {CORES}
    command = (sys.executable, "-B", HERE / "time_peer.py", peer, fields, "--device", device)
    outputs = (output_of(*command, "--threads", n) for n in thread_counts)
    return min(float(json.loads(output.splitlines()[-1])["step"]) for output in outputs)


def fusegrad_step(
    binary: Path, w: Workload, guess: float, extra: list[str], launcher: Sequence[str] = ()
) -> float:
    # Saving to a disk would add noise. Containers often keep /dev/shm too small, though.
    memory_folder = "/dev/shm" if shutil.disk_usage("/dev/shm").free > 2e9 else None

    def wall_time(steps: int) -> float:
        plain = ("--lr", 0.001, "--clip", 0, "--weight-decay", 0, "--no-eval", "--json")
        with tempfile.TemporaryDirectory(dir=memory_folder) as folder:
            command = (*launcher, binary, "train", w.model, *w.data, *w.flags(), *plain, *extra)
            start = time.perf_counter()
            summary = json.loads(output_of(*command, "--steps", steps, "-o", f"{folder}/run"))
            elapsed = time.perf_counter() - start
        if (summary["steps"], summary["vocabulary"]) != (steps, w.vocab):
            sys.exit(f"expected {steps} steps over {w.vocab} symbols, got {summary}")
        return elapsed

    steps = max(10, round(LONG_RUN_SECONDS / guess))
    overhead = min(wall_time(1) for _ in range(3))
    return (min(wall_time(1 + steps) for _ in range(3)) - overhead) / steps


def race(
    binary: Path,
    goals: dict[str, tuple[Workload, float]],
    peers: list[str],
    extra: list[str],
    device: str = "cpu",
    mean_goal: float = 0,
) -> bool:
    """Prints a row for each workload and a summary; returns whether every goal was met."""
    peak = peak_flops()
    results, ratios, all_met = [], [], True
    for name, (w, goal) in goals.items():
        theirs = {peer: peer_step(peer, w, device) for peer in peers}
        best = min(theirs.values())
        on_device = [] if device == "cpu" else ["--device", device]
        ours = fusegrad_step(binary, w, best / 2, [*extra, *on_device])
        share = w.flops() / ours / peak
        bound_by_peak = device == "cpu" and "bf16" not in extra and w.flops() > LARGE_FLOPS
        met = best / ours >= goal or (bound_by_peak and share >= NEAR_PEAK)
        all_met &= met
        times = "  ".join(f"{peer} {step * 1e6:,.0f}" for peer, step in theirs.items())
        print(f"{name}: {w.model}, vocabulary {w.vocab} {' '.join(w.flags())}")
        print(
            f"  µs/step: fusegrad {ours * 1e6:,.1f} ({share:.0%} of CPU peak)  {times}", flush=True
        )
        results.append(f"{name} {best / ours:.2f}x" + ("" if met else f" (goal {goal}x)"))
        ratios.append(best / ours)
    mean = statistics.geometric_mean(ratios)
    print(f"mean {mean:.2f}x, worst {min(ratios):.2f}x: " + "; ".join(results))
    return all_met and mean >= mean_goal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("workloads", nargs="*", help=f"default: all of {', '.join(WORKLOADS)}")
    parser.add_argument("--draw", type=int, metavar="N", help="N random shapes instead")
    parser.add_argument("--seed", type=int, default=random.randrange(10_000))
    parser.add_argument("--peers", nargs="+", choices=ALL_PEERS, default=list(PEERS))
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--goal", type=float, help="one ratio in place of each workload's own")
    parser.add_argument("--flags", default="", help='more for fusegrad: --flags="--fusion off"')
    args = parser.parse_args()
    if args.draw:
        rng = random.Random(args.seed)
        goals = {f"{args.seed}.{i}": (draw(rng), args.goal or 1.0) for i in range(args.draw)}
    else:
        names = args.workloads or WORKLOADS
        own = GOALS if args.device == "cpu" else CUDA_GOALS
        goals = {name: (WORKLOADS[name], args.goal or own[name]) for name in names}
    mean_goal = DRAWN_MEAN_GOAL if args.draw else 0
    met = race(args.binary.resolve(), goals, args.peers, args.flags.split(), args.device, mean_goal)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
