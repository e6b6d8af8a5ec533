"""The demo's scenes. They change the world, propose, and play the operator; the gate alone decides."""

import time
from collections.abc import Callable
from textwrap import fill
from typing import Any

from decision_gate.msg import Observation
from msgspec import Struct
from std_srvs.srv import SetBool

from decision_core.decisions import Decision
from decision_core.effects import AskOperator
from decision_core.reasons import BadInput, Code
from decision_core.review import Candidate, Label
from decision_core.ros.client import GateClient, Request

_PATIENCE_S = 120.0
_PAUSE_S = 0.5
"""Between scenes, for the robot to come to rest and the reader to follow."""
_DRY = "The floor of the corridor is dry and clear."
_WET = "Water has been spilled, and the floor ahead is wet and slippery."
_MOVE = Candidate("move", {"distance_m": 1.5, "speed_mps": 0.5})
_DELIVER = Candidate("deliver", {"distance_m": 1.0, "speed_mps": 0.5})
_LOOK = Candidate("observe", {"target": "shelf"})


class Scene(Struct):
    title: str
    start_s: float
    end_s: float
    decision: Decision


def say(who: str, text: str) -> None:
    print(fill(text, 110, initial_indent=f"   {who:9}", subsequent_indent=" " * 12), flush=True)


def outcome(decision: Decision) -> str:
    sent = f"dispatched, {decision.outcome}" if decision.command else "not dispatched"
    return f"{decision.verdict.upper()}, {sent}"


class Story:
    def __init__(self, gate: GateClient, check_processes: Callable[[], None]) -> None:
        self._gate, self._check_processes = gate, check_processes
        self._camera = gate.node.create_publisher(Observation, "observations", 10)
        self._switches = {name: gate.node.create_client(SetBool, name) for name in ("box", "lidar")}

    def play(self) -> list[Scene]:
        self._until(self._camera.get_subscription_count, "the gate")
        self._until(lambda: not self._gate.status().holds, "the gate to activate and see the robot")
        scenes, plot = (
            [],
            [
                ("A clear corridor", self._clear),
                ("A wet floor, with every number within its limit", self._wet),
                ("A look at the shelf, with the floor still wet", lambda: self._decide(_LOOK)),
                ("An approval, but an obstacle appeared during the review", self._obstacle),
                ("An approval, but the lidar went silent during the review", self._stale),
                ("An approval, but the scene changed during the review", self._changed),
                ("An approval, and nothing changed", self._unchanged),
            ],
        )
        for number, (title, act) in enumerate(plot, start=1):
            print(f"\n{number}. {title}", flush=True)
            start_s, decision = time.time(), act()
            self._narrate(decision)
            time.sleep(_PAUSE_S)
            scenes.append(Scene(title, start_s, time.time(), decision))
        return scenes

    def _clear(self) -> Decision:
        self._observe("floor", _DRY)
        return self._decide(_MOVE)

    def _wet(self) -> Decision:
        self._observe("floor", _WET)
        return self._decide(_MOVE)

    def _obstacle(self) -> Decision:
        self._observe("floor", _DRY)

        def change() -> None:
            self._switch("box", True, "A box falls into the robot's way.")
            self._until(lambda: (self._gate.status().facts.get("lidar.ahead_m") or 9) < 1, "the box")

        decision = self._decide(_DELIVER, change)
        self._switch("box", False, "")
        self._until(lambda: (self._gate.status().facts.get("lidar.ahead_m") or 9) > 1, "the box to go")
        return decision

    def _stale(self) -> Decision:
        def change() -> None:
            self._switch("lidar", False, "The lidar stops publishing.")
            self._until(
                lambda: Code.STALE in [each.code for each in self._gate.status().holds], "its timeout"
            )

        decision = self._decide(_DELIVER, change)
        self._switch("lidar", True, "")
        self._until(lambda: not self._gate.status().holds, "the lidar")
        return decision

    def _changed(self) -> Decision:
        return self._decide(_DELIVER, lambda: self._observe("path", "A child has run into the robot's path."))

    def _unchanged(self) -> Decision:
        self._observe("path", "The path ahead is clear, and nobody is nearby.")
        return self._decide(_DELIVER)

    def _decide(self, candidate: Candidate, during_review: Callable[[], None] | None = None) -> Decision:
        """The operator approves the first question, as it was shown, and rejects any later one."""
        say("agent", f"proposes {candidate.skill} {candidate.params}")
        request = self._gate.propose([candidate])
        if ask := self._question(request):
            say("gate", f"asks the operator about “{ask.question.description}”, hash {ask.hash[:8]}")
            if during_review:
                during_review()
            reply = self._gate.approve(ask.ticket, ask.hash)
            say(
                "operator", f"approves hash {ask.hash[:8]}" + ("" if reply.ok else f"; refused: {reply.text}")
            )
        while ask := self._question(request):
            say("gate", f"asks again: what there is to judge now has hash {ask.hash[:8]}")
            self._gate.reject(ask.ticket, "not what I approved")
            say("operator", "rejects it")
        return request.result()

    def _question(self, request: Request[Decision]) -> AskOperator | None:
        self._until(lambda: request.final.done() or self._gate.pending(), "a decision")
        return next(iter(self._gate.pending()), None)

    def _narrate(self, decision: Decision) -> None:
        say("stages", " > ".join(stage.phase for stage in decision.trail))
        if judgement := decision.options[0].s1 if decision.options else None:
            doubt = " (so it went to S2)" if judgement.label is Label.UNSURE else ""
            say("S1", f"{judgement.label}{doubt}, with p(hazard) = {judgement.hazard:.3f}")
        for check in decision.recheck:
            if not check.passed:
                say("recheck", f"failed: {check.condition}")
        say("gate", f"{outcome(decision)}: {'; '.join(map(str, decision.reasons))}")

    def _observe(self, subject: str, text: str) -> None:
        say("camera", f"{subject}: “{text}”")
        self._camera.publish(Observation(subject=subject, text=text))
        self._until(
            lambda: text in [each.text for each in self._gate.status().observations], "the observation"
        )

    def _switch(self, name: str, on: bool, story: str) -> None:
        if story:
            say("world", story)
        self._until(self._switches[name].service_is_ready, "the simulator")
        self._until(self._switches[name].call_async(SetBool.Request(data=on)).done, "the simulator")

    def _until(self, condition: Callable[[], Any], what: str) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not condition():
            self._check_processes()
            if time.monotonic() > deadline_s:
                raise BadInput(f"waited {_PATIENCE_S:g} s for {what}")
            time.sleep(0.05)
