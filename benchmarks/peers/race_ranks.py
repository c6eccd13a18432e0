"""Times `fusegrad train` on one rank and on several, beside DistributedDataParallel over Gloo.

Every rank has one thread, and all traffic stays on this host. Exits 1 if a goal is missed.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from race import HERE, fusegrad_step, output_of
from workloads import WORKLOADS, Workload

SPLITS = {"bengio-brown": "parameters", "gpt-small": "data"}
EFFICIENCY_GOAL = 0.85
PEER_GOALS = {"gpt-small": 2.0}


def launcher(ranks: int, transport: str) -> list[str]:
    return [
        "mpirun", *(["--allow-run-as-root"] if os.geteuid() == 0 else []), "-n", str(ranks),
        "--mca", "pml", "ob1", "--mca", "btl", f"self,{transport}",
        "--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo",
    ]  # fmt: skip


def ddp_step(w: Workload, ranks: int, compiled: bool) -> float:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(ranks) as pool:
        command = (
            sys.executable, "-B", HERE / "time_ddp.py", json.dumps(dataclasses.asdict(w)),
            f"{folder}/store", ranks, *(["--compile"] if compiled else []),
        )  # fmt: skip
        outputs = pool.map(lambda rank: output_of(*command, rank), range(ranks))
        return max(float(output.splitlines()[-1]) for output in outputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("workloads", nargs="*", help=f"default: {', '.join(SPLITS)}")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--transport", choices=("vader", "tcp"), default="vader")
    parser.add_argument("--peers", nargs="*", choices=("eager", "compile"))
    args = parser.parse_args()
    all_met = True
    for name in args.workloads or SPLITS:
        w, parallel = WORKLOADS[name], SPLITS.get(name, "data")
        flags = ["--threads", "1", "--parallel", parallel]
        one, many = (
            fusegrad_step(
                args.binary.resolve(), w, w.flops() / 5e10 / n, flags, launcher(n, args.transport)
            )
            for n in (1, args.ranks)
        )
        all_met &= one / many >= EFFICIENCY_GOAL * args.ranks
        print(f"{name} by {parallel}, ms/step: 1 rank {one * 1e3:.2f}")
        print(f"  {args.ranks} ranks {many * 1e3:.2f} ({one / many:.2f}x)", flush=True)
        for peer in ("eager", "compile") if args.peers is None else args.peers:
            theirs = ddp_step(w, args.ranks, peer == "compile")
            all_met &= theirs / many >= PEER_GOALS.get(name, 0)
            print(f"  DDP, {peer} {theirs * 1e3:.2f} ({theirs / many:.2f}x ours)", flush=True)
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
