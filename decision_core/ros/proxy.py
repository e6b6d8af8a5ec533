"""Action servers of the controllers' own types, so that an existing client is gated by a remap alone."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.node import Node

from decision_core.decisions import Decision, Outcome, Phase
from decision_core.events import CancelRequested, Input, Intent, Proposed
from decision_core.policy.root import Policy
from decision_core.reasons import BadInput, Code, Reason
from decision_core.review import Candidate, Verdict
from decision_core.ros.interfaces import load_type
from decision_core.ros.proposals import DeferredServer, request_of
from decision_core.ros.proxy_messages import as_failure, latest_stamp_s, read_goal, unstamped
from decision_core.ros.targets import Listener

_LINGER_S = 2.0
_REPLACED = Reason(Code.CANCELLED, "goal", "a newer goal preempted it")


@dataclass(frozen=True)
class _Route:
    """What the goals on one action name are proposed as."""

    skill: str
    parameter: str
    proposer: str
    intent: Intent


@dataclass(eq=False)
class _Goal:
    """A client's goal, and the `Listener` to the controller's goal that carries it out."""

    endpoint: "_Endpoint"
    handle: Any
    request: str
    route: _Route
    fields: dict[str, Any]
    preempted: bool = False
    status: int = GoalStatus.STATUS_UNKNOWN
    answer: Any = None

    def feedback(self, message: Any) -> None:
        if self.handle.is_active:
            self.handle.publish_feedback(message)

    def result(self, status: int, message: Any) -> None:
        self.status, self.answer = status, message


@dataclass(eq=False)
class _Endpoint:
    """One goal at a time is with the engine. The newest waits for that one to end."""

    name: str
    server: DeferredServer = field(init=False)
    route: _Route | None = None
    current: _Goal | None = None
    waiting: _Goal | None = None


class Proxies:
    """A shadow serves nothing: it would answer goals that are meant for the live gate."""

    def __init__(
        self,
        node: Node,
        shadow: bool,
        ros_s: Callable[[], float],
        take: Callable[[Input], None],
        listeners: dict[str, Listener],
    ) -> None:
        self._node, self._shadow, self._ros_s = node, shadow, ros_s
        self._take, self._listeners = take, listeners
        self._endpoints: dict[tuple[str, str], _Endpoint] = {}
        self._goals: dict[str, _Goal] = {}
        self._prepared: dict[str, _Goal] = {}
        self._future_s = self._used_s = 0.0

    def _routes(self, policy: Policy) -> dict[tuple[str, str], _Route]:
        resolve, routes = self._node.resolve_topic_name, {}
        taken = {resolve(skill.target.action) for skill in policy.skills.values() if skill.target.action}
        for name, skill in policy.skills.items():
            if proxy := skill.proxy:
                for action, intent in ((proxy.action, Intent.ACT), (proxy.prepare_action, Intent.PREPARE)):
                    if resolve(action) in taken:
                        raise BadInput(f"{resolve(action)}, the proxy of {name}, is a target or a proxy too")
                    taken.add(resolve(action))
                    route = _Route(name, str(skill.target.message)[1:-1], proxy.proposer, intent)
                    routes[action, str(skill.target.type)] = route
        return {} if self._shadow else routes

    def prepare(self, policy: Policy) -> Callable[[], None]:
        routes = self._routes(policy)
        for name, type_name in routes.keys() - self._endpoints.keys():
            endpoint = _Endpoint(name)
            begin, cancel = partial(self._begin, endpoint), partial(self._cancel, endpoint)
            endpoint.server = DeferredServer(self._node, load_type(type_name), name, begin, cancel)
            self._endpoints[name, type_name] = endpoint

        def adopt() -> None:
            self._future_s, self._used_s = policy.clock.future_s, time.monotonic()
            for key, endpoint in self._endpoints.items():
                endpoint.route = routes.get(key)

        return adopt

    def _begin(self, endpoint: _Endpoint, handle: Any) -> None:
        try:
            if endpoint.route is None:
                raise BadInput("the policy in force has no proxy here")
            fields = read_goal(handle.request)
        except BadInput as error:
            self._refuse(endpoint, handle, Reason(Code.BAD_PARAMETER, "goal", str(error)))
            return
        goal = _Goal(endpoint, handle, request_of(endpoint.name, handle), endpoint.route, fields)
        if endpoint.current is None:
            self._propose(goal)
            return
        if endpoint.waiting:
            self._refuse(endpoint, endpoint.waiting.handle, _REPLACED)
        endpoint.waiting, endpoint.current.preempted = goal, True
        self._take(CancelRequested(endpoint.current.request))

    def _propose(self, goal: _Goal) -> None:
        route = goal.route
        if route.intent is Intent.PREPARE or self._claim_prepared(goal):
            goal.fields = unstamped(goal.fields)
        goal.endpoint.current = self._goals[goal.request] = self._listeners[goal.request] = goal
        candidate = Candidate(route.skill, {route.parameter: goal.fields})
        self._take(Proposed(goal.request, route.proposer, (candidate,), intent=route.intent))

    def _claim_prepared(self, goal: _Goal) -> bool:
        """Clients stamp a goal as they send it. One that asks for a later start is another goal."""
        if self._prepared and latest_stamp_s(goal.fields) <= self._ros_s() + self._future_s:
            asked = goal.route.skill, unstamped(goal.fields)
            for request, prepared in self._prepared.items():
                if (prepared.route.skill, prepared.fields) == asked:
                    del self._prepared[request]
                    return True
        return False

    def _cancel(self, endpoint: _Endpoint, handle: Any) -> None:
        if endpoint.waiting and endpoint.waiting.handle == handle:
            endpoint.waiting = None
            self._refuse(endpoint, handle, Reason(Code.CANCELLED))
        else:
            self._take(CancelRequested(request_of(endpoint.name, handle)))

    def _refuse(self, endpoint: _Endpoint, handle: Any, reason: Reason) -> None:
        endpoint.server.finish(handle, as_failure(endpoint.server.action_type.Result(), [reason]), False)
        self._used_s = time.monotonic()

    def tell(self, decision: Decision) -> None:
        """Ends the client's goal that a final decision answers, and gives the next one its turn."""
        if decision.phase is Phase.DONE:
            self._prepared.pop(decision.request, None)
        if not decision.final or (goal := self._goals.pop(decision.request, None)) is None:
            return
        del self._listeners[goal.request]
        if decision.phase is Phase.PREPARED:
            self._prepared[goal.request] = goal
        endpoint, settled = goal.endpoint, decision.outcome is not Outcome.UNKNOWN
        result, succeeded = _result(goal, decision)
        endpoint.server.finish(goal.handle, result, succeeded, settled)
        waiting, endpoint.current, endpoint.waiting = endpoint.waiting, None, None
        self._used_s = time.monotonic()
        if waiting and settled:
            self._propose(waiting)
        elif waiting:
            unsettled = Reason(Code.OUTCOME_UNKNOWN, goal.route.skill, "the goal before it may still run")
            self._refuse(endpoint, waiting.handle, unsettled)

    def interrupt(self, cause: Reason) -> None:
        """A goal that waits for its turn is unknown to the engine, and must not outlive a stop either."""
        for endpoint in self._endpoints.values():
            if waiting := endpoint.waiting:
                endpoint.waiting = None
                self._refuse(endpoint, waiting.handle, cause)

    def prune(self) -> None:
        """A proxy that a reload has dropped stays until its last results have gone out."""
        if time.monotonic() - self._used_s > _LINGER_S:
            for key in [key for key, each in self._endpoints.items() if not (each.route or each.current)]:
                self._endpoints.pop(key).server.destroy()

    def destroy(self) -> None:
        for endpoint in self._endpoints.values():
            endpoint.server.destroy()
        self._endpoints, self._goals, self._prepared = {}, {}, {}


def _result(goal: _Goal, decision: Decision) -> tuple[Any, bool]:
    """The controller's own result where the end was its doing or the client's, else the gate's reasons."""
    result = goal.answer or goal.endpoint.server.action_type.Result()
    if decision.outcome is Outcome.SUCCEEDED or (
        decision.verdict is Verdict.ALLOW and goal.route.intent is Intent.PREPARE
    ):
        return result, True
    aborted = decision.outcome is Outcome.FAILED and goal.status == GoalStatus.STATUS_ABORTED
    if aborted or (decision.outcome is Outcome.STOPPED and goal.handle.is_cancel_requested):
        return result, False
    reasons = [_REPLACED if goal.preempted and r.code is Code.CANCELLED else r for r in decision.reasons]
    return as_failure(result, reasons), False
