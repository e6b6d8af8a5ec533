"""Goals as conditions, and the skills and facts that bear on them."""

from functools import lru_cache

from decision_core.policy.expressions import Condition
from decision_core.policy.references import declared_facts, did_you_mean
from decision_core.policy.root import Policy
from decision_core.policy.skills import Skill
from decision_core.reasons import Code, Reason


@lru_cache(maxsize=256)
def condition(goal: str) -> Condition:
    return Condition(goal)


def goal_fault(policy: Policy, goal: str) -> Reason | None:
    try:
        names = condition(goal).names
    except ValueError as error:
        return Reason(Code.BAD_GOAL, "goal", str(error))
    known = declared_facts(policy)
    for name in names:
        if name not in known:
            return Reason(Code.BAD_GOAL, name, f"it is not a declared fact{did_you_mean(name, known)}")
    return None


def preconditions(policy: Policy, name: str) -> list[tuple[Condition, bool]]:
    """What S0 will demand of the facts that plans can foresee, each with the value that passes."""
    skill: Skill = policy.skills[name]
    tests = [(rule.when, False) for rule in policy.rules.values() if rule.refuses(name, skill.layer)]
    tests += [(each, True) for each in (*skill.requires, *skill.maintains)]
    return [
        test for test in tests if all(n in test[0].facts or n.startswith("params.") for n in test[0].names)
    ]


def relevant(policy: Policy, goal: str, proposer: str) -> tuple[list[str], list[str]]:
    """The skills that can help towards a goal, however indirectly, and the facts that a plan would read."""
    setters: dict[str, list[str]] = {}
    for name, skill in policy.skills.items():
        for fact in skill.effects if skill.proposers is None or proposer in skill.proposers else ():
            setters.setdefault(fact, []).append(name)
    facts, skills = list(condition(goal).facts), set()
    for fact in facts:  # it grows as it is walked
        for name in setters.get(fact, ()):
            if name not in skills:
                skills.add(name)
                read = (each for test, _ in preconditions(policy, name) for each in test.facts)
                facts.extend(each for each in read if each not in facts)
    return [name for name in policy.skills if name in skills], facts
