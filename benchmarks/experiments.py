"""Repeats the published experiments on the names and on the Brown corpus, and prints the tables.

    python3 benchmarks/experiments.py build/fusegrad DATA [names] [brown]

DATA holds names/ and brown/, each with train.txt, val.txt and test.txt. The names take seconds,
and Brown about a quarter of an hour on two cores.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

Report = dict[str, float]

# Validation losses for contexts 1 to 6, in the manner of Karpathy's makemore.
NAMES_COUNTS = (2.453, 2.222, 2.102, 2.152, 2.317, 2.459)
NAMES_MLP = (2.472, 2.242, 2.166, 2.178, 2.229, 2.266)
NAMES_RECIPE = (
    "--embedding 10 --hidden 200 --init normal --optimizer sgd --lr 0.1 --schedule step "
    "--batch 32 --steps 200000 --clip 0 --weight-decay 0 --warmup 0"
)

# The paper's test perplexities are from table 1 of Bengio, Ducharme, Vincent and Jauvin (2003).
TRIGRAM, MLP9 = "Kneser-Ney, context 2", "MLP9: context 4, embedding 30, hidden 100"
BROWN_MODELS = {
    "Interpolated, context 2": ("ngram --context 2 --smoothing interpolated", 336),
    "Interpolated, context 4": ("ngram --context 4 --smoothing interpolated", None),
    TRIGRAM: ("ngram --context 2 --smoothing kneser-ney", 323),
    "Kneser-Ney, context 4": ("ngram --context 4 --smoothing kneser-ney", None),
    MLP9: ("mlp --context 4 --embedding 30 --hidden 100", 276),
    "MLP9 with context 2": ("mlp --context 2 --embedding 30 --hidden 100", None),
    "MLP9 with frozen random embeddings": (
        "mlp --context 4 --embedding 30 --hidden 100 --freeze embedding",
        None,
    ),
    "MLP1: context 4, embedding 60, hidden 50, direct": (
        "mlp --context 4 --embedding 60 --hidden 50 --direct",
        268,
    ),
}
MIXTURE_IN_THE_PAPER = 252


class Lab:
    """Trains runs into one temporary folder."""

    def __init__(self, binary: Path, folder: Path, flags: str) -> None:
        self.binary, self.folder, self.flags = binary, folder, flags.split()

    def fusegrad(self, *arguments: object) -> Report:
        command = [str(word) for word in (self.binary, *arguments, *self.flags, "--json")]
        report: Report = json.loads(subprocess.check_output(command))
        return report

    def train(self, name: str, data: Path, options: str) -> Report:
        model, *rest = options.split()
        files = (data / "train.txt", "--val", data / "val.txt", "--test", data / "test.txt")
        return self.fusegrad("train", model, *files, *rest, "-o", self.folder / name)


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join("" if cell is None else str(cell) for cell in cells) + " |", flush=True)


def print_heading(*titles: str) -> None:
    print()
    print_row(titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")


def names(lab: Lab, data: Path) -> None:
    print_heading("Context", "Add-k", "Published", "MLP", "Published")
    for context, published in enumerate(zip(NAMES_COUNTS, NAMES_MLP, strict=True), 1):
        counts = lab.train(f"counts{context}", data, f"ngram --context {context} --smoothing add-k")
        mlp = lab.train(f"mlp{context}", data, f"mlp --context {context} {NAMES_RECIPE}")
        losses = (counts["val_loss"], published[0], mlp["val_loss"], published[1])
        print_row((context, *(f"{loss:.3f}" for loss in losses)))


def brown(lab: Lab, data: Path) -> None:
    def perplexities(*values: float) -> list[str]:
        return [f"{value:.1f}" for value in values]

    print_heading("Model", "Training", "Validation", "Test", "Test in the paper")
    for name, (options, published) in BROWN_MODELS.items():
        report = lab.train(name, data, f"{options} --format text --tokens word --min-count 4")
        ours = (report[f"{split}_perplexity"] for split in ("train", "val", "test"))
        print_row((name, *perplexities(*ours), published))
        if name == MLP9:
            mix = ("--mix", lab.folder / TRIGRAM)
            files = (data / "val.txt", data / "test.txt")
            ours = (lab.fusegrad("eval", lab.folder / MLP9, f, *mix)["perplexity"] for f in files)
            title = "MLP9 and Kneser-Ney, half and half"
            print_row((title, None, *perplexities(*ours), MIXTURE_IN_THE_PAPER))


def main() -> None:
    corpora = {"names": names, "brown": brown}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpora", nargs="*", help="names or brown; by default both")
    parser.add_argument("--flags", default="", help='more for fusegrad: --flags="--threads 1"')
    args = parser.parse_args()
    if unknown := set(args.corpora) - set(corpora):
        parser.error(f"there is no corpus {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(args.binary.resolve(), Path(folder), args.flags)
        for corpus in args.corpora or corpora:
            corpora[corpus](lab, args.data / corpus)


if __name__ == "__main__":
    main()
