"""A skill's topic, service or action, and the commands that are under way on it."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, TypeAlias
from uuid import UUID, uuid5

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.node import Node
from unique_identifier_msgs.msg import UUID as GoalId  # noqa: N811

from decision_core.events import Progress
from decision_core.ros.interfaces import load_type, sent_type

Report: TypeAlias = Callable[[str, Progress, str], None]

_GOAL_IDS = UUID("6f0c1f4e-8d0b-4b53-9a57-3d1c2e7a9b10")
_ENDS = {
    GoalStatus.STATUS_SUCCEEDED: Progress.SUCCEEDED,
    GoalStatus.STATUS_ABORTED: Progress.ABORTED,
    GoalStatus.STATUS_CANCELED: Progress.CANCELLED,
}
_DETAIL_CHARS = 300


def goal_id(command: str) -> Any:
    """The same in every run and release, so that a goal can be found again after a crash."""
    return GoalId(uuid=list(uuid5(_GOAL_IDS, command).bytes))


class Listener(Protocol):
    """Receives the controller's own feedback and result, the result before the decision that ends it."""

    def feedback(self, message: Any) -> None: ...

    def result(self, status: int, message: Any) -> None: ...


class Target:
    """`name` is resolved; `waiting` holds the commands whose end has not been reported."""

    def __init__(self, node: Node, name: str, type_name: str, report: Report) -> None:
        self._node, self._type, self._report = node, load_type(type_name), report
        self.name, self.type_name, self.message_type = name, type_name, sent_type(type_name)
        self.waiting: dict[str, Any] = {}
        self._client = self._connect()

    def _connect(self) -> Any:
        raise NotImplementedError

    def is_there(self) -> bool:
        raise NotImplementedError

    def send(self, command: str, message: Any, listener: Listener | None) -> None:
        raise NotImplementedError

    def destroy(self) -> None:
        raise NotImplementedError

    def _end(self, command: str, progress: Progress, detail: object = "") -> None:
        if self.waiting.pop(command, None) is not None:
            self._report(command, progress, str(detail)[:_DETAIL_CHARS])

    def _forget(self, future: Any) -> None:
        future.cancel()

    def watch(self) -> None:
        if self.waiting and not self.is_there():
            for command, future in list(self.waiting.items()):
                self._end(command, Progress.LOST, f"{self.name} has vanished")
                self._forget(future)


class TopicTarget(Target):
    def _connect(self) -> Any:
        # Deeper than a stream's queue, or a command could overwrite the stop message before it.
        return self._node.create_publisher(self._type, self.name, 10)

    def is_there(self) -> bool:
        return bool(self._client.get_subscription_count())

    def send(self, command: str, message: Any, listener: Listener | None) -> None:
        self.publish(message)
        self._report(command, Progress.SENT, "")

    def publish(self, message: Any) -> None:
        self._client.publish(message)

    def destroy(self) -> None:
        self._node.destroy_publisher(self._client)


class ServiceTarget(Target):
    def _connect(self) -> Any:
        return self._node.create_client(self._type, self.name)

    def is_there(self) -> bool:
        return bool(self._client.service_is_ready())

    def send(self, command: str, message: Any, listener: Listener | None) -> None:
        self.waiting[command] = future = self._client.call_async(message)
        future.add_done_callback(partial(self._answered, command))
        self._report(command, Progress.ACCEPTED, "")

    def _answered(self, command: str, future: Any) -> None:
        if command in self.waiting:
            response = future.result()
            failed = getattr(response, "success", True) is False
            self._end(
                command, Progress.ABORTED if failed else Progress.SUCCEEDED, getattr(response, "message", "")
            )

    def destroy(self) -> None:
        self._node.destroy_client(self._client)


class ActionTarget(Target):
    def _connect(self) -> Any:
        self._to_reconcile: list[str] = []
        return ActionClient(self._node, self._type, self.name)

    def is_there(self) -> bool:
        return bool(self._client.server_is_ready())

    def send(self, command: str, message: Any, listener: Listener | None) -> None:
        feedback = (lambda wrapped: listener.feedback(wrapped.feedback)) if listener else None
        self.waiting[command] = future = self._client.send_goal_async(message, feedback, goal_id(command))
        future.add_done_callback(partial(self._answered, command, listener))

    def _answered(self, command: str, listener: Listener | None, future: Any) -> None:
        if command not in self.waiting:
            return
        if future.result().accepted:
            self._await_result(command, listener)
            self._report(command, Progress.ACCEPTED, "")
        else:
            self._end(command, Progress.REJECTED, f"{self.name} refused the goal")

    def _handle(self, command: str) -> Any:
        return ClientGoalHandle(self._client, goal_id(command), self._type.Impl.SendGoalService.Response())

    def _await_result(self, command: str, listener: Listener | None) -> None:
        self.waiting[command] = future = self._handle(command).get_result_async()
        future.add_done_callback(partial(self._ended, command, listener))

    def _ended(self, command: str, listener: Listener | None, future: Any) -> None:
        if command not in self.waiting:
            return
        status, result = future.result().status, future.result().result
        if listener:
            listener.result(status, result)
        if status in _ENDS:
            self._end(
                command, _ENDS[status], getattr(result, "error_msg", getattr(result, "error_string", ""))
            )
        else:
            self._end(command, Progress.LOST, f"{self.name} does not know the goal")

    def cancel(self, command: str) -> None:
        self._handle(command).cancel_goal_async()

    def reconcile(self, command: str) -> None:
        """So soon after a start, the server may not have been discovered yet."""
        self._to_reconcile.append(command)
        self.watch()

    def watch(self) -> None:
        super().watch()
        while self._to_reconcile and self.is_there():
            self.cancel(command := self._to_reconcile.pop())
            self._await_result(command, None)

    def destroy(self) -> None:
        self._client.destroy()


TARGETS: dict[str, type[Target]] = {"topic": TopicTarget, "service": ServiceTarget, "action": ActionTarget}
