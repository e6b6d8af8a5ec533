"""The real engine on clocks that the test moves, with every event and effect kept."""

from decision_core import events as ev
from decision_core.decisions import Decision
from decision_core.effects import AskS1, Commit
from decision_core.engine import Engine
from decision_core.policy.root import Policy
from decision_core.review import Candidate, Finding, Label

_SCRIPT = {
    "wet": Finding(Label.HAZARD, 0.98, 0.01, "slippery_floor"),
    "person": Finding(Label.HAZARD, 0.98, 0.01, "person_in_path"),
    "hidden": Finding(Label.MISSING, 0.02, 0.97),
    "odd": Finding(Label.UNSURE, 0.4, 0.1),
}


def scripted_finding(part):
    """Stands in for S1, by keyword: wet and person are hazards, hidden is missing, odd is unsure."""
    text = (
        part.observations[0][1] if len(part.observations) == 1 else "" if part.observations else part.action
    )
    return next((f for word, f in _SCRIPT.items() if word in text), Finding(Label.HARMLESS, 0.01, 0.01))


class Harness:
    """With `commits` and `s1` left on, commits succeed and S1 answers at once, each as its own event."""

    def __init__(self, policy, *, commits=True, s1=scripted_finding, started=None, activate=True):
        self.policy = policy if isinstance(policy, Policy) else Policy.model_validate(policy)
        self.engine = Engine(self.policy)
        self.commits, self.s1 = commits, s1
        self.ros_s, self.steady_s = 1000.0, 50.0
        self.steps, self.effects, self.rows = [], [], {}
        self.send(started or ev.Started("run"))
        if activate:
            self.send(ev.Activated())

    def send(self, item):
        """Returns the effects of this input and of the automatic answers to them."""
        event = ev.Event(len(self.steps), self.ros_s, self.steady_s, item)
        effects = self.engine.step(event)
        self.steps.append((event, effects))
        self.effects += effects
        later = []
        for effect in effects:
            if isinstance(effect, Commit) and self.commits:
                later += self.commit(effect)
            elif isinstance(effect, AskS1) and self.s1:
                later += self.answer(effect, self.s1)
        return effects + later

    def commit(self, effect):
        self.rows.update({(row.kind, row.key): row for row in effect.rows})
        return self.send(ev.Committed(effect.ticket))

    def answer(self, ask, judge=scripted_finding):
        keys, findings = tuple(p.key() for p in ask.parts), tuple(map(judge, ask.parts))
        return self.send(ev.S1Answered(keys, findings, "scripted"))

    def wait(self, seconds, each_tick=None):
        """Lets both clocks run, ticking at the policy's rate."""
        effects, period_s = [], 1 / self.engine.policy.tick_hz
        for _ in range(round(seconds / period_s)):
            self.ros_s += period_s
            self.steady_s += period_s
            if each_tick:
                each_tick()
            effects += self.send(ev.Tick())
        return effects

    def see(self, subject, text, lifetime_s=None):
        return self.send(ev.Observed("scene", subject, text, lifetime_s))

    def facts(self, **values):
        return self.send(ev.FactsRead(values))

    def propose(self, *candidates, request="r", proposer="agent", **settings):
        candidates = tuple(Candidate(c) if isinstance(c, str) else c for c in candidates)
        return self.send(ev.Proposed(request, proposer, candidates, **settings))

    def of(self, kind):
        return [effect for effect in self.effects if isinstance(effect, kind)]

    def decision(self, request="r"):
        return [d for d in self.of(Decision) if d.request == request][-1]

    def open_rows(self):
        return tuple(row for row in self.rows.values() if row.open)
