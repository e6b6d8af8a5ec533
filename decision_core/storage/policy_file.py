"""Loading a policy file, with errors that name file, line and cause."""

from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from decision_core.policy import model
from decision_core.policy.expressions import dig
from decision_core.policy.references import did_you_mean
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput
from decision_core.storage.yaml_file import Document, read_yaml

_PATTERNS = {
    model.NAME_PATTERN: "a name of letters, digits and _",
    model.DOTTED_PATTERN: "a name of letters, digits, _ and dots",
    model.TOKEN_PATTERN: "a name of ASCII letters, digits and _",
    model.TOPIC_PATTERN: "a ROS name, such as robot/scan",
    model.TYPE_PATTERN: "a ROS type, such as std_msgs/msg/Bool",
}
_KINDS = {"model_type": "a mapping", "dict_type": "a mapping", "tuple_type": "a list"}
_S1_FILES = ("weights", "thresholds", "lessons")


def shipped(name: str) -> Path:
    """A policy that comes with the gate, such as `mobile_base.yaml`."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "config"
    return (installed if installed.is_dir() else package.parent / "config") / name


def load_policy(file: Path) -> Policy:
    document = read_yaml(file)
    if document.data is None:
        raise BadInput(f"{file}:1: the file is empty")
    _anchor_files(document)
    try:
        return Policy.model_validate(document.data)
    except model.Misfit as misfit:
        raise document.fault(misfit.path, str(misfit)) from None
    except ValidationError as invalid:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise document.fault(_path(error, document), _cause(error)) from None


def _anchor_files(document: Document) -> None:
    """Files that a policy names are found beside it, wherever the node was started."""
    s1 = dig(document.data, ("review", "s1"))
    for key in _S1_FILES if isinstance(s1, dict) else ():
        if isinstance(s1.get(key), str):
            s1[key] = str(document.file.resolve().parent / Path(s1[key]).expanduser())


def _path(error: ErrorDetails, document: Document) -> model.Path:
    """The error's location without the steps that only pydantic has, such as a union's member."""
    path: model.Path = ()
    for index, key in enumerate(error["loc"], start=1):
        if (*path, key) in document.lines or (error["type"] == "missing" and index == len(error["loc"])):
            path = (*path, key)
    return path


def _cause(error: ErrorDetails) -> str:
    kind, context, given = error["type"], error.get("ctx", {}), error["input"]
    if kind == "extra_forbidden":
        return f"unknown key{did_you_mean(str(error['loc'][-1]), _keys_at(Policy, error['loc'][:-1]))}"
    if kind == "missing":
        return "is required"
    if kind == "union_tag_not_found":
        return "needs a `kind`"
    if kind == "value_error":
        return str(context["error"])
    wanted = _KINDS.get(kind) or _PATTERNS.get(context.get("pattern", ""))
    cause = f"should be {wanted}" if wanted else error["msg"].removeprefix("Input ")
    if kind == "literal_error":
        return (
            f"{cause}, not {given!r:.60}{did_you_mean(str(given), context['expected'].split(chr(39))[1::2])}"
        )
    return f"{cause}, not {'empty' if given is None else repr(given):.60}"


def _keys_at(annotation: Any, path: model.Path) -> list[str]:
    """The keys that the schema has at a location."""
    if isinstance(annotation, type) and issubclass(annotation, model.Section):
        fields = annotation.model_fields
        if path and "kind" in fields and path[0] in get_args(fields["kind"].annotation):
            path = path[1:]
        if not path:
            return list(fields)
        return _keys_at(fields[str(path[0])].annotation, path[1:]) if path[0] in fields else []
    inner = path[1:] if getattr(annotation, "__origin__", None) in (dict, tuple) else path
    return [key for each in get_args(annotation) for key in _keys_at(each, inner)]
