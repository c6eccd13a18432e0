"""Runs every check of the GPU back end that needs a card, each with a time limit.

    python3 benchmarks/peers/check_gpu.py build [CHECK...]

The Python needs PyTorch and JAX for CUDA, and compute-sanitizer must be on the path. A CHECK is
the start of a name that --list shows. Each line of output comes at once, with the seconds since
its check began, so that a slow check can be told from one that hangs. Exits 1 unless all pass.
"""

from __future__ import annotations

import argparse
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from workloads import CUDA_GOALS

PEERS = Path(__file__).resolve().parent
CUDA = ("--device", "cuda")
# Under a sanitizer, these would take too long or report the failed allocation that they expect.
UNSANITIZED = "*RandomPrograms*:*TooLittleMemory*"


@dataclass(frozen=True)
class Check:
    name: str
    seconds: float
    command: tuple[object, ...]


def all_checks(build: Path) -> list[Check]:
    fusegrad, tests = build / "fusegrad", build / "tests" / "gpu_tests"
    checks = [
        Check("card", 60, (fusegrad, "bench", "mlp", *CUDA, "--seconds", 0.1)),
        Check("tests", 300, (tests, "--gtest_filter=*/card")),
    ]
    for model in ("mlp", "gpt"):
        parity = (sys.executable, PEERS / "parity.py", fusegrad, model, "--flags=--device cuda")
        checks.append(Check(f"parity-{model}", 540, parity))
    for tool in ("memcheck", "racecheck", "synccheck"):
        sanitizer = ("compute-sanitizer", "--tool", tool, "--error-exitcode", 1)
        chosen = f"--gtest_filter=*/card:-{UNSANITIZED}"
        checks.append(Check(f"sanitizer-{tool}", 300, (*sanitizer, tests, chosen)))
    for workload in CUDA_GOALS:
        race = (sys.executable, PEERS / "race.py", fusegrad, workload, *CUDA)
        checks.append(Check(f"race-{workload}", 420, race))
    return checks


def run(check: Check, seconds: float) -> str:
    """Returns the verdict. Past the limit, ends the command and all that it started."""
    command = list(map(str, check.command))
    print(f"\n== {check.name}: {shlex.join(command)}", flush=True)
    start = time.monotonic()
    try:
        process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,
        )
    except OSError as error:
        return f"cannot start: {error}"

    def relay() -> None:
        for line in process.stdout or ():
            print(f"{time.monotonic() - start:6.1f}  {line.rstrip()}", flush=True)

    reader = threading.Thread(target=relay, daemon=True)
    reader.start()
    try:
        verdict = "failed" if process.wait(seconds) else "passed"
    except subprocess.TimeoutExpired:
        verdict = "timed out"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    reader.join(timeout=5)
    return f"{verdict} after {time.monotonic() - start:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path, help="the folder with fusegrad and tests/gpu_tests")
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="default: all")
    parser.add_argument("--list", action="store_true", help="show the checks and their limits")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="a limit for them all")
    args = parser.parse_args()
    card, *others = all_checks(args.build.resolve())
    for prefix in args.checks:
        if not any(check.name.startswith(prefix) for check in (card, *others)):
            parser.error(f"no check's name starts with '{prefix}'")
    # Without a card the tests would skip and pass, so that check always runs.
    checks = [card, *(c for c in others if c.name.startswith(tuple(args.checks) or ""))]
    if args.list:
        print("\n".join(f"{check.name:20} {check.seconds:4.0f} s" for check in checks))
        return

    deadline = time.monotonic() + args.seconds
    verdicts = dict.fromkeys(checks, "not run")
    for check in checks:
        if (left := deadline - time.monotonic()) <= 0:
            break
        verdicts[check] = run(check, min(check.seconds, left))
        print(f"== {check.name}: {verdicts[check]}", flush=True)
        if not verdicts[card].startswith("passed"):
            break
    print("", *(f"{check.name:20} {verdict}" for check, verdict in verdicts.items()), sep="\n")
    sys.exit(0 if all(verdict.startswith("passed") for verdict in verdicts.values()) else 1)


if __name__ == "__main__":
    main()
