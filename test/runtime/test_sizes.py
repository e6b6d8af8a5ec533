"""Each size in docs/safety.md: the limit itself is taken, and one more is refused."""

import pytest

from decision_core import events as ev
from decision_core import limits
from decision_core.decisions import PlanReport
from decision_core.reasons import BadInput
from decision_core.review import Candidate
from decision_core.storage.policy_file import load_policy, shipped
from support.policies import arm, skill
from support.sensing import Robot, cloud

LOOK = Candidate("look")
SAY = {"say": skill(params={"words": {"type": "text"}})}


def proposed(*candidates, gate=None, **settings):
    gate = gate or arm(skills=SAY)
    gate.propose(*candidates, wait=False, **settings)
    decision = gate.decision()
    return [*decision.reasons, *(reason for option in decision.options for reason in option.reasons)]


def observed(*sentences):
    gate = arm(floor=None)
    for subject, text in sentences:
        gate.see(subject, text)
    return proposed(LOOK, gate=gate)


def pending(count):
    gate = arm(floor="odd")
    for number in range(count - 1):
        gate.propose(LOOK, request=f"earlier {number}")
    return proposed(LOOK, gate=gate)


def goals(count, steps=1):
    gate = arm(floor="odd")
    for number in range(count):
        gate.send(ev.GoalRequested(f"goal {number}", "agent", "battery > 90", steps=(LOOK,) * steps))
    return [reason for report in gate.of(PlanReport) for reason in report.reasons]


def beams(count):
    robot = Robot()
    robot.scan([5.0] * count)
    return robot.ask(0.1).reasons


def cloud_points(count):
    """All that matters is what the header claims: the refusal comes before any point is read."""
    robot = Robot(sources={"cloud": {"kind": "cloud", "topic": "cloud"}})
    robot.publish("cloud", cloud(robot.ros_s, [(1, 0, 0.5)], width=1, height=count, row_step=0))
    return [reason for reason in robot.ask(0.1).reasons if "do not hold" not in reason.detail]


SIZES = {
    "task": (limits.TEXT_CHARS, lambda size: proposed(LOOK, task="x" * size)),
    "action": (limits.TEXT_CHARS, lambda size: proposed(Candidate("look", action="x" * size))),
    "text parameter": (limits.TEXT_CHARS, lambda size: proposed(Candidate("say", {"words": "x" * size}))),
    "id": (limits.NAME_CHARS, lambda size: proposed(Candidate("look", id="x" * size))),
    "observation": (limits.TEXT_CHARS, lambda size: observed(("floor", "x" * size))),
    "subject": (limits.NAME_CHARS, lambda size: observed(("x" * size, "dry"))),
    "subjects": (limits.SUBJECTS, lambda size: observed(*((f"s{each}", "dry") for each in range(size)))),
    "candidates": (limits.CANDIDATES, lambda size: proposed(*[LOOK] * size)),
    "reviews": (
        limits.REVIEWS,
        lambda size: proposed(*(Candidate("look", action=f"wet {each}") for each in range(size))),
    ),
    "pending proposals": (limits.PENDING_PROPOSALS, pending),
    "goals": (limits.GOALS, goals),
    "steps": (limits.PLAN_STEPS, lambda size: goals(1, size)),
    "beams": (limits.BEAMS, beams),
    "cloud points": (limits.CLOUD_POINTS, cloud_points),
}


@pytest.mark.parametrize("name", SIZES)
def test_one_past_a_limit_is_refused_by_its_number(name):
    limit, reasons_at = SIZES[name]

    def is_refused(size):
        return any(str(limit) in reason.detail.split() for reason in reasons_at(size))

    assert (is_refused(limit), is_refused(limit + 1)) == (False, True)


@pytest.mark.parametrize(("extra", "verdict"), [(0, "allow"), (1, "hold")])
def test_a_fact_with_one_item_too_many_is_unknown(extra, verdict):
    gate = arm(rules={"ajar": {"when": "any(gap > 1 for gap in door)"}})
    gate.facts(door=[0.0] * (limits.ARRAY_ITEMS + extra))
    reasons = proposed(LOOK, gate=gate)
    assert (gate.decision().verdict, "too large" in reasons[0].detail) == (verdict, bool(extra))


def test_a_policy_of_one_byte_too_many_is_refused(tmp_path):
    text, file = shipped("mobile_base.yaml").read_text(), tmp_path / "policy.yaml"
    file.write_text((text + "#").ljust(limits.POLICY_BYTES, "x"))
    assert load_policy(file).base
    file.write_text((text + "#").ljust(limits.POLICY_BYTES + 1, "x"))
    with pytest.raises(BadInput, match=f"larger than {limits.POLICY_BYTES} bytes"):
        load_policy(file)
