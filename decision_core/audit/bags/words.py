"""An audit's result, for people."""

import json
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from decision_core.audit.bags.advice import Hint

if TYPE_CHECKING:
    from decision_core.audit.bags.run import Audit


def hint_text(hint: Hint) -> str:
    settings = [f"{key}={json.dumps(value).replace(chr(34), '')}" for key, value in hint.settings.items()]
    return " ".join([hint.text, *(f"--set {shlex.quote(setting)}" for setting in settings)])


def audit_lines(audit: "Audit") -> Iterator[str]:
    yield f"{audit.bag}: {audit.commands} commands in {audit.seconds:.1f} s" + ", INCOMPLETE" * (
        not audit.complete
    )
    yield (
        f"  passed {audit.passed}, limited {audit.limited}, stopped {audit.stopped}; "
        f"motion was stopped for {audit.seconds_stopped:.2f} s"
    )
    yield f"  read: {', '.join(f'{topic} as {name}' for name, topic in audit.topics.items())}"
    yield f"  clock: {audit.clock}"
    for name, cause in audit.causes.items():
        detail = f" ({cause.example.detail})" if cause.example.detail else ""
        yield (
            f"  {name}: limited {cause.limited}, stopped {cause.stopped} for {cause.seconds_stopped:.2f} s; "
            f"first at {cause.first_s:.2f} s{detail}"
        )
    yield from (f"  note: {note}" for note in audit.notes)
    yield from (f"  hint: {hint_text(hint)}" for hint in audit.hints)
    if audit.journal:
        yield f"  journal: {audit.journal}"
