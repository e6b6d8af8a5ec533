"""Finds what a user asks about in a journal: everything in a run, one decision, or one moment."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

from msgspec import json

from decision_core.actions.recorder import COMMAND_ROWS, VOID, CommandRow
from decision_core.audit.explain_moment import capture, describe_moment
from decision_core.audit.explain_words import Line, section, values_text
from decision_core.audit.replay import Replay, Result
from decision_core.audit.story import Story
from decision_core.audit.story_entries import Decided, Happening
from decision_core.decisions import Decision
from decision_core.effects import Drive
from decision_core.engine import Engine
from decision_core.events import Event
from decision_core.reasons import BadInput
from decision_core.storage.journal.folders import parts_of
from decision_core.storage.journal.reader import Item, Problem, Step, find_runs, read_run
from decision_core.storage.journal.records import Opening
from decision_core.storage.ledger import FILE_NAME, Ledger

Measure = Callable[[Opening, Event], float]
"""Where an event lies on the scale that a user asks by."""
_BEYOND_END = 1.0


def since_start_s(opening: Opening, event: Event) -> float:
    return event.steady_s - (opening.origin_s or 0.0)


def wall_s(opening: Opening, event: Event) -> float:
    return opening.started_ns / 1e9 + since_start_s(opening, event)


def ros_s(_: Opening, event: Event) -> float:
    return event.ros_s


def _seq(_: Opening, event: Event) -> float:
    return event.seq


def wall_text(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).astimezone().isoformat(timespec="milliseconds")


def tell_run(run: Path, state: Path | None = None) -> tuple[Story, Result]:
    """Replays the run, which both verifies it and gives each intervention the values that it read."""
    story, replay = Story(run.name), Replay()
    result, problems, names = replay.result, 0, set()
    for event, effects in replay.steps(read_run(run)):
        if len(result.problems) > problems:
            problems = len(result.problems)
            story.interrupt()
        story.origin_s = replay.origin_s
        story.add(event, effects, replay.engine)
        if replay.engine:
            names.add(replay.engine.state.world.run)
    story.close()
    story.notes += [f"Incomplete: {problem}" for problem in result.problems] + result.notes
    if result.mismatches:
        story.notes.append(f"Not verified: {result.mismatches} steps are decided differently on replay")
    if opening := replay.opening:
        story.about += [f"started {wall_text(opening.started_ns / 1e9)}"]
        story.about += [f"{name} {version}" for name, version in opening.versions.items()]
    story.about += [f"replayed and verified ({result.events} events)"] * result.verified
    if not result.complete:
        story.happenings += _only_in_ledger(story, names, state or _state_folder(run))
    return story, result


def _state_folder(run: Path) -> Path:
    return (run.parent if run.is_file() else run).absolute().parent.parent


def _only_in_ledger(story: Story, runs: set[str], state: Path) -> Iterator[Happening]:
    """A command is in the ledger before it is sent, so one that the journal lost is still on record."""
    if not (state / FILE_NAME).is_file():
        return
    try:
        with closing(Ledger(state, read_only=True)) as ledger:
            rows = [row for row in ledger.rows(only_open=False) if row.kind == COMMAND_ROWS]
    except BadInput as error:
        story.notes.append(f"The ledger cannot be read: {error}")
        return
    for row in rows:
        command = json.decode(row.json, type=CommandRow)
        known, question = story.decisions.get(command.decision), command.question
        ours = any(command.decision.startswith(f"{run}-") for run in runs)
        if ours and command.state != VOID and not (known and known.decision.command):
            details = [
                f"{command.proposer}: {question.skill}({values_text(question.params)}), {command.state}",
                *(f"{seen.subject}: {seen.text}" for seen in question.observations),
                f"hash {command.hash}",
            ]
            yield Happening(row.key, story.end_s, "in the ledger only: it may have been sent", details)


def explain_id(path: Path, name: str, state: Path | None = None) -> list[Line]:
    """Velocities and goals are numbered within their run, so the newest run that has the id answers."""
    runs = find_runs(path)[::-1]
    for run in runs:
        if number := re.fullmatch(r"v(\d{1,18})", name):
            lines = _moment(run, _seq, int(number[1]), beyond=0.0)
        elif re.fullmatch(r"g\d+(-\d+)?", name):
            lines = _entry(run, name, state)
        else:
            lines = _decision(run, name)
        if lines:
            return lines
    for run in runs if "." in name else ():
        if lines := _entry(run, name, state):
            return lines
    raise BadInput(f"{path}: it holds no decision {name!r}; leave the id out for a list")


def explain_time(path: Path, measure: Measure, time_s: float) -> list[Line]:
    for run in reversed(find_runs(path)):
        if lines := _moment(run, measure, time_s, _BEYOND_END):
            return lines
    raise BadInput(f"{path}: nothing is recorded at that time; leave the time out for a list")


def _entry(run: Path, name: str, state: Path | None) -> list[Line]:
    story, _ = tell_run(run, state)
    found = [entry for entry in story.entries() if entry.row().id == name]
    return (
        [Line(f"{name} in {run.name}"), *found[0].outline(), *section("Notes", story.notes)] if found else []
    )


def _decision(run: Path, name: str) -> list[Line]:
    """By its id, its command or its request. A search of the encoded effects spares decoding the rest."""
    found, problems, needle = None, [], name.encode(errors="replace")
    for item in read_run(run):
        if isinstance(item, Problem):
            problems.append(str(item))
        elif isinstance(item, Opening):
            opening = item
        elif needle in bytes(item.encoded) or (found and found.decision.id.encode() in bytes(item.encoded)):
            for each in item.effects:
                if isinstance(each, Decision) and name in (each.id, each.command, each.request):
                    end_s = wall_s(opening, item.event)
                    found = Decided(end_s - (each.trail[-1].after_s if each.trail else 0.0), end_s, each)
    if found is None:
        return []
    title = Line(f"{found.decision.id} in {run.name}, at {wall_text(found.start_s)}")
    return [title, *found.outline(), *section("The journal is incomplete", problems)]


def _begins_by(part: Path, measure: Measure, target: float) -> bool:
    items = read_run(part)
    opening, step = next(items, None), next(items, None)
    return isinstance(opening, Opening) and isinstance(step, Step) and measure(opening, step.event) <= target


def _moment(run: Path, measure: Measure, target: float, beyond: float) -> list[Line]:
    """Replays only the part that holds the moment, and only as far as that."""
    parts = [run] if run.is_file() else parts_of(run)
    part = next((each for each in reversed(parts) if _begins_by(each, measure, target)), None)
    if part is None:
        return []
    story, replay, drive, last = Story(run.name), Replay(), None, None
    engine: Engine | None = None

    def is_due(item: Item) -> bool:
        return not (
            isinstance(item, Step) and replay.opening and measure(replay.opening, item.event) > target
        )

    for last, effects in replay.steps(takewhile(is_due, read_run(part))):
        engine, story.origin_s = replay.engine, replay.origin_s
        story.add(last, effects)
        drive = next((each for each in effects if isinstance(each, Drive)), drive)
    if last is None or (opening := replay.opening) is None or target - measure(opening, last) > beyond:
        return []
    when = f"{replay.at_s:.3f} s ({wall_text(wall_s(opening, last))}, ROS time {last.ros_s:.3f})"
    lines = [Line(f"Event {last.seq} in {opening.run}, at {when}")]
    lines += [line for each in story.happenings if each.id == f"v{last.seq}" for line in each.outline()]
    if engine and engine.motion and drive is None:
        motion = engine.state.motion
        drive = Drive(motion.sent, motion.layer, None, motion.reasons)
    lines += describe_moment(capture(drive, engine)) if drive else []
    lines += section("Holds", map(str, engine.status().holds if engine else ()))
    # The whole of a decision comes only with its end, which may lie after this moment.
    names = list(engine.state.actions.proposals if engine else ())
    for name in names or ([] if measure is _seq else list(story.decisions)[-1:]):
        lines += section("Under way" if names else "The latest proposal before it", _decision(run, name))
    doubts = replay.result.problems + [f"{each.id}: {each.text}" for each in replay.result.differences[:1]]
    return lines + section("The journal is not verified up to here", doubts)
