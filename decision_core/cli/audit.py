"""`decision-gate audit`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from tqdm import tqdm

from decision_core.audit.bags.batch import Failure, Job, in_processes, on_cluster, run_job
from decision_core.audit.bags.run import Audit, Options
from decision_core.audit.bags.words import audit_lines
from decision_core.reasons import BadInput
from decision_core.storage.policy_data import parse_setting, with_settings
from decision_core.storage.policy_file import load_policy, shipped
from decision_core.storage.text import printable

PROGRESS_AFTER_S = 2.0
_LOGGED_EVERY_S = 10.0


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "bags",
        type=Path,
        nargs="+",
        metavar="BAG",
        help="a bag's folder, or an .mcap, .db3, .zstd or .bag file",
    )
    add("--policy", type=Path, metavar="FILE", help="default: the shipped mobile_base.yaml")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting of the policy")
    add("--json", action="store_true", help="print one JSON line for each bag")
    add("--report", type=Path, metavar="FILE", help="write an HTML page")
    add("--journal", type=Path, metavar="DIR", help="keep the journal, for explain, replay and report")
    add("--types", type=Path, action="append", default=[], metavar="DIR", help="holds PACKAGE/msg/NAME.msg")
    add("--restamp", action="store_true", help="date every message by its receipt, whatever its stamp")
    add(
        "--jobs",
        type=int,
        default=os.cpu_count() or 1,
        metavar="N",
        help="local processes; default: one a core",
    )
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")


def _jobs(args: Namespace) -> list[Job]:
    file = args.policy or shipped("mobile_base.yaml")
    policy = with_settings(load_policy(file), dict(map(parse_setting, args.set))).to_json()
    for output in filter(None, (args.report, args.journal)):
        if inside := next((bag for bag in args.bags if output.resolve().is_relative_to(bag.resolve())), None):
            raise BadInput(f"{output}: would be written into the bag {inside}")
    if args.report and args.report.is_file() and args.report.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"{args.report}: --report would replace it; give a name that ends in .html")
    types, jobs = tuple(folder.absolute() for folder in (*args.types, file.parent)), []
    for number, bag in enumerate(args.bags, start=1):
        journal = args.journal and args.journal.absolute()
        if journal and len(args.bags) > 1:
            journal /= f"{number}_{bag.absolute().name}"
        options = Options(types, journal, story=args.report is not None, restamp=args.restamp)
        jobs.append(Job(bag.absolute() if args.scheduler else bag, policy, options))
    return jobs


def _bar(unit: str, total: int | None = None) -> "tqdm[Any]":
    every_s = 0.1 if sys.stderr.isatty() else _LOGGED_EVERY_S
    return tqdm(
        desc="audit", total=total, unit=unit, delay=PROGRESS_AFTER_S, mininterval=every_s, leave=False
    )


def _with_progress(job: Job) -> Audit | Failure:
    with _bar(" messages") as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        return run_job(job, show)


def _results(jobs: list[Job], args: Namespace) -> Iterator[Audit | Failure]:
    workers = min(args.jobs, len(jobs))
    if workers <= 1 and not args.scheduler:
        yield from map(_with_progress, jobs)
        return
    with _bar(" bags", len(jobs)) as bar:
        for result in on_cluster(jobs, args.scheduler) if args.scheduler else in_processes(jobs, workers):
            if bar.format_dict["elapsed"] > PROGRESS_AFTER_S and sys.stderr.isatty():
                bar.clear()
            yield result
            bar.update()


def run(args: Namespace) -> int:
    status, stories = 0, []
    for result in _results(_jobs(args), args):
        if isinstance(result, Failure):
            status = 2
            print(f"decision-gate: {printable(result.error)}", file=sys.stderr)
            # A line for every bag keeps a batch's output in step with its arguments.
            if args.json and len(args.bags) > 1:
                print(msgspec.json.encode(result).decode(), flush=True)
            continue
        stories += [result.story] if result.story else []
        if args.json:
            fields = {
                name: value for name, value in msgspec.structs.asdict(result).items() if name != "story"
            }
            print(msgspec.json.encode(fields).decode(), flush=True)
        else:
            print("\n".join(map(printable, audit_lines(result))), flush=True)
    if stories:
        from decision_core.report.run import write_report

        write_report(stories, args.report)
    return status
