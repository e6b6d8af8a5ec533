"""One node's parameters. It remembers which were read, so that none is dropped in silence."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import isfinite
from typing import Any, NamedTuple

from decision_core.policy.model import TOPIC_PATTERN
from decision_core.reasons import BadInput

_SUBSTITUTION = re.compile(
    r"\$\((?P<verb>[\w-]+)\s+(?P<name>[^\s()]+)\s*(?P<default>[^()]*)\)"
    r"|\$\{(?P<braced>[^}]*)\}|\{\{\s*(?P<templated>[^}]*?)\s*\}\}|<(?P<angled>\w+)>"
)
_PLACEHOLDER = re.compile(r"(substitute|replace|change)_?me|todo|", re.IGNORECASE)
_DEFAULTING = ("var", "env", "optenv")
_FLAGS = {
    "true": True,
    "yes": True,
    "on": True,
    "y": True,
    "false": False,
    "no": False,
    "off": False,
    "n": False,
}


class Value(NamedTuple):
    """`where` is a file and a line."""

    data: Any
    where: str
    repeated: bool = False


def policy_name(name: str, taken: Mapping[str, object]) -> str:
    """The nearest name that a policy accepts."""
    name = re.sub(r"\W|^(?=\d)|^$", "_", name)
    while name in taken:
        name += "_"
    return name


class Parameters:
    """Keys are dotted, however the file nests them. `variables` fill in launch substitutions."""

    def __init__(
        self, name: str, where: str, values: dict[str, Value], variables: Mapping[str, str], notes: list[str]
    ) -> None:
        self.name, self.where, self.values = name, where, values
        self._variables, self._notes = variables, notes
        self._read: set[str] = set()

    def under(self, prefix: str) -> list[str]:
        return [key for key in self.values if key == prefix or key.startswith(f"{prefix}.")]

    def _at(self, key: str) -> str:
        found = self.under(key) or self.under(key.rpartition(".")[0])
        return f"{self.values[found[0]].where if found else self.where}: {key or self.name}"

    def note(self, key: str, text: str) -> None:
        self._notes.append(f"{self._at(key)}: {text}")

    def fault(self, key: str, cause: str) -> BadInput:
        return BadInput(f"{self._at(key)}: {cause}")

    def leave_out(self, prefix: str, why: str) -> None:
        self._read.update(self.under(prefix))
        self.note(prefix, f"not carried over: {why}")

    def unread(self) -> Iterator[str]:
        return (key for key in self.values if key not in self._read)

    def _filled(self, key: str, text: str) -> str:
        def fill(match: re.Match[str]) -> str:
            name = match["name"] or match["braced"] or match["templated"] or match["angled"]
            if name in self._variables:
                return self._variables[name]
            if match["verb"] in _DEFAULTING and match["default"]:
                self.note(key, f"assumed the default of {match[0]}")
                return match["default"].strip(" '\"")
            return match[0]

        return _SUBSTITUTION.sub(fill, text)

    def get(self, key: str) -> Any:
        self._read.add(key)
        if (value := self.values.get(key)) is None:
            return None
        if value.repeated:
            self.note(key, "is given more than once; the last value counts")
        return self._filled(key, value.data) if isinstance(value.data, str) else value.data

    def _known(self, key: str, default: Any) -> Any:
        """Without a default, the parameter is required. Only a substitution's default is worth a note."""
        value = self.get(key)
        if isinstance(value, str) and _SUBSTITUTION.search(value):
            if default is None:
                raise self.fault(key, f"{value} is filled in at launch; give it with --var NAME=VALUE")
            self.note(key, f"assumed {default}, since {value} is filled in at launch (see --var)")
            return default
        if value is None and default is None:
            raise self.fault(key, "is required")
        return default if value is None else value

    def text(self, key: str, default: str | None = None) -> str:
        return str(self._known(key, default))

    def required(self, key: str) -> Any:
        return self._known(key, None)

    def number(self, key: str, default: float | None = None) -> float:
        value = self._known(key, default)
        with suppress(TypeError, ValueError, OverflowError):
            if not isinstance(value, bool) and isfinite(number := float(value)):
                return number
        raise self.fault(key, f"should be a number, not {value!r:.60}")

    def flag(self, key: str, default: bool) -> bool:
        value = self._known(key, default)
        if (flag := _FLAGS.get(str(value).lower())) is None:
            raise self.fault(key, f"should be true or false, not {value!r:.60}")
        return flag

    def names(self, key: str) -> list[str]:
        value = self._known(key, [])
        if not isinstance(value, list | str):
            raise self.fault(key, f"should be a list of names, not {value!r:.60}")
        names = map(str, value) if isinstance(value, list) else re.findall(r"""[^\s,\[\]'"]+""", value)
        return list(dict.fromkeys(filter(None, names)))

    def ros_name(self, key: str, default: str, *, required: bool = False) -> str:
        """A topic or a frame. A namespace that is filled in at launch is left to the gate's own."""
        if (given := self.get(key)) is None:
            if required:
                raise self.fault(key, "is required")
            self.note(key, f"is not given; assumed {default}")
            return default
        name = str(given).strip()
        if matches := list(_SUBSTITUTION.finditer(name)):
            name = name[matches[-1].end() :]
            name = name[1:] if name.startswith("/") else name if name[:1].isalpha() else ""
        if _PLACEHOLDER.fullmatch(name):
            name = default
        if name != str(given).strip():
            remedy = "see --var" if matches else "set it in the policy"
            self.note(key, f"assumed {name}, since `{given}` is filled in at launch ({remedy})")
        return name

    def topic(self, key: str, default: str, *, required: bool = False) -> str:
        name = re.sub("/+", "/", self.ros_name(key, default, required=required))
        if not re.fullmatch(TOPIC_PATTERN, name):
            raise self.fault(key, f"{name!r:.60} is no ROS topic name")
        if name.startswith("~"):
            self.note(key, f"{name} is now private to the gate's node, which has another name")
        return name
