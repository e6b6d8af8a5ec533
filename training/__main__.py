"""Trains both models, calibrates them in their shipped form, and writes the files that ship."""

import argparse
from pathlib import Path

import torch
from safetensors.torch import save_file

from decision_core.reviewers.embedded.cascade import Models, trained_file
from decision_core.reviewers.embedded.judge import SHIPPED
from decision_core.reviewers.embedded.pretrained import LARGE, SMALL, TOKENIZER
from decision_core.reviewers.embedded.text import Reader
from training import calibrate, corpus, scores
from training.fit import fit
from training.network import Network


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default=SHIPPED, help="default: the shipped model's folder")
    add(
        "--epochs", type=float, nargs=2, default=(2.0, 1.5), metavar=("SMALL", "LARGE"), help="default: 2 1.5"
    )
    add(
        "--leave-out", default="", metavar="PATTERN", help="families not to train on, as a regular expression"
    )
    add("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    torch.set_num_threads(1)  # The large products run in NumPy, whose threads would fight with torch's.
    args.output.mkdir(parents=True, exist_ok=True)
    train, _ = corpus.read("train").split(args.leave_out)
    reader = Reader(SMALL.fetch(TOKENIZER))
    # The large model is only asked about what the small one finds hard, which is seldom a neutral line.
    plans = ((SMALL, 2, 1.3e-3, train), (LARGE, 6, 1e-3, train.with_fewer_neutrals(0.3)))
    for (base, frozen_layers, rate, data), epochs in zip(plans, args.epochs, strict=True):
        network = Network(base, frozen_layers)
        fit(network, data, reader, epochs, rate, args.seed)
        trained = {name: value.half() for name, value in network.trained().items()}
        save_file(trained, trained_file(args.output, base))
    calibrate.write_stems(args.output, train)
    lines = calibrate.lines_of(corpus.read("calibration"))
    calibrate.calibrate(args.output, scores.score(Models(args.output), lines))


if __name__ == "__main__":
    main()
