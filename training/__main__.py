"""Trains both models, calibrates them in their shipped form, and writes the files that ship."""

import argparse
from pathlib import Path

from decision_core.reviewers.embedded.cascade import Models
from decision_core.reviewers.embedded.judge import SHIPPED
from decision_core.reviewers.embedded.pretrained import LARGE, SMALL
from training import calibrate, corpus, scores
from training.adapt import Trainer

STAGES = ("large", "small", "finish", "calibrate")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default=SHIPPED, help="default: the shipped model's folder")
    add(
        "--stages",
        nargs="+",
        choices=STAGES,
        default=STAGES,
        help="each builds on what the output folder has",
    )
    add("--epochs", type=int, nargs=2, default=(3, 5), metavar=("LARGE", "SMALL"), help="default: 3 5")
    add("--leave-out", default="", metavar="PATTERN", help="families not to train on: a regular expression")
    add("--seed", type=int, default=0)
    args = parser.parse_args()

    def read(*folders: str) -> corpus.Corpus:
        return corpus.read(*folders).split(args.leave_out)[0]

    args.output.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(args.output, read("train"), args.seed)
    if "large" in args.stages:
        trainer.large(args.epochs[0])
    if "small" in args.stages:
        trainer.small(args.epochs[1])
    if "finish" in args.stages:
        trainer.finish(LARGE, read("finish"), epochs=1, rate=1e-4)
        trainer.finish(SMALL, read("finish"), epochs=3, rate=2e-4)
    if "calibrate" in args.stages:
        calibrate.write_stems(args.output, read("train", "finish"))
        scored = scores.score(Models(args.output), read("calibration").lines())
        calibrate.calibrate(args.output, scored, args.leave_out)


if __name__ == "__main__":
    main()
