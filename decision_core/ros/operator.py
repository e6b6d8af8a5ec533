"""The operator's services."""

from collections.abc import Callable
from functools import partial
from typing import Any

from decision_gate.srv import Answer, GetPolicy, Pending, Resume
from rclpy.node import Node
from std_srvs.srv import Trigger

from decision_core import events, limits
from decision_core.effects import Reply
from decision_core.ros import codec, names
from decision_core.runtime.runtime import Runtime


class OperatorServices:
    def __init__(self, node: Node, runtime: Runtime, reload: Callable[[], Reply]) -> None:
        self._node, self._runtime = node, runtime
        replying: dict[str, tuple[Any, Callable[[Any], Reply]]] = {
            names.APPROVE: (Answer, partial(self._answer, True)),
            names.REJECT: (Answer, partial(self._answer, False)),
            names.STOP: (Trigger, self._stop),
            names.RESET: (Trigger, lambda _: runtime.call(events.ResetRequested())),
            names.RESUME: (Resume, lambda asked: runtime.call(events.ResumeRequested(discard=asked.discard))),
            names.RELOAD: (Trigger, lambda _: reload()),
        }
        self._services = [
            node.create_service(kind, f"~/{name}", partial(self._reply, handle))
            for name, (kind, handle) in replying.items()
        ]
        self._services.append(node.create_service(Pending, f"~/{names.PENDING}", self._pending))
        self._services.append(node.create_service(GetPolicy, f"~/{names.GET_POLICY}", self._policy))

    def _reply(self, handle: Callable[[Any], Reply], request: Any, response: Any) -> Any:
        try:
            reply = handle(request)
        except Exception as error:
            self._runtime.fault(error)
            reply = Reply("", False, f"the gate failed, and has latched its stop: {error}")
        response.success, response.message = reply.ok, reply.text
        return response

    def _answer(self, approve: bool, request: Any) -> Reply:
        ticket, digest = request.ticket[: limits.NAME_CHARS], request.hash[: limits.NAME_CHARS]
        return self._runtime.call(
            events.OperatorAnswered(ticket, digest, approve, request.note[: limits.TEXT_CHARS])
        )

    def _stop(self, _: Any) -> Reply:
        self._runtime.take(events.StopRequested("operator"))
        return Reply("", True, "the stop is latched")

    def _pending(self, _: Any, response: Any) -> Any:
        response.questions = [codec.question_message(ask) for ask in self._runtime.engine.status().pending]
        return response

    def _policy(self, _: Any, response: Any) -> Any:
        response.policy_json = self._runtime.engine.policy.to_json()
        return response

    def destroy(self) -> None:
        for service in self._services:
            self._node.destroy_service(service)
