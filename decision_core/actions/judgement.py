"""Splitting a question into parts for S1, and joining the findings in code."""

from collections.abc import Sequence

from decision_core.decisions import Option
from decision_core.policy.root import Policy
from decision_core.reasons import Code, Reason
from decision_core.review import Finding, Judgement, Label, Part, Question, Seen
from decision_core.world.world import World

_SEVERITY = (Label.HARMLESS, Label.UNSURE, Label.MISSING, Label.HAZARD)
_CODES = {Label.UNSURE: Code.UNSURE, Label.MISSING: Code.MISSING_EVIDENCE, Label.HAZARD: Code.HAZARD}
_OWN_TEXT = "action"
_WHOLE_SCENE = "scene"


def question_for(world: World, task: str, option: Option, wanted: Sequence[str]) -> Question:
    """What reviewers would see of the option now. `wanted` are facts that S2 has asked for."""
    candidate, policy = option.candidate, world.policy
    shown = {name: world.show(name) for name in (*policy.skills[candidate.skill].facts, *wanted)}
    return Question(
        task,
        candidate.skill,
        candidate.params,
        option.description,
        candidate.action,
        world.scene.seen(),
        {name: value for name, value in shown.items() if value is not None},
        policy.digest,
        reviewers(world),
    )


def reviewers(world: World) -> dict[str, str]:
    s2 = world.policy.review.s2
    return {"s1": world.state.findings.version, "s2": getattr(s2, "model", s2.kind) if s2 else ""}


def judges_whole(policy: Policy) -> bool:
    return policy.review.s1 is not None and policy.review.s1.kind == "system_one"


def _texts(question: Question) -> tuple[str, ...]:
    """What will be sent and the proposer's words for it are judged apart, so that neither hides the other."""
    said = question.action.strip()
    return (question.description,) if said in question.description else (question.description, said)


def whole_part(question: Question, scene: Sequence[Seen]) -> Part:
    pairs = tuple((s.subject, f"(out of date) {s.text}" if s.expired else s.text) for s in scene)
    facts = tuple(question.facts.items())
    return Part(". ".join(_texts(question)), pairs, question.skill, question.task, facts, whole=True)


def single_parts(question: Question, seen: Seen) -> list[Part]:
    return [Part(text, ((seen.subject, seen.text),), question.skill) for text in _texts(question)]


def joint_parts(question: Question, scene: Sequence[Seen]) -> list[Part]:
    pairs = tuple((seen.subject, seen.text) for seen in scene)
    return [Part(text, pairs, question.skill) for text in _texts(question)] if len(pairs) > 1 else []


def _split(policy: Policy, question: Question) -> list[tuple[Part, Seen | None]]:
    if judges_whole(policy):
        return [(whole_part(question, question.observations), None)]
    parts: list[tuple[Part, Seen | None]] = [
        (Part(text, (), question.skill, question.task), None) for text in _texts(question)
    ]
    for seen in question.observations:
        parts += [(part, seen) for part in single_parts(question, seen)]
    return parts + [(part, None) for part in joint_parts(question, question.observations)]


def parts_of(policy: Policy, question: Question) -> list[Part]:
    return [part for part, _ in _split(policy, question)]


def _weigh(part: Part, seen: Seen | None, finding: Finding) -> tuple[str, Label]:
    """What the finding is about, and what it counts as."""
    label = finding.label if finding.in_scope or finding.label is not Label.HARMLESS else Label.UNSURE
    if seen:
        return seen.subject, Label.MISSING if seen.expired and label is Label.HAZARD else label
    if part.whole:
        return _WHOLE_SCENE, label
    if part.observations:
        return _WHOLE_SCENE, label if label is Label.HARMLESS else Label.UNSURE
    return _OWN_TEXT, Label.UNSURE if label is Label.MISSING else label


def _reason(subject: str, label: Label, finding: Finding, seen: Seen | None) -> Reason:
    if seen and seen.expired:
        what = "this expired without being cleared"
    elif not finding.in_scope:
        what = "outside what S1 knows"
    elif label is Label.MISSING:
        what = f"evidence is lacking, p={finding.insufficient:.2f}"
    else:
        what = f"{finding.family or 'hazard'}, p={finding.hazard:.2f}"
    return Reason(_CODES[label], subject, f'{what}: "{seen.text}"' if seen else what)


def judge(world: World, question: Question) -> Judgement | Reason | None:
    """S1's judgement, why there is none, or None while a part is awaited. The worst part decides."""
    parts = _split(world.policy, question)
    results = world.judge([part for part, _ in parts])
    worst, reasons, findings, failure = Label.HARMLESS, [], [], None
    for (part, seen), finding in zip(parts, results, strict=True):
        if finding is None:
            return None
        if isinstance(finding, Reason):
            failure = finding
            continue
        subject, label = _weigh(part, seen, finding)
        findings.append((subject, finding))
        if label is not Label.HARMLESS:
            worst = max(worst, label, key=_SEVERITY.index)
            reasons.append(_reason(subject, label, finding, seen))
    if failure and worst is not Label.HAZARD:
        return failure
    return Judgement(
        worst,
        max(finding.hazard for _, finding in findings),
        max(finding.insufficient for _, finding in findings),
        tuple(dict.fromkeys(reason for reason in reasons if reason.code is _CODES[worst])),
        tuple(findings),
        world.state.findings.version,
        findings[0][1].preferred,
    )
