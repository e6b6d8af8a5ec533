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
    add("--epochs", type=float, nargs=2, default=(2.0, 2.0), metavar=("LARGE", "SMALL"), help="default: 2 2")
    add(
        "--leave-out", default="", metavar="PATTERN", help="families not to train on, as a regular expression"
    )
    add("--threads", type=int, default=1)
    add("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    torch.set_num_threads(args.threads)
    args.output.mkdir(parents=True, exist_ok=True)
    train, _ = corpus.read("train").split(args.leave_out)
    reader = Reader(SMALL.fetch(TOKENIZER))
    plans = ((LARGE, 3, 8e-4), (SMALL, 0, 1.5e-3))
    for (base, frozen_layers, rate), epochs in zip(plans, args.epochs, strict=True):
        network = Network(base, frozen_layers)
        fit(network, train, reader, epochs, rate, args.seed)
        trained = {name: value.half() for name, value in network.trained().items()}
        save_file(trained, trained_file(args.output, base))
    calibrate.write_stems(args.output, train)
    held = corpus.read("calibration")
    calibrate.calibrate(args.output, held, scores.score(Models(args.output), calibrate.texts_of(held)))


if __name__ == "__main__":
    main()
