"""A proposal's decision in words: each option, what was read and answered about it, and why it lost."""

from collections.abc import Iterator

from decision_core.audit.explain_words import Line, cause_names, check_text, section, values_text
from decision_core.decisions import Decision, Option, Phase, Score
from decision_core.review import Answer, Finding, Judgement, Question


def decision_title(decision: Decision) -> str:
    option = decision.chosen() or next(iter(decision.options), None)
    what = (option.description or option.candidate.action or option.candidate.skill) if option else ""
    return f"{decision.proposer}: {what or decision.task}"


def decision_state(decision: Decision) -> str:
    state = decision.outcome or ("" if decision.phase is Phase.DONE else f"still in {decision.phase}")
    return "; ".join(filter(None, (state, cause_names(decision.reasons))))


def describe_decision(decision: Decision) -> list[Line]:
    chosen = decision.chosen()
    head = [f"Proposed by {decision.proposer} as request {decision.request}"]
    head += [f"Task: {decision.task}"] if decision.task else []
    head += [f"Upstream: {values_text(decision.upstream)}"] if decision.upstream else []
    head += [f"Because: {reason}" for reason in decision.reasons]
    head += [f"Not ended in this journal: last in phase {decision.phase}"] * (
        decision.phase is not Phase.DONE
    )
    if decision.command:
        head.append(f"Dispatched as {decision.command}; outcome: {decision.outcome or 'none yet'}")
    head += [f"Cost of a failure: {decision.failure_cost:g}"] if decision.failure_cost else []
    head += [f"Rollback: {values_text(decision.rollback)}"] if decision.rollback else []
    stages = (
        f"+{stage.after_s:.3f} s {stage.phase} {cause_names(stage.reasons)}".rstrip()
        for stage in decision.trail
    )
    return [
        *section(f"Verdict: {decision.verdict}{f', {decision.selected}' if chosen else ''}", head),
        *(_option(option, chosen) for option in decision.options),
        *section("What the reviewers saw", _question(decision.question, decision.hash)),
        *section("Recheck", map(check_text, decision.recheck)),
        *section("Stages", stages),
    ]


def _option(option: Option, chosen: Option | None) -> Line:
    candidate = option.candidate
    standing = "chosen" if option is chosen else option.verdict or "not decided"
    facts = {
        "Skill": f"{candidate.skill}({values_text(candidate.params)})",
        "Sends": option.description,
        "In the proposer's words": candidate.action if candidate.action != option.description else "",
        "Offered by": option.origin if option.origin != "proposer" else "",
        "Metrics": values_text(candidate.metrics),
        "Rank": _score(option.score) if option.score else "",
    }
    below = [Line(f"{name}: {text}") for name, text in facts.items() if text]
    below += section("S0", map(check_text, option.checks))
    below += [_judgement(option.s1)] if option.s1 else []
    below += map(_answer, option.s2)
    word = "Lost" if chosen and option is not chosen else "Because"
    below += [Line(f"{word}: {reason}") for reason in option.reasons]
    if chosen and option is not chosen and not option.reasons:
        below.append(Line(f"Lost: {chosen.candidate.id} was approved before its turn"))
    return Line(f"Option {candidate.id}: {standing}", below)


def _score(score: Score) -> str:
    text = f"risk {score.risk_level}" + ("" if score.risk is None else f" ({score.risk:.3g})")
    text += f", priority {score.priority_level} ({score.priority:.3g}"
    text += f" from {values_text(score.terms)})" if score.terms else ")"
    return (
        text if score.value is None else f"{text}, value {score.value:.3g} from {values_text(score.values)}"
    )


def _finding(name: str, finding: Finding) -> Line:
    text = f"{name}: {finding.label}, p(hazard) {finding.hazard:.3f}, p(missing) {finding.insufficient:.3f}"
    return Line(
        text + (f", {finding.family}" if finding.family else "") + ", out of scope" * (not finding.in_scope)
    )


def _judgement(s1: Judgement) -> Line:
    return Line(f"S1 ({s1.version}): {s1.label}", [_finding(*each) for each in s1.findings])


def _answer(answer: Answer) -> Line:
    below = [Line(f"Wants: {name}") for name in answer.missing]
    if other := answer.alternative:
        below.append(Line(f"Suggests: {other.skill}({values_text(other.params)}) {other.action}".rstrip()))
    said = (
        f"failed: {answer.error}" if answer.error else f"{answer.verdict}: {answer.reason}".removesuffix(": ")
    )
    return Line(f"S2{f' ({answer.version})' if answer.version else ''}: {said}", below)


def _question(question: Question | None, digest: str) -> Iterator[str]:
    if question and digest:
        for seen in question.observations:
            yield f"{seen.subject} ({seen.source}{', expired' * seen.expired}): {seen.text}"
        yield from (f"{name} = {value}" for name, value in question.facts.items())
        yield f"hash {digest}"
