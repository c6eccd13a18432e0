"""One rank of DistributedDataParallel over Gloo, on one core. Prints the seconds for a step."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os

from time_peer import fastest_step, use_threads
from workloads import Workload

STEPS_A_ROUND = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", help="the fields of a Workload, as a JSON object")
    parser.add_argument("store", help="a new file, through which the ranks find each other")
    parser.add_argument("ranks", type=int)
    parser.add_argument("rank", type=int)
    parser.add_argument("--compile", action="store_true")
    args = parser.parse_intermixed_args()
    w = Workload(**json.loads(args.workload))

    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[args.rank % len(cores)]])
    use_threads(1, "cpu")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    import torch.distributed as dist
    import twin_torch
    from torch.nn.parallel import DistributedDataParallel

    dist.init_process_group("gloo", f"file://{args.store}", world_size=args.ranks, rank=args.rank)
    share = dataclasses.replace(w, batch=len(range(args.rank, w.batch, args.ranks)))
    run = twin_torch.trainer(
        share,
        args.compile,
        "cpu",
        lambda model: DistributedDataParallel(model, gradient_as_bucket_view=True),
    )
    run(2)  # the second step rebuilds the buckets
    # Ranks must take the same steps, so no clock decides how many.
    print(fastest_step(run, STEPS_A_ROUND, round_seconds=0))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
