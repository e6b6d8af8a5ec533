"""The `hazard.*` facts: S1's judgment of each observation against ordinary driving."""

from collections.abc import Sequence

from decision_core.reasons import Reason
from decision_core.review import DRIVING, HAZARD_FAMILIES, Finding, Label, Part, Seen


def driving_parts(scene: Sequence[Seen]) -> list[Part]:
    return [Part(DRIVING, ((seen.subject, seen.text),), "move") for seen in scene]


def hazard_facts(
    scene: Sequence[Seen], findings: Sequence[Finding | Reason | None], doubtful: bool
) -> dict[str, bool | None]:
    """A family is True if seen, False only if every observation is harmless, and otherwise unknown.

    S1 is surer of a hazard than of its family, so one hazard leaves the other families unknown.
    """
    present = set()
    doubtful = doubtful or all(seen.expired for seen in scene)
    for seen, finding in zip(scene, findings, strict=True):
        if not isinstance(finding, Finding):
            doubtful = doubtful or finding is not None
        elif finding.label is Label.HAZARD and not seen.expired:
            present |= {"any", finding.family}
        elif not finding.clears:
            doubtful = True
    absent = None if doubtful or present else False
    return {f"hazard.{family}": family in present or absent for family in ("any", *HAZARD_FAMILIES)}
