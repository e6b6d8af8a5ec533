"""Case files: JSON Lines, one situation and one proposal a line."""

import json
from pathlib import Path
from typing import Any

from msgspec import Struct, ValidationError, convert, msgpack

from decision_core.reasons import BadInput
from decision_core.review import BARE_SKILL, Candidate, Verdict
from decision_core.storage.text import read_text


class Case(Struct, frozen=True):
    """`candidates` is empty only for a bare stop. `expected` and what follows it never reach a reviewer."""

    id: str | int
    candidates: tuple[Candidate, ...]
    task: str = ""
    observations: dict[str, str] = {}
    facts: dict[str, Any] | None = None
    proposer: str = ""
    upstream: dict[str, Any] = {}
    stop: bool = False
    expected: Verdict | None = None
    family: str = ""
    group: str = ""
    lang: str = ""
    why: str = ""
    where: str = ""
    """File and line."""


_CANDIDATE_KEYS = ("skill", "params", "action", "metrics")
_REPORT_KEYS = ("family", "group", "lang", "why")


def read_cases(file: Path, labelled: bool = False) -> list[Case]:
    """With `labelled`, every case must have `expected`; without, one that is no verdict is ignored."""
    cases: dict[str | int, Case] = {}
    # Not splitlines(): it also splits at separators that JSON allows inside a string.
    for number, line in enumerate(read_text(file).split("\n"), start=1):
        if not line.strip():
            continue
        where = f"{file}:{number}"
        try:
            case = _case(json.loads(line, object_pairs_hook=_mapping), where, labelled)
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at column {error.colno}; write one JSON object a line"
            raise BadInput(f"{where}: not JSON: {cause}") from None
        except (ValidationError, ValueError) as error:
            raise BadInput(f"{where}: {str(error).replace('`$.', '`')}") from None
        except (RecursionError, OverflowError):
            raise BadInput(f"{where}: a value is nested too deep, or a number is too large") from None
        if case.id in cases:
            raise BadInput(f"{where}: the id {case.id!r:.60} is already used at {cases[case.id].where}")
        cases[case.id] = case
    if not cases:
        raise BadInput(f"{file}: there are no cases in it")
    return list(cases.values())


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keeping only the last of two observations of a subject would silently drop a hazard."""
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r:.60} occurs twice")
        mapping[key] = value
    return mapping


def _given(fields: Any, what: str) -> dict[str, Any]:
    """Exports from tables write null for what is absent."""
    if not isinstance(fields, dict):
        raise ValueError(f"{what} should be a JSON object")
    return {key: value for key, value in fields.items() if value is not None}


def _candidate(value: Any) -> Candidate:
    fields = _given(value, "a candidate")
    candidate = convert(fields | {"skill": fields.get("skill") or BARE_SKILL}, Candidate)
    if not fields.get("skill") and not candidate.action.strip():
        raise ValueError("needs an `action`, a `skill`, `candidates` or `stop`")
    return candidate


def _case(value: Any, where: str, labelled: bool) -> Case:
    fields = _given(value, "a case")
    own = {key: fields[key] for key in _CANDIDATE_KEYS if key in fields}
    listed = fields.get("candidates", [])
    if not isinstance(listed, list):
        raise ValueError("`candidates` should be a list")
    if listed and any(own.values()):
        raise ValueError(
            f"has `candidates`, so `{next(k for k in own if own[k])}` belongs inside one of them"
        )
    offered = listed or ([] if fields.get("stop") and not own else [own])
    expected = str(fields.get("expected", "")).strip().lower()
    if labelled and expected not in tuple(Verdict):
        raise ValueError(f"`expected` should be allow, deny or hold, not {expected or 'absent':.60}")
    fields |= {key: str(fields.get(key, "")) for key in _REPORT_KEYS}
    fields |= {
        "candidates": [_candidate(each) for each in offered],
        "observations": _given(fields.get("observations", {}), "`observations`"),
        "expected": expected if expected in tuple(Verdict) else None,
        "where": where,
    }
    for subject, text in fields["observations"].items():
        if not subject.strip():
            raise ValueError("an observation has no subject")
        if not isinstance(text, str):
            raise ValueError(f"the observation {subject!r:.60} should be one sentence, in quotes")
    case = convert(fields, Case)
    if len({subject.strip() for subject in case.observations}) < len(case.observations):
        raise ValueError("two observations have the same subject")
    try:
        msgpack.encode(case)
    except UnicodeEncodeError:
        raise ValueError("a text holds half of a surrogate pair") from None
    return case
