"""Many audits at once, in local processes or on a Dask cluster. One that fails leaves the others standing."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from msgspec import Struct

from decision_core.audit.bags.files import cause_of
from decision_core.audit.bags.run import Audit, Options, Progress, audit_bag
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput

_CONNECT_S = 10


class Job(Struct, frozen=True):
    """The policy travels as JSON, since its compiled conditions cannot."""

    bag: Path
    policy: str
    options: Options


class Failure(Struct, frozen=True):
    bag: str
    error: str


def _failure(job: Job, cause: str) -> Failure:
    return Failure(str(job.bag), f"{job.bag}: {cause}")


def run_job(job: Job, progress: Progress | None = None) -> Audit | Failure:
    try:
        return audit_bag(job.bag, Policy.from_json(job.policy), job.options, progress)
    except BadInput as error:
        return Failure(str(job.bag), str(error))
    except OSError as error:
        return _failure(job, f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}")
    except Exception as error:
        return _failure(job, f"the audit failed: {type(error).__name__}: {cause_of(error)}")


def in_processes(jobs: Sequence[Job], workers: int) -> Iterator[Audit | Failure]:
    """In the order of `jobs`. A worker that dies takes its pool along, so what is left runs one by one."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        for job, future in [(job, pool.submit(run_job, job)) for job in jobs]:
            try:
                yield future.result()
            except BrokenProcessPool:
                yield from in_processes([job], 1) if len(jobs) > 1 else [_failure(job, "its process died")]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def on_cluster(jobs: Sequence[Job], scheduler: str) -> Iterator[Audit | Failure]:
    """In the order of `jobs`. The workers need this package, and the bags under the same paths."""
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("--scheduler needs Dask: pip install 'decision-gate[dask]'") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"{scheduler}: no Dask scheduler answers: {cause_of(error)}") from None
    with client:
        for job, future in [(job, client.submit(run_job, job, pure=False)) for job in jobs]:
            try:
                yield future.result()
            except Exception as error:
                yield _failure(job, f"its worker failed: {type(error).__name__}: {cause_of(error)}")
