"""A Propose and a Pursue action server for each of the policy's proposers. The endpoint is the identity."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from decision_gate.action import Propose, Pursue
from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node

from decision_core import limits
from decision_core.decisions import Decision, Outcome, Phase, PlanPhase, PlanReport
from decision_core.events import CancelRequested, Input
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput, Code, Reason
from decision_core.review import Verdict
from decision_core.ros import codec, names

_RESULT_KEPT_S = 30
_LINGER_S = 2.0


class DeferredServer(ActionServer):
    """Goals stay executing, with no thread or coroutine behind them, until `finish` is called."""

    def __init__(
        self,
        node: Node,
        action_type: Any,
        name: str,
        begin: Callable[[Any], None],
        cancel: Callable[[Any], None],
    ) -> None:
        def accept(goal: Any) -> None:
            goal.execute()
            begin(goal)

        def accept_cancel(goal: Any) -> Any:
            cancel(goal)
            return CancelResponse.ACCEPT

        super().__init__(
            node,
            action_type,
            name,
            lambda _: None,
            handle_accepted_callback=accept,
            cancel_callback=accept_cancel,
            result_timeout=_RESULT_KEPT_S,
        )

    def notify_execute(self, goal_handle: Any, execute_callback: Any) -> None:
        """`finish` schedules the execution instead."""

    def finish(self, goal: Any, result: Any, succeeded: bool, settled: bool = True) -> None:
        """Unless it is `settled`, the goal may still be running, and so is never reported as cancelled."""

        def conclude(_: Any) -> Any:
            if succeeded:
                goal.succeed()
            elif goal.is_cancel_requested and settled:
                goal.canceled()
            else:
                goal.abort()
            return result

        super().notify_execute(goal, conclude)


def request_of(endpoint: str, goal: Any) -> str:
    """With the endpoint in it, one proposer cannot cancel another's goal by reusing its id."""
    return f"{endpoint}/{bytes(goal.goal_id.uuid).hex()}"


class Proposals:
    def __init__(
        self, node: Node, take: Callable[[Input], None], announce: Callable[[Decision | PlanReport], None]
    ) -> None:
        self._node, self._take, self._announce = node, take, announce
        self._servers: dict[str, DeferredServer] = {}
        self._goals: dict[str, tuple[DeferredServer, Any]] = {}
        self._wanted: set[str] = set()
        self._used_s = 0.0

    def prepare(self, policy: Policy) -> Callable[[], None]:
        wanted = {
            name(proposer): (kind, proposer)
            for proposer in (policy.proposers if policy.skills else ())
            for name, kind in ((names.propose, Propose), (names.pursue, Pursue))
        }
        for endpoint, (kind, proposer) in wanted.items():
            if endpoint not in self._servers:
                begin, cancel = partial(self._begin, endpoint, proposer), partial(self._cancel, endpoint)
                self._servers[endpoint] = DeferredServer(self._node, kind, f"~/{endpoint}", begin, cancel)

        def adopt() -> None:
            self._wanted, self._used_s = set(wanted), time.monotonic()

        return adopt

    def _begin(self, endpoint: str, proposer: str, goal: Any) -> None:
        request, server = request_of(endpoint, goal), self._servers[endpoint]
        self._goals[request], proposes = (server, goal), server.action_type is Propose
        try:
            self._take((codec.read_goal if proposes else codec.read_pursuit)(goal.request, request, proposer))
        except BadInput as error:
            task, why = (
                goal.request.task[: limits.TEXT_CHARS],
                (Reason(Code.BAD_PARAMETER, "goal", str(error)),),
            )
            if proposes:
                self._announce(Decision("", request, proposer, task, Phase.DONE, Verdict.DENY, True, why))
            else:
                self._announce(PlanReport("", PlanPhase.EXITED, "", request, reasons=why, final=True))

    def _cancel(self, endpoint: str, goal: Any) -> None:
        self._take(CancelRequested(request_of(endpoint, goal)))

    def tell(self, record: Decision | PlanReport, message: Any) -> None:
        """Passes a record on to the client whose request it answers, if that came through here."""
        if record.request not in self._goals:
            return
        server, goal = self._goals[record.request]
        if isinstance(record, Decision):
            kind, fields = Propose, {"decision": message}
            done = record.verdict is Verdict.ALLOW and record.outcome in (
                None,
                Outcome.SENT,
                Outcome.SUCCEEDED,
            )
        else:
            kind, fields, done = Pursue, {"report": message}, record.phase is PlanPhase.SATISFIED
        if record.final:
            del self._goals[record.request]
            server.finish(goal, kind.Result(**fields), done)
            self._used_s = time.monotonic()
        else:
            goal.publish_feedback(kind.Feedback(**fields))

    def prune(self) -> None:
        """A dropped proposer's endpoints stay until their last results have gone out."""
        if time.monotonic() - self._used_s > _LINGER_S:
            busy = [server for server, _ in self._goals.values()]
            for endpoint in set(self._servers) - self._wanted:
                if self._servers[endpoint] not in busy:
                    self._servers.pop(endpoint).destroy()

    def destroy(self) -> None:
        for server in self._servers.values():
            server.destroy()
        self._servers, self._goals = {}, {}
