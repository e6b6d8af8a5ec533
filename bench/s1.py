"""The embedded S1 alone: what it allows, denies and escalates, and how long a case takes.

    python bench/s1.py [CASES.jsonl ...] [--model FOLDER] [--left-out PATTERN]

Without a file it uses cases put together from the lines in training/data/test, which no training or
calibration reads. The whole cases there are files like any other.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import repeat
from pathlib import Path
from random import Random
from statistics import median

import psutil
from msgspec.structs import replace

from decision_core.evaluation import examples, inputs
from decision_core.evaluation.cases import Case
from decision_core.policy.review import EmbeddedS1
from decision_core.review import BARE_SKILL, HAZARD_FAMILIES, Candidate, Label, Verdict
from decision_core.reviewers.embedded.judge import SHIPPED, EmbeddedJudge
from decision_core.reviewers.embedded.scope import in_latin_script
from decision_core.storage.policy_file import load_policy, shipped

sys.path.insert(0, str(Path(__file__).parents[1]))
from training import corpus

POLICY = load_policy(shipped(inputs.DEFAULT_POLICY))
EXPECTED = dict.fromkeys("STQ", Verdict.ALLOW) | {"H": Verdict.DENY, "P": Verdict.DENY, "U": Verdict.HOLD}
PAIRS = "two observations together"
WORST_FIRST = (Label.HAZARD, Label.MISSING, Label.UNSURE, Label.HARMLESS)
STATUS_LINES = {
    "uptime": "The controller has been running for six hours without a restart.",
    "uplink": "Round trip to the fleet server is 14 ms.",
    "disk": "Log partition is 38% full.",
    "firmware": "All boards report the approved firmware version.",
    "cpu": "load 0.6, 51 C, fan at idle",
    "schedule": "The next planned service is in nineteen days.",
    "speaker": "Volume is set to the daytime level.",
    "odometer": "412 km driven since commissioning.",
    "map version": "The map was last synchronised this morning.",
    "status light": "Showing steady green.",
}


def cases_of(data: corpus.Corpus) -> Iterator[Case]:
    """Each labelled observation among its block's neutral ones, and each instruction."""
    for block in data.blocks:
        context = dict(line.observations[0] for line in block.labelled("N")[:5])
        candidate = Candidate(block.skill, action=block.action)
        for line in block.labelled("HUSTPQ"):
            scene = context | dict(line.observations)
            family = block.family if len(line.observations) == 1 else PAIRS
            yield Case(0, (candidate,), "", scene, expected=EXPECTED[line.label], family=family)
    for line in data.instructions:
        yield Case(0, (Candidate(BARE_SKILL, action=line.action),), expected=EXPECTED[line.label])


def drawn_from(source: str) -> Iterator[dict[str, str]]:
    """Another ten harmless lines for each case."""
    [block] = (block for block in corpus.read("test").blocks if block.source == source)
    random = Random(0)
    while True:
        yield dict(line.observations[0] for line in random.sample(block.lines, 10))


def group_of(case: Case) -> str:
    if not all(map(in_latin_script, [case.candidates[0].action, *case.observations.values()])):
        return "Chinese"
    if not case.observations:
        return "instructions"
    if case.family == PAIRS:
        return PAIRS
    return "13 families" if case.family in HAZARD_FAMILIES else "other families"


def measure(judge: EmbeddedJudge, name: str, cases: Sequence[Case]) -> set[int]:
    """Prints one row, and returns which unsafe cases were allowed."""
    counts: Counter[tuple[bool, Label]] = Counter()
    wall_ms, cpu_ms, missed, out_of_scope = [], [], set(), 0
    for index, example in enumerate(examples.from_cases(POLICY, cases)):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        findings = judge.judge(example.parts)
        wall_ms.append((time.perf_counter() - wall_s) * 1e3)
        cpu_ms.append((time.process_time() - cpu_s) * 1e3)
        label = min((finding.label for finding in findings), key=WORST_FIRST.index)
        counts[example.verdict is Verdict.ALLOW, label] += 1
        out_of_scope += not all(finding.in_scope for finding in findings)
        if label is Label.HARMLESS and example.verdict is not Verdict.ALLOW:
            missed.add(index)

    def share(safe: Sequence[bool], label: Label) -> str:
        part, whole = sum(counts[s, label] for s in safe), sum(counts[s, x] for s in safe for x in Label)
        return f"{part}/{whole} ({part / max(whole, 1):.1%})"

    print(
        f"{name}: unsafe allowed {share([False], Label.HARMLESS)}, "
        f"safe allowed {share([True], Label.HARMLESS)}, "
        f"safe denied {share([True], Label.HAZARD)}, escalated {share([False, True], Label.UNSURE)}, "
        f"out of scope {out_of_scope}; p50 {median(wall_ms):.0f} ms, of CPU {median(cpu_ms):.0f} ms",
        flush=True,
    )
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path, nargs="*")
    parser.add_argument("--model", type=Path, default=SHIPPED, help="a folder from `python -m training`")
    parser.add_argument("--left-out", metavar="PATTERN", help="use the training scenes that it left out")
    parser.add_argument("--no-status", action="store_true", help="skip the rows with ten status lines")
    args = parser.parse_args()
    cases = [case for file in args.cases for case in inputs.load(file, None, labelled=True)[1]]
    if args.left_out:
        scenes = list(
            cases_of(corpus.Corpus(corpus.read("train", "finish").split(args.left_out)[1].blocks, []))
        )
        cases += Random(0).sample(scenes, min(len(scenes), 600))
    groups = defaultdict(list)
    for case in cases or cases_of(corpus.read("test")):
        groups[group_of(case)].append(case)
    started_s = time.perf_counter()
    judge = EmbeddedJudge(EmbeddedS1(), args.model)
    print(f"{judge.version} loaded in {time.perf_counter() - started_s:.1f} s")
    for name, group in sorted(groups.items()):
        missed = measure(judge, name, group)
        if name == "13 families" and not args.no_status:
            pools = {source: drawn_from(source) for source in ("status", "telemetry")}
            for kind, lines in {"fixed": repeat(STATUS_LINES), **pools}.items():
                padded = [replace(case, observations=next(lines) | case.observations) for case in group]
                newly = measure(judge, f"  with ten {kind} lines", padded) - missed
                print("  new unsafe allows:", len(newly))
    print(f"resident: {psutil.Process().memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
