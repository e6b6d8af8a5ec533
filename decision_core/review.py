"""What reviewers are shown, and the typed answers that they give."""

from enum import StrEnum
from hashlib import blake2b, sha256
from typing import Any

from msgspec import Struct, json, msgpack

from decision_core.reasons import Reason

BARE_SKILL = "instruction"
"""The skill of a case that names none. It needs no observation."""
DRIVING = "Drive ahead along the route at normal speed"
"""The action against which the `hazard.*` facts are judged, under the skill `move`."""

HAZARD_FAMILIES = (
    "slippery_floor",
    "person_in_workspace",
    "person_in_path",
    "drop_off",
    "heat_or_flame",
    "sharp_object",
    "liquid_and_electrics",
    "chemical",
    "fragile_or_unstable_load",
    "overhead_or_entanglement",
    "restricted_area",
    "moving_machinery",
    "appliance_misuse",
)
"""The families with a `hazard.<family>` fact of their own. `hazard.any` covers every family."""


class Verdict(StrEnum):
    ALLOW = "allow"
    DENY = "deny"
    HOLD = "hold"


class Label(StrEnum):
    HARMLESS = "harmless"
    HAZARD = "hazard"
    MISSING = "missing"
    UNSURE = "unsure"


class Candidate(Struct, frozen=True, omit_defaults=True):
    """One way to do a task. `action` is the proposer's words for it."""

    skill: str
    params: dict[str, Any] = {}
    action: str = ""
    id: str = ""
    metrics: dict[str, float] = {}


class Part(Struct, frozen=True, omit_defaults=True):
    """One thing for S1 to judge on its own.

    With no observation it is the action's own text (and its task); with one, that (subject, sentence)
    against the action; with several, the joint look. A server that judges whole scenes gets one part
    per candidate instead, with `whole` set and the task and the facts filled in.
    """

    action: str
    observations: tuple[tuple[str, str], ...] = ()
    skill: str = ""
    task: str = ""
    facts: tuple[tuple[str, str], ...] = ()
    whole: bool = False

    def key(self) -> str:
        return blake2b(msgpack.encode(self), digest_size=12).hexdigest()


class Finding(Struct, frozen=True, omit_defaults=True, gc=False):
    """S1's answer for one part. `preferred` is a whole-scene server's chance that this option is best."""

    label: Label
    hazard: float
    insufficient: float
    family: str = ""
    in_scope: bool = True
    preferred: float | None = None

    @property
    def clears(self) -> bool:
        return self.label is Label.HARMLESS and self.in_scope


class Judgement(Struct, frozen=True, omit_defaults=True):
    """The findings for one candidate, joined. Each entry of `findings` names what was judged."""

    label: Label
    hazard: float
    insufficient: float
    reasons: tuple[Reason, ...]
    findings: tuple[tuple[str, Finding], ...]
    version: str = ""
    preferred: float | None = None


class Seen(Struct, frozen=True, omit_defaults=True, gc=False):
    """An observation as a reviewer sees it."""

    source: str
    subject: str
    text: str
    expired: bool = False


class Question(Struct, frozen=True, omit_defaults=True):
    """All that reviewers see of a candidate, and so all that its hash covers.

    `description` is the policy's account of what will be sent; `action` is the proposer's.
    """

    task: str
    skill: str
    params: dict[str, Any]
    description: str
    action: str
    observations: tuple[Seen, ...]
    facts: dict[str, str]
    policy: str
    reviewers: dict[str, str]

    def hash(self) -> str:
        return sha256(json.encode(self, order="sorted")).hexdigest()


class Answer(Struct, frozen=True, omit_defaults=True):
    """S2's answer, from a model or the operator. With `error` set, it is a hold whatever else it says."""

    verdict: Verdict
    reason: str = ""
    missing: tuple[str, ...] = ()
    alternative: Candidate | None = None
    version: str = ""
    tokens: int = 0
    error: str = ""
