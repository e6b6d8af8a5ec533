"""The folder of all runs: each run's parts and `metadata.yaml`, who is writing, and the disk budget."""

import fcntl
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from decision_core.storage.journal.parts import Cut, Damaged, PartWriter, is_part, read_part
from decision_core.storage.journal.records import FORMAT, TOPIC, TYPE

METADATA = "metadata.yaml"
_RUN = re.compile(r"run_(\d{6,})_\d{8}T\d{6}Z")
_PART = re.compile(r"part_(\d{6,})\.mcap")


class Listed(Struct, frozen=True):
    """A finished part, as `metadata.yaml` describes it."""

    first_ns: int
    duration_ns: int
    count: int


def part_name(index: int) -> str:
    return f"part_{index:06}.mcap"


def _numbered(folder: Path, pattern: re.Pattern[str]) -> list[tuple[int, Path]]:
    return sorted((int(name[1]), path) for path in folder.iterdir() if (name := pattern.fullmatch(path.name)))


def parts_of(run: Path) -> list[Path]:
    return [path for _, path in _numbered(run, _PART) if path.is_file()]


def runs_of(root: Path) -> list[Path]:
    """Oldest first. Runs are numbered because a robot's wall clock may start anywhere."""
    return [path for _, path in _numbered(root, _RUN) if path.is_dir()]


def new_run(root: Path, started: str) -> tuple[Path, int]:
    """A run's folder, and the descriptor whose lock tells other gates that it is live."""
    root.mkdir(parents=True, exist_ok=True)
    with _locked(root, fcntl.LOCK_EX):
        number = max((number for number, _ in _numbered(root, _RUN)), default=0) + 1
        run = root / f"run_{number:06}_{started}"
        run.mkdir()
        descriptor = os.open(run, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    return run, descriptor


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def _is_live(run: Path) -> bool:
    try:
        with _locked(run, fcntl.LOCK_SH | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


def listed_parts(run: Path) -> dict[str, Listed] | None:
    """None where `metadata.yaml` is absent, or no longer as the gate wrote it."""
    try:
        return {
            file["path"]: Listed(
                file["starting_time"]["nanoseconds_since_epoch"],
                file["duration"]["nanoseconds"],
                file["message_count"],
            )
            for file in json.loads((run / METADATA).read_bytes())["rosbag2_bagfile_information"]["files"]
        }
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def _span(first_ns: int, duration_ns: int, count: int) -> dict[str, object]:
    return {
        "starting_time": {"nanoseconds_since_epoch": first_ns},
        "duration": {"nanoseconds": duration_ns},
        "message_count": count,
    }


def write_metadata(run: Path, parts: dict[str, Listed]) -> None:
    """Version 5 is one that every ROS 2 release since Humble reads. JSON is YAML too."""
    first_ns = min((part.first_ns for part in parts.values()), default=0)
    last_ns = max((part.first_ns + part.duration_ns for part in parts.values()), default=0)
    count = sum(part.count for part in parts.values())
    topic = {"name": TOPIC, "type": TYPE, "serialization_format": "cdr", "offered_qos_profiles": ""}
    information = {
        "version": 5,
        "storage_identifier": "mcap",
        **_span(first_ns, last_ns - first_ns, count),
        "topics_with_message_count": [{"topic_metadata": topic, "message_count": count}],
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": sorted(parts),
        "files": [
            {"path": name, **_span(part.first_ns, part.duration_ns, part.count)}
            for name, part in sorted(parts.items())
        ],
        "custom_data": {"decision_gate_journal": str(FORMAT)},
    }
    draft = run / f"{METADATA}.new"
    draft.write_text(json.dumps({"rosbag2_bagfile_information": information}, indent=1) + "\n")
    draft.replace(run / METADATA)


def list_part(path: Path, written: PartWriter) -> None:
    part = Listed(written.first_ns, written.last_ns - written.first_ns, written.count)
    write_metadata(path.parent, (listed_parts(path.parent) or {}) | {path.name: part})


def make_room(own_run: Path, keep_bytes: int) -> None:
    """Deletes the oldest parts until `keep_bytes` are left, sparing live runs and all that is not a part."""
    with _locked(own_run.parent, fcntl.LOCK_EX):
        sizes: dict[Path, int] = {}
        for run in runs_of(own_run.parent):
            with suppress(PermissionError):  # another user's run
                sizes |= {part: part.stat().st_size for part in parts_of(run) if is_part(part)}
        excess = sum(sizes.values()) - keep_bytes
        for part, size in sizes.items():
            run = part.parent
            if excess <= 0:
                return
            if run != own_run and (_is_live(run) or not os.access(run, os.W_OK)):
                continue
            part.unlink()
            excess -= size
            if run != own_run and not parts_of(run):
                (run / METADATA).unlink(missing_ok=True)
                with suppress(OSError):  # someone keeps other files there
                    run.rmdir()
            elif (listed := listed_parts(run)) is not None:
                listed.pop(part.name, None)
                write_metadata(run, listed)


def index_torn_parts(root: Path) -> None:
    """Gives the parts that a crash left an index, which other MCAP tools need. They still lack a closing."""
    with _locked(root, fcntl.LOCK_EX):
        for run in runs_of(root):
            with suppress(OSError, Damaged):  # such a part stays as it is, and reads as far as it did
                if not _is_live(run) and (listed := listed_parts(run)) is not None:
                    for part in parts_of(run):
                        if part.name not in listed and is_part(part):
                            _index(part)


def _index(part: Path) -> None:
    draft = part.with_suffix(".new")
    draft.unlink(missing_ok=True)
    writer = PartWriter(draft)
    try:
        with suppress(Cut):
            for time_ns, record in read_part(part):
                writer.add(time_ns, record)
        writer.finish()
        if writer.count:
            draft.replace(part)
            list_part(part, writer)
    finally:
        writer.abandon()
        draft.unlink(missing_ok=True)
