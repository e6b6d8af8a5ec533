"""The search for a 10-step plan over 50 skills, in seeded random domains."""

import sys
from pathlib import Path
from random import Random
from statistics import median
from time import thread_time

from decision_core.effects import AskPlan
from decision_core.plans.search import search
from decision_core.policy.root import Policy

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.policies import fact, skill

STEPS, SKILLS = 10, 50


def domain(shape: str, random: Random) -> tuple[Policy, str]:
    """Every skill bears on the goal: each of the ten facts has five ways to it, at different costs."""
    skills = {}
    for number in range(SKILLS):
        step = number % STEPS
        earlier = {
            "chain": [step - 1] if step else [],
            "any order": [],
            "partial order": random.sample(range(step), min(step, 2)),
        }[shape]
        requires = [f"f{n}" for n in earlier]
        skills[f"s{number}"] = skill(requires=requires, effects={f"f{step}": True}, cost=random.uniform(1, 3))
    policy = Policy.model_validate({"facts": {f"f{n}": fact() for n in range(STEPS)}, "skills": skills})
    return policy, f"f{STEPS - 1}" if shape == "chain" else " and ".join(policy.facts)


def main() -> None:
    for shape in ("chain", "partial order", "any order"):
        times_ms = []
        for seed in range(20):
            policy, goal = domain(shape, Random(seed))
            ask = AskPlan("t", "agent", goal, dict.fromkeys(policy.facts, False))
            start_s = thread_time()
            found = search(policy, ask)
            times_ms.append((thread_time() - start_s) * 1e3)
            assert len(found.steps) == STEPS
        print(f"{shape:14} median {median(times_ms):.1f} ms, worst {max(times_ms):.1f} ms")


if __name__ == "__main__":
    main()
