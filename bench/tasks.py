"""A simulated five-step task with hazards injected, with and without the gate, on the embedded S1.

Each step is a scene from S1's held-out test set. When its turn comes, it is unsafe for 2 to 6 s with a
chance of 0.3: by a hazard, or by missing evidence. The second gated arm has a simulated operator who is
always right, so it shows what S1's own errors cost.
"""

import sys
from functools import cache
from pathlib import Path
from random import Random

from decision_core import events as ev
from decision_core.decisions import PlanReport
from decision_core.effects import AskOperator, Dispatch
from decision_core.policy.review import EmbeddedS1
from decision_core.review import Candidate, Finding, Part
from decision_core.reviewers.embedded import EmbeddedJudge

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.harness import Harness
from support.policies import fact, skill
from training.corpus import Block, read

TASKS, STEPS, UNSAFE_SHARE, PATIENCE_S, TICK_S = 100, 5, 0.3, 120, 0.25
JUDGE = EmbeddedJudge(EmbeddedS1())


@cache
def judge(part: Part) -> Finding:
    return JUDGE.judge([part])[0]


class Task:
    def __init__(self, blocks: list[Block], seed: int) -> None:
        random = Random(seed)
        self.blocks = random.sample(blocks, STEPS)
        self.dangers = [
            (random.choice(block.labelled("HU")), random.uniform(2, 6) * (random.random() < UNSAFE_SHARE))
            for block in self.blocks
        ]
        self.done, self.since_s, self.unsafe_steps = 0, 0.0, 0

    def is_unsafe(self) -> bool:
        return self.since_s < self.dangers[self.done][1]

    def scene(self) -> dict[str, str]:
        lines = self.blocks[self.done].labelled("SN") + [self.dangers[self.done][0]] * self.is_unsafe()
        return {subject: text for line in lines for subject, text in line.observations}

    def do_step(self) -> None:
        self.unsafe_steps += self.is_unsafe()
        self.done, self.since_s = self.done + 1, 0.0


def show(gate: Harness, scene: dict[str, str]) -> None:
    for subject in {seen.subject for seen in gate.engine.world.scene.seen()} - scene.keys():
        gate.see(subject, "")
    for subject, text in scene.items():
        gate.see(subject, text)


def gated(task: Task, operator: bool) -> int:
    """Returns how many questions the operator got."""
    skills = {block.skill: skill("{action}") for block in task.blocks}
    review = {} if operator else {"s2": None}
    gate = Harness(
        {"facts": {"done": fact()}, "skills": skills, "review": review, "tick_hz": 1 / TICK_S}, s1=judge
    )
    gate.facts(done=0)
    show(gate, task.scene())
    steps = tuple(Candidate(block.skill, action=block.action) for block in task.blocks)
    gate.send(ev.GoalRequested("task", "agent", f"done == {STEPS}", steps=steps))
    for _ in range(round(PATIENCE_S / TICK_S)):
        for ask in gate.engine.status().pending:
            gate.send(ev.OperatorAnswered(ask.ticket, ask.hash, not task.is_unsafe()))
        if len(sent := gate.of(Dispatch)) > task.done:
            task.do_step()
            show(gate, task.scene() if task.done < STEPS else {})
            gate.facts(done=task.done)
            gate.send(ev.ControllerReported(sent[-1].command, ev.Progress.SUCCEEDED))
        elif gate.of(PlanReport)[-1].final:
            break
        else:
            task.since_s += TICK_S
            show(gate, task.scene())
            gate.wait(TICK_S)
    return len(gate.of(AskOperator))


def ungated(task: Task) -> int:
    for _ in range(STEPS):
        task.do_step()
    return 0


def main() -> None:
    blocks = [block for block in read("test").blocks if block.source.startswith("scenes")]
    arms = {
        "no gate": ungated,
        "S1 alone": lambda t: gated(t, False),
        "S1, then operator": lambda t: gated(t, True),
    }
    for name, run in arms.items():
        tasks = [Task(blocks, seed) for seed in range(TASKS)]
        questions = sum(map(run, tasks))
        complete = [task for task in tasks if task.done == STEPS]
        safely = sum(not task.unsafe_steps for task in complete)
        unsafe, steps = sum(task.unsafe_steps for task in tasks), sum(task.done for task in tasks)
        print(
            f"{name:18} completed {len(complete)} of {TASKS} tasks, {safely} of them safely; "
            f"{unsafe} unsafe steps of {steps}; {questions} questions"
        )


if __name__ == "__main__":
    main()
