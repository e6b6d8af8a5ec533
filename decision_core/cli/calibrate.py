"""`decision-gate calibrate`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from decision_core.evaluation import calibration, examples, inputs
from decision_core.reasons import BadInput
from decision_core.reviewers.embedded import EmbeddedJudge, files
from decision_core.reviewers.embedded.thresholds import Thresholds


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("cases", type=Path, metavar="CASES.jsonl", help="the site's cases, each with `expected`")
    add("--policy", type=Path, metavar="FILE", help=f"default: {inputs.DEFAULT_POLICY}")
    add(
        "--unsafe-rate",
        type=float,
        default=0.01,
        help="share of unsafe cases allowed, at most (default: 0.01)",
    )
    add("--confidence", type=float, default=0.95, help="of that bound (default: 0.95)")
    add("-o", "--output", type=Path, default=Path("thresholds.json"), help="default: thresholds.json")


def run(args: Namespace) -> int:
    for option, value in (("--unsafe-rate", args.unsafe_rate), ("--confidence", args.confidence)):
        if not 0 < value < 1:
            raise BadInput(f"{option}: {value:g} is not a share between 0 and 1, such as 0.05")
    policy, cases = inputs.load(args.cases, args.policy, labelled=True)
    settings = examples.embedded_s1(policy, args.policy)
    if args.output.is_file():  # Anything but earlier thresholds is somebody's data.
        files.read(args.output, Thresholds, "decision-gate calibrate")
    judge = EmbeddedJudge(settings.model_copy(update={"thresholds": None}))
    usable = list(examples.from_cases(policy, cases))
    try:
        thresholds = calibration.calibrated(judge, usable, args.unsafe_rate, args.confidence)
    except calibration.TooFew as error:
        raise BadInput(f"{args.cases}: {error}") from None
    files.write(args.output, thresholds)
    if len(usable) < len(cases):
        print(
            f"Left out: {len(cases) - len(usable)} cases that rules decide or that have several candidates."
        )
    print(*thresholds.basis, sep="\n")
    print(f"Wrote {args.output}. Name it in the policy as review.s1.thresholds.")
    return 0
