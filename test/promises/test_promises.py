"""The six promises, under any order of events. A plain model of the world is the oracle.

PROMISE_RUNS sets the number of runs, of up to 100 steps each. With `-s`, the totals so far are printed.
"""

import math
import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from msgspec import msgpack

from decision_core import effects as fx
from decision_core import events as ev
from decision_core.decisions import Decision
from decision_core.engine import Engine
from decision_core.plans.search import search
from decision_core.policy.root import Policy
from decision_core.reasons import REMEDIES
from decision_core.review import Answer, Candidate, Verdict
from support.harness import Harness, scripted_finding
from support.policies import fact, merged, skill
from support.sensing import BASE, sensed

TIMEOUT_S = 0.5
BATCH = 100
POLICY = {
    "base": {**BASE, "locks": {"pause": {"topic": "pause", "priority": 50}}},
    "stops": {"estop": {"topic": "estop"}},
    "facts": {"battery": fact(timeout_s=TIMEOUT_S), "fetched": fact(), "alarm": fact()},
    "rules": {"flat": {"when": "battery < 10"}},
    "skills": {
        "fetch": skill(resources=["arm"], effects={"fetched": True}),
        "grip": skill("Keep the grip"),
        "nudge": {
            "description": "Nudge",
            "layer": "nav",
            "target": {"velocity": {"forward_mps": 0.2, "duration_s": 1}},
        },
    },
    "modes": {
        "alarm": {
            "when": "alarm",
            "until": "fetched",
            "emergency": True,
            "hold": {"skill": "grip", "keeps": "alarm"},
            "modes": {"rescue": {"goal": "fetched", "steps": [{"skill": "nudge"}, {"skill": "fetch"}]}},
        }
    },
    "review": {"s2": {"kind": "openai", "base_url": "http://127.0.0.1:1", "model": "m", "may": "approve"}},
}
POLICIES = [
    Policy.model_validate(merged(POLICY, {"review": {"s2": {"may": may}}})) for may in ("approve", "veto")
]
ASKS = (fx.AskS1, fx.AskS2, fx.AskOperator, fx.Commit, fx.AskPlan)
SPEEDS = st.sampled_from([0.0, 0.1, 0.5, 3.0, -0.3, math.nan, math.inf])
RARELY = st.sampled_from([False, False, False, True])
SKILLS = st.lists(st.sampled_from(["fetch", "nudge", "fly"]), min_size=1, max_size=2)
TOTALS = Counter()


class Promises(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.gate = Harness(POLICIES[0], commits=False, s1=None)
        self.twin = Engine(POLICIES[0], self.gate.engine.save())
        self.active, self.latched, self.pressed, self.locked = True, False, False, False
        self.good_until = dict.fromkeys(("scan", "odom", "battery"), -math.inf)
        self.blocked, self.scene, self.sent = False, {}, ev.ZERO
        self.asks, self.committed, self.approved, self.commands = [], set(), set(), []
        self.running, self.requests, self.spoiled = {}, 0, set()
        self.accepted, self.at_controller, self.broken = set(), set(), False
        self.refresh()
        self.observe("floor", "dry")
        self.facts(alarm=False, fetched=False)
        TOTALS["steps"] -= 1  # invariants also run once before the first step

    def send(self, item):
        effects = self.gate.send(item)
        event = msgpack.decode(msgpack.encode(self.gate.steps[-1][0]), type=ev.Event)
        assert msgpack.encode(self.twin.step(event)) == msgpack.encode(effects), "same events, same decisions"
        TOTALS["events"] += 1
        if not self.sound("battery") or self.halted() or self.broken:
            self.void()
        for effect in effects:
            self.check(effect)
        return effects

    def sound(self, *names):
        return all(self.gate.ros_s <= self.good_until[name] for name in names)

    def halted(self):
        return self.latched or not self.active

    def void(self):
        """No approval, and no question that is open now, may lead to a dispatch any more."""
        self.approved.clear()
        self.spoiled = {ask.ticket for ask in self.gate.of((fx.AskS2, fx.AskOperator))}

    def check(self, effect):
        if isinstance(effect, ASKS):
            self.asks.append(effect)
        elif isinstance(effect, fx.Drive):
            self.sent = effect.velocity
            assert abs(self.sent[0]) <= 0.5
            assert abs(self.sent[2]) <= 1.5
            assert self.sent == ev.ZERO or not (self.locked and effect.layer == "nav")
            assert self.sent != ev.ZERO or effect.requested in (None, ev.ZERO) or effect.reasons
        elif isinstance(effect, fx.Dispatch):
            assert effect.command not in self.running
        elif isinstance(effect, fx.Cancel):
            self.at_controller.discard(effect.command)
        elif isinstance(effect, Decision):
            self.check_decision(effect)

    def check_decision(self, decision):
        if decision.verdict is Verdict.HOLD:
            assert any(reason.code in REMEDIES for reason in decision.reasons), "a hold says what lifts it"
        if decision.phase != "running":
            TOTALS["withdrawals"] += decision.phase == "cancelling"
            self.running.pop(decision.command, None)
            return
        command, skill_name = decision.command, decision.question.skill
        assert command in self.committed
        assert command not in self.commands, "a permit is used once"
        assert not self.halted()
        assert not self.broken
        assert self.sound("battery")
        assert not {"wet", "hidden"} & set(self.scene.values())
        if "odd" in self.scene.values():
            assert command in self.approved - self.spoiled
            TOTALS["dispatches that S2 approved"] += 1
        if skill_name == "nudge":
            assert self.sound("scan", "odom")
            assert (self.blocked, self.locked) == (False, False)
        TOTALS["dispatches"] += 1
        self.commands.append(command)
        self.running[command] = skill_name

    @invariant()
    def nothing_moves_on_a_stop_a_veto_or_an_unknown(self):
        if self.halted() or not self.sound("scan", "odom", "battery"):
            assert self.sent == ev.ZERO
        if self.blocked:
            assert self.sent[0] <= 0
        if self.halted() or not self.sound("battery"):
            assert not self.running

    @invariant()
    def a_goal_that_has_lost_its_permit_is_cancelled(self):
        TOTALS["steps"] += 1
        assert self.at_controller <= self.running.keys()

    @rule(alarm=st.sampled_from([False, True, None]), fetched=RARELY)
    def facts(self, alarm, fetched):
        self.send(ev.FactsRead({"alarm": alarm, "fetched": fetched}))

    @rule()
    def refresh(self):
        self.battery(80.0)
        self.odometry(0.0)
        self.scan(False, 0.0)

    @rule(value=st.sampled_from([80.0, 10.0, 9.9, None, math.nan, "full"]))
    def battery(self, value):
        self.good_until["battery"] = self.gate.ros_s + TIMEOUT_S if value in (80.0, 10.0) else -math.inf
        self.send(ev.FactsRead({"battery": value}))

    @rule(speed=st.sampled_from([0.0, 0.3, math.nan]))
    def odometry(self, speed):
        self.good_until["odom"] = -math.inf if math.isnan(speed) else self.gate.ros_s + TIMEOUT_S
        self.send(ev.Odometry(self.gate.ros_s, (speed, 0.0, 0.0), ev.ZERO))

    @rule(blocked=st.booleans(), skew_s=st.sampled_from([0.0, 0.0, -9.0, 9.0]))
    def scan(self, blocked, skew_s):
        self.good_until["scan"] = -math.inf if skew_s else self.gate.ros_s + TIMEOUT_S
        self.blocked = blocked
        self.send(sensed(self.gate.ros_s + skew_s, [(0.24, 0.0)] if blocked else []))

    @rule(layer=st.sampled_from(["nav", "teleop"]), forward=SPEEDS, turn=SPEEDS)
    def command(self, layer, forward, turn):
        self.send(ev.Command(layer, (forward, 0.0, turn)))

    @rule(seconds=st.sampled_from([0.05, 0.05, 0.3, 2.0, 40.0]), jump_s=st.sampled_from([0, 0, 0, 0, -3, 7]))
    def time_passes(self, seconds, jump_s):
        self.gate.steady_s += seconds
        self.gate.ros_s += jump_s if jump_s < 0 else seconds + jump_s
        if jump_s:
            self.good_until = dict.fromkeys(self.good_until, -math.inf)
        self.send(ev.Tick())

    @rule(
        subject=st.sampled_from(["floor", "hall"]),
        text=st.sampled_from(["dry", "dry, lit", "odd", "wet", "hidden"]),
    )
    def observe(self, subject, text):
        if "dry" not in text and self.scene.get(subject) != text:
            self.void()
        self.scene[subject] = text
        self.send(ev.Observed("scene", subject, text))

    @rule(skills=SKILLS, prompt=st.booleans(), prepare=RARELY)
    def propose(self, skills, prompt, prepare):
        self.requests += 1
        intent = ev.Intent.PREPARE if prepare else ev.Intent.ACT
        self.send(ev.Proposed(f"r{self.requests}", "agent", tuple(map(Candidate, skills)), intent=intent))
        if prompt:
            self.all_answer()

    @rule(floor=st.sampled_from(["dry", "odd"]), skills=SKILLS, answers=st.integers(0, 4))
    def fair_chance(self, floor, skills, answers):
        """Random events alone seldom let a proposal get far enough to be disturbed."""
        self.restore(release=True)
        self.refresh()
        self.observe("hall", "dry")
        self.observe("floor", floor)
        self.all_answer()
        self.propose(skills, prompt=False, prepare=False)
        self.all_answer(answers)

    @rule(cancel=st.booleans(), steps=st.just([]) | SKILLS)
    def goal_or_cancel(self, cancel, steps):
        self.requests += not cancel
        request = f"r{self.requests}"
        goal = ev.GoalRequested(request, "agent", "fetched", steps=tuple(map(Candidate, steps)))
        self.send(ev.CancelRequested(request) if cancel else goal)

    @precondition(lambda self: self.asks)
    @rule()
    def all_answer(self, most=8):
        for _ in range(most):
            if self.asks:
                self.answer(0, False, False)

    @precondition(lambda self: self.asks)
    @rule(which=st.integers(0, 7), fails=RARELY, repeats=RARELY)
    def answer(self, which, fails, repeats):
        """In any order, however late, and sometimes twice."""
        index, error = which % len(self.asks), "broken" * fails
        ask = self.asks[index] if repeats else self.asks.pop(index)
        if isinstance(ask, fx.AskS1):
            keys = tuple(part.key() for part in ask.parts)
            self.send(ev.S1Answered(keys, tuple(map(scripted_finding, ask.parts)), "v", error=error))
        elif isinstance(ask, fx.Commit):
            self.committed.update(row.key for row in ask.rows if not fails)
            self.send(ev.Committed(ask.ticket, error))
        elif isinstance(ask, fx.AskPlan):
            self.send(search(self.gate.engine.policy, ask))
        else:
            by_model = isinstance(ask, fx.AskS2)
            if not fails and (not by_model or self.gate.engine.policy.review.s2.may == "approve"):
                self.approved.add(ask.ticket)
            if by_model:
                self.send(ev.S2Answered(ask.ticket, Answer(Verdict.ALLOW, error=error)))
            else:
                self.send(ev.OperatorAnswered(ask.ticket, error + ask.hash, True))

    @precondition(lambda self: self.commands)
    @rule(back=st.integers(1, 2), progress=st.sampled_from(ev.Progress))
    def controller(self, back, progress):
        command = self.commands[-min(back, len(self.commands))]
        if command in {dispatch.command for dispatch in self.gate.of(fx.Dispatch)}:
            if progress not in (ev.Progress.ACCEPTED, ev.Progress.SENT):
                self.at_controller.discard(command)
            elif progress is ev.Progress.SENT or command in self.accepted:
                return
            else:
                self.at_controller.add(command)
            self.accepted.add(command)
            self.send(ev.ControllerReported(command, progress))

    @rule(what=st.sampled_from(["request", "press", "lock", "disk", "deactivate", "reload", "reload veto"]))
    def interrupt(self, what):
        if what in ("request", "press"):
            self.latched, self.pressed = True, self.pressed or what == "press"
            effects = self.send(ev.Signal("estop", True) if what == "press" else ev.StopRequested("test"))
            assert not [e for e in effects if isinstance(e, fx.AskS2 | fx.AskOperator)], "a stop asks nobody"
        elif what == "lock":
            self.locked = True
            self.send(ev.Signal("pause", True))
        elif what == "disk":
            self.broken = True
            self.send(ev.StorageChanged("journal", "full"))
        elif what == "deactivate":
            self.active = False
            self.send(ev.Deactivated())
        else:
            self.void()
            self.send(ev.PolicyLoaded(POLICIES["veto" in what].to_json()))
            assert not self.running

    @rule(release=st.booleans())
    def restore(self, release):
        if release:
            self.broken = False
            self.send(ev.StorageChanged("journal"))
            self.pressed = self.locked = False
            self.send(ev.Signal("estop", False))
            self.send(ev.Signal("pause", False))
        if self.halted():
            self.active = True
            self.send(ev.Activated())
            self.latched = self.pressed
            self.send(ev.ResetRequested())
            self.send(ev.ResumeRequested())

    @rule()
    def save_and_restore(self):
        self.twin = Engine(self.gate.engine.policy, self.gate.engine.save())

    def teardown(self):
        """Whatever came before, a stopped robot can leave."""
        self.restore(release=True)
        self.refresh()
        self.command("teleop", 0.3, 0.1)
        assert self.sent == (0.3, 0.0, 0.1)
        self.facts(alarm=False, fetched=True)
        self.interrupt("request")
        self.time_passes(40.0, 0)
        self.time_passes(2.0, 0)
        self.asks.clear()
        self.restore(release=True)
        assert self.gate.engine.status().activities == (), "nothing is left behind"
        self.fair_chance("dry", ["nudge"], answers=8)
        assert self.sent == (0.2, 0.0, 0.0)


@pytest.mark.parametrize("batch", range(math.ceil(int(os.environ.get("PROMISE_RUNS", BATCH)) / BATCH)))
def test_the_promises_hold_under_any_order_of_events(batch):
    """In batches, because Hypothesis keeps every choice of every run in memory."""
    run_state_machine_as_test(
        seed(20270101 + batch)(Promises),
        settings=settings(
            max_examples=BATCH,
            stateful_step_count=100,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(dict(TOTALS))
    assert min(TOTALS["withdrawals"], TOTALS["dispatches that S2 approved"]) > 0, "the runs got far enough"
