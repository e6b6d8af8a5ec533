"""Trains both models, calibrates them in their shipped form, and writes the files that ship."""

import argparse
from pathlib import Path
from random import Random

import torch
from safetensors.torch import save

from decision_core.reviewers.embedded.cascade import Models, trained_file
from decision_core.reviewers.embedded.judge import SHIPPED
from decision_core.reviewers.embedded.pretrained import LARGE, SMALL, TOKENIZER
from decision_core.reviewers.embedded.text import Reader
from training import calibrate, corpus, examples, scores
from training.fit import fit
from training.network import Network


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default=SHIPPED, help="default: the shipped model's folder")
    add("--epochs", type=int, default=2, help="of each of the two stages (default: 2)")
    add("--leave-out", default="", metavar="PATTERN", help="families not to train on: a regular expression")
    add("--threads", type=int, default=1)
    add("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    torch.set_num_threads(args.threads)
    args.output.mkdir(parents=True, exist_ok=True)
    train, finish = (corpus.read(folder).split(args.leave_out)[0] for folder in ("train", "finish"))
    reader, random = Reader(SMALL.fetch(TOKENIZER)), Random(args.seed)
    for base, frozen_layers, rate in ((LARGE, 3, 8e-4), (SMALL, 0, 1.5e-3)):
        network = Network(base, frozen_layers)
        first = [examples.epoch(train, random) for _ in range(args.epochs)]
        fit(network, first, reader, random, rate, smoothing=0.02)
        last = [examples.finishing_epoch(finish, train, random) for _ in range(args.epochs)]
        # Smoothing blurs the order of very small risks, which is where the allow threshold lies.
        fit(network, last, reader, random, rate / 2, smoothing=0)
        trained = {name: value.half() for name, value in network.trained().items()}
        trained_file(args.output, base).write_bytes(save(trained))
    calibrate.write_stems(args.output, corpus.read("train", "finish").split(args.leave_out)[0])
    calibrate.calibrate(args.output, scores.score(Models(args.output), corpus.read("calibration").lines()))


if __name__ == "__main__":
    main()
