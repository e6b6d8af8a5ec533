"""The few things that an agent may do with the gate. Each blocks, and answers even when there is no gate."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from decision_core.decisions import Decision
from decision_core.events import Intent
from decision_core.mcp import answers
from decision_core.mcp.answers import Answer
from decision_core.mcp.tools import Ask, skill_schemas
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput, Code
from decision_core.review import Candidate

if TYPE_CHECKING:
    from decision_core.ros.client import GateClient

NO_GATE = "no_gate"
_BLIP_S = 0.3
_POLL_S = 0.01


class Robot:
    """`policy` is the running gate's own, once one has been heard."""

    def __init__(
        self,
        connect: "Callable[[], GateClient]",
        policy: Policy,
        proposer: str,
        discovery_s: float,
        act_s: float,
    ) -> None:
        self._connect, self.policy, self.proposer = connect, policy, proposer
        self._discovery_s, self._act_s = discovery_s, act_s
        self._client: GateClient | None = None
        self._opened_s = 0.0
        self._lock = threading.Lock()

    def _open(self) -> "GateClient":
        with self._lock:
            if self._client is None:
                self._client, self._opened_s = self._connect(), time.monotonic()
            return self._client

    def _gate(self) -> "GateClient":
        """Discovery takes time only once, so later calls learn at once that there is no gate."""
        client = self._open()
        deadline_s = max(self._opened_s + self._discovery_s, time.monotonic() + _BLIP_S)
        while not client.is_heard():
            if time.monotonic() > deadline_s:
                raise BadInput(f"no gate is running at {client.gate}; check --namespace and ROS_DOMAIN_ID")
            time.sleep(_POLL_S)
        if client.heartbeat().policy != self.policy.digest:
            try:
                self.policy = client.policy()
            except ValueError:
                raise BadInput(f"{client.gate} is of another release: its policy cannot be read") from None
        return client

    def look(self) -> None:
        """Takes up the gate's policy, if there is a gate."""
        with suppress(BadInput):
            self._gate()

    def status(self) -> Answer:
        try:
            return answers.state(self._gate().status(), skill_schemas(self.policy, self.proposer))
        except BadInput as error:
            return answers.undecided(NO_GATE, str(error))

    def stop(self) -> Answer:
        """It waits for no heartbeat or policy."""
        try:
            reply = self._open().stop()
        except BadInput as error:
            fields = answers.undecided(NO_GATE, str(error)).fields
            return Answer(
                {**fields, "summary": "The stop was NOT confirmed. Tell a person now."}, failed=True
            )
        return Answer({"summary": reply.text, "stop_latched": reply.ok}, not reply.ok)

    def propose(
        self, ask: Ask, preview: bool, abandoned: Callable[[], bool], on_update: Callable[[Decision], object]
    ) -> Answer:
        try:
            gate = self._gate()
        except BadInput as error:
            return answers.undecided(NO_GATE, str(error))
        if not self.policy.skills or self.proposer not in self.policy.proposers:
            return answers.undecided(
                Code.NOT_AUTHORISED, f"the gate's policy has no skill for {self.proposer}"
            )
        if abandoned():
            return answers.undecided(Code.CANCELLED, "the call was cancelled")
        try:
            request = gate.propose(
                [Candidate(ask.skill, ask.params, ask.action)],
                ask.task,
                proposer=self.proposer,
                intent=Intent.PREVIEW if preview else Intent.ACT,
                wait=ask.wait and not preview,
            )
            return answers.decided(
                request.follow(self._act_s, abandoned=abandoned, on_update=on_update), preview
            )
        except BadInput as error:
            return answers.undecided(NO_GATE, str(error), maybe_sent=not preview)
        except TimeoutError:
            return answers.undecided(Code.TIMED_OUT, "it was cancelled, and has not ended", not preview)

    def close(self) -> None:
        with self._lock:
            if self._client:
                self._client.close()
