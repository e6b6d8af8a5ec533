"""The search for a 10-step plan over 50 skills, and what a long search costs the velocity lane."""

import sys
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import monotonic, perf_counter, sleep, thread_time

from decision_core import events as ev
from decision_core.effects import AskPlan, Drive
from decision_core.plans.search import search
from decision_core.policy.root import Policy
from decision_core.runtime.runtime import Runtime, Settings

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.policies import fact, skill
from support.sensing import BASE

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


class Outside:
    """Notes when each velocity leaves the runtime."""

    ros_s, driven_s = staticmethod(monotonic), 0.0

    def command(self, effect: object) -> None:
        if isinstance(effect, Drive):
            self.driven_s = perf_counter()

    def complain(self, error: Exception) -> None:
        raise error

    def announce(self, effect: object) -> None:
        pass

    def wake(self) -> None:
        pass


def commands_us(runtime: Runtime, outside: Outside) -> list[float]:
    """At 100 Hz. The clock starts before the tick, if one is due, since a command would wait for that."""
    times_us = []
    for number in range(300):
        sleep(0.01)
        start_s = perf_counter()
        if number % 5 == 0:
            runtime.tick()
        runtime.take(ev.Command("nav", (0.1 + number / 1000, 0.0, 0.0)))
        assert outside.driven_s > start_s
        times_us.append((outside.driven_s - start_s) * 1e6)
    return times_us


def velocity_lane() -> None:
    """The real runtime and workers. No plan exists, and the search has 2 ** 24 states to learn that from."""
    switches = [f"f{n}" for n in range(24)]
    skills = {f"set_{name}": skill(effects={name: True}) for name in switches}
    skills["finish"] = skill(requires=[*switches, "never"], effects={"done": True})
    facts = {name: fact() for name in (*switches, "never", "done")}
    policy = {"base": {**BASE, "odometry": None, "sources": {}}, "facts": facts, "skills": skills}
    policy |= {"review": {"s1": None}, "goals": {"search_states": 1_000_000}}
    outside = Outside()
    with TemporaryDirectory() as folder:
        settings = Settings(Path(folder), Path(folder) / "journal")
        with closing(Runtime(Policy.model_validate(policy), settings, outside)) as runtime:
            runtime.start()
            runtime.take(ev.Activated())
            runtime.take(ev.FactsRead(dict.fromkeys(facts, False)))
            commands_us(runtime, outside)  # the workers are starting
            idle_us = commands_us(runtime, outside)
            runtime.take(ev.GoalRequested("g", "agent", "done"))
            planning_us = commands_us(runtime, outside)
            assert runtime.engine.status().plan.phase == "planning"
    for name, times_us in (("idle", idle_us), ("while planning", planning_us)):
        cuts = quantiles(times_us, n=100)
        print(f"command to velocity, {name:15} p50 {cuts[49]:.0f} us, p99 {cuts[98]:.0f} us")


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
    velocity_lane()


if __name__ == "__main__":
    main()
