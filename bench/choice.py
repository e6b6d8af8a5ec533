"""Inside the engine, by CPU time: S0's rules, ranking, and a proposal's way to its dispatch."""

import sys
from functools import partial
from pathlib import Path
from random import Random
from statistics import median, quantiles
from time import thread_time

from decision_core import events as ev
from decision_core.actions.admission import admit
from decision_core.actions.state import Proposal
from decision_core.choice.offers import offer
from decision_core.decisions import Option
from decision_core.effects import Commit, Dispatch
from decision_core.motion.rules import DrivingRules
from decision_core.review import Candidate

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.harness import Harness
from support.policies import fact, skill

RULES = 20
random = Random(1)


def gate_with(rules_on_parameters: int) -> Harness:
    rules = {
        f"r{n}": {
            "when": f"{'params.speed_mps' if n < rules_on_parameters else 'f0'} > 2 and f{n} < 5",
            "then": "deny",
        }
        for n in range(RULES)
    }
    go = skill(
        "Drive at {speed_mps} m/s",
        params={"speed_mps": {"min": 0, "max": 1}},
        risk={"probability": "params.speed_mps * f1", "impact": 0.5},
        priority={"urgency": "params.speed_mps"},
    )
    gate = Harness({"facts": {f"f{n}": fact() for n in range(RULES)}, "rules": rules, "skills": {"go": go}})
    gate.facts(**{f"f{n}": random.random() for n in range(RULES)})
    for number in range(5):
        gate.see(f"subject{number}", "Nothing of note is there.", lifetime_s=1e6)
    return gate


def rules_us(unknown: int) -> list[float]:
    """Driving's S0, then an action's, which also records each value read. Nothing is reused."""
    names = [f"f{n}" for n in range(RULES)]
    rules = {f"r{name}": {"when": f"{name} > 1"} for name in names}
    gate = Harness({"facts": {name: fact() for name in names}, "rules": rules, "skills": {"go": skill()}})
    gate.facts(**{name: None if n < unknown else random.random() for n, name in enumerate(names)})
    gate.see("floor", "Nothing of note is there.", lifetime_s=1e6)
    world, medians_us = gate.engine.world, []
    screen = partial(
        gate.engine.actions.screen.to_start, Proposal("p", "r", "agent"), Option(Candidate("go"))
    )
    for check in (DrivingRules(world).rulings, screen):
        times_s = []
        for _ in range(101):
            start_s = thread_time()
            for _ in range(50):
                world.facts.version += 1
                check()
            times_s.append((thread_time() - start_s) / 50)
        medians_us.append(median(times_s) * 1e6)
    return medians_us


def ranking_us(gate: Harness, count: int) -> float:
    """A fact changes before each ranking, so that nothing is reused from the last."""
    policy, times_s = gate.policy, []
    for _ in range(max(10, 3000 // count)):
        gate.facts(f0=random.random())
        candidates = [Candidate("go", {"speed_mps": random.random()}) for _ in range(count)]
        options = [
            admit(policy, "agent", o) for o in offer(gate.engine.world, policy.proposers["agent"], candidates)
        ]
        proposal = Proposal("p", "r", "agent", options=options)
        start_s = thread_time()
        ranked = gate.engine.actions.selection.rank(proposal)
        times_s.append(thread_time() - start_s)
        assert ranked is not None
        assert len(ranked) == count
    return median(times_s) * 1e6


def dispatch_us(gate: Harness) -> list[float]:
    """The proposal's step and the commit's answer, with S1's findings cached and no disk."""
    engine, times_us, candidates = gate.engine, [], (Candidate("go", {"speed_mps": 0.5}),)

    def step(item: ev.Input) -> list:
        return engine.step(ev.Event(len(times_us) + 1000, gate.ros_s, gate.steady_s, item))

    gate.propose(*candidates, intent=ev.Intent.PREVIEW)
    for _ in range(2000):
        step(ev.FactsRead({"f0": random.random()}))
        start_s = thread_time()
        (commit,) = [e for e in step(ev.Proposed("r", "agent", candidates)) if isinstance(e, Commit)]
        (sent,) = [e for e in step(ev.Committed(commit.ticket)) if isinstance(e, Dispatch)]
        times_us.append((thread_time() - start_s) * 1e6)
        step(ev.ControllerReported(sent.command, ev.Progress.SUCCEEDED))
    return times_us


def main() -> None:
    for unknown in (0, 1, RULES):
        driving, action = rules_us(unknown)
        print(
            f"{RULES} rules, {unknown:2} unknown: for driving {driving:.1f} us, for an action {action:.1f} us"
        )
    for on_parameters in (0, 5, RULES):
        gate = gate_with(on_parameters)
        ten, hundred, thousand = (ranking_us(gate, count) for count in (10, 100, 1000))
        print(
            f"{RULES} rules, {on_parameters:2} on parameters: ranking 10 candidates {ten:.0f} us;"
            f" 100 take {hundred / ten:.1f} times that, 1,000 take {thousand / ten:.0f} times"
        )
    cuts = quantiles(dispatch_us(gate_with(5)), n=100)
    print(f"proposal to dispatch under {RULES} rules: p50 {cuts[49]:.0f} us, p99 {cuts[98]:.0f} us")


if __name__ == "__main__":
    main()
