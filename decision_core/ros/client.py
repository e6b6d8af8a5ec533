"""A typed client of a running gate, for operators' tools and for proposers."""

import secrets
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import rclpy
from action_msgs.msg import GoalStatus
from decision_gate import msg
from decision_gate.action import Propose, Pursue
from decision_gate.srv import Answer, GetPolicy, Pending, Resume
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from decision_core.decisions import Decision, PlanReport
from decision_core.effects import AskOperator, Reply
from decision_core.events import Intent
from decision_core.reasons import BadInput
from decision_core.review import Candidate
from decision_core.ros import codec, names
from decision_core.status import Status

if TYPE_CHECKING:
    from decision_core.policy.root import Policy

_POLL_S = 0.02
_WITHDRAWAL_S = 10.0
Record = TypeVar("Record", Decision, PlanReport)


class NoGateError(BadInput):
    """No gate answered in time."""


class Request(Generic[Record]):
    """A proposal or a goal under way. `updates` holds the interim records so far."""

    def __init__(self, client: "GateClient") -> None:
        self._client = client
        self.updates: list[Record] = []
        self.goal: Any = None
        self._run = client.heartbeat().run
        self.final: Future[Record] = Future()

    def result(self, timeout_s: float | None = None) -> Record:
        """Raises TimeoutError after `timeout_s`, and `NoGateError` if the gate falls silent or restarts."""
        deadline_s = None if timeout_s is None else time.monotonic() + timeout_s
        while deadline_s is None or time.monotonic() < deadline_s or self.final.done():
            with suppress(TimeoutError):
                return self.final.result(_POLL_S)
            if self._client.heartbeat().run != self._run:
                raise NoGateError(f"{self._client.gate} has restarted; the outcome is unknown")
        raise TimeoutError(f"no result within {timeout_s:g} s")

    def cancel(self) -> None:
        """Asks for a withdrawal. `result` then says how it ended."""
        self._client.in_turn(self.goal.cancel_goal_async)

    def follow(
        self,
        timeout_s: float | None = None,
        *,
        abandoned: Callable[[], bool] = lambda: False,
        on_update: Callable[[Record], object] | None = None,
    ) -> Record:
        """Like `result`, but nothing is left running unwatched.

        A timeout, `abandoned()` and any exception cancel the request. After the first two, it returns the
        record of that withdrawal, or raises TimeoutError if the action still runs.
        """
        deadline_s, told = time.monotonic() + (inf if timeout_s is None else timeout_s), 0
        try:
            while not self.final.done() and time.monotonic() < deadline_s and not abandoned():
                with suppress(TimeoutError):
                    self.result(_POLL_S)
                while on_update and told < len(self.updates):
                    on_update(self.updates[told])
                    told += 1
        finally:
            if not self.final.done():
                self.cancel()
        return self.result(_WITHDRAWAL_S)


class GateClient:
    """It has its own ROS context and thread, so its blocking calls may be made from any other thread."""

    def __init__(
        self,
        namespace: str = "",
        node: str = names.NODE,
        timeout_s: float = 5.0,
        ros_args: Sequence[str] = (),
    ) -> None:
        self._timeout_s = timeout_s
        self._context = rclpy.Context()
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._heard: tuple[float, Any] = time.monotonic(), None
        self._closing = False
        try:
            arguments = ["decision-gate", *ros_args]
            rclpy.init(args=arguments, context=self._context, signal_handler_options=SignalHandlerOptions.NO)
            self.node = rclpy.create_node(
                f"decision_gate_client_{secrets.token_hex(4)}",
                context=self._context,
                namespace=f"/{namespace.strip('/')}",
                enable_rosout=False,
                start_parameter_services=False,
            )
            self.gate: str = self.node.resolve_topic_name(node)
        except Exception as error:  # rclpy has no common base for its refusals
            self._context.try_shutdown()
            raise BadInput(" ".join(str(error).split())) from None
        self.node.create_subscription(msg.Status, f"{self.gate}/{names.STATUS}", self._hear, 1)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self) -> None:
        while not self._closing:
            self._executor.spin_once(timeout_sec=0.5)

    def _hear(self, message: Any) -> None:
        self._heard = time.monotonic(), message

    def close(self) -> None:
        self._closing = True
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        for client in self._clients.values():
            if isinstance(client, ActionClient):
                client.destroy()
        self.node.destroy_node()
        self._context.try_shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait(self, done: Callable[[], object], name: str) -> None:
        deadline_s = time.monotonic() + self._timeout_s
        while not done():
            if time.monotonic() > deadline_s:
                raise NoGateError(
                    f"{self.gate}/{name}: no gate answered within {self._timeout_s:g} s; "
                    "check that it is running, and --namespace and ROS_DOMAIN_ID"
                )
            time.sleep(_POLL_S)

    def _answer(self, future: Any, name: str) -> Any:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        self._wait(lambda: future.done() or done.wait(_POLL_S), name)
        return future.result()

    def in_turn(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """Calls on the executor's thread. rclpy's action clients race with it when used from another."""
        result: Future[Any] = Future()

        def run() -> None:
            try:
                result.set_result(call(*arguments))
            except Exception as error:
                result.set_exception(error)

        self._executor.create_task(run)
        return result.result(self._timeout_s + 5.0)

    def _client(self, name: str, create: Callable[[str], Any]) -> Any:
        with self._lock:
            if name not in self._clients:
                self._clients[name] = self.in_turn(create, f"{self.gate}/{name}")
            return self._clients[name]

    def call(self, name: str, kind: Any, request: Any) -> Any:
        """Any service of the gate's node, such as the lifecycle's `change_state`."""
        client = self._client(name, lambda path: self.node.create_client(kind, path))
        self._wait(client.service_is_ready, name)
        return self._answer(client.call_async(request), name)

    def _reply(self, name: str, kind: Any = Trigger, **fields: object) -> Reply:
        response = self.call(name, kind, kind.Request(**fields))
        return Reply(name, response.success, response.message)

    def is_heard(self) -> bool:
        """Whether a gate has given a heartbeat within the last second. It does not wait."""
        return self._heard[1] is not None and time.monotonic() - self._heard[0] < 1.0

    def heartbeat(self) -> Any:
        """The latest status message, which is at most a second old."""
        self._wait(self.is_heard, names.STATUS)
        return self._heard[1]

    def status(self) -> Status:
        return codec.read_status(self.heartbeat())

    def policy_json(self) -> str:
        """For `Policy.model_validate_json`."""
        return str(self.call(names.GET_POLICY, GetPolicy, GetPolicy.Request()).policy_json)

    def policy(self) -> "Policy":
        """The policy in force."""
        from decision_core.policy.root import Policy  # pydantic would slow the start of `decision-gate stop`

        return Policy.from_json(self.policy_json())

    def pending(self) -> list[AskOperator]:
        response = self.call(names.PENDING, Pending, Pending.Request())
        return [codec.read_question(each) for each in response.questions]

    def approve(self, ticket: str, digest: str, note: str = "") -> Reply:
        return self._reply(names.APPROVE, Answer, ticket=ticket, hash=digest, note=note)

    def reject(self, ticket: str, note: str = "") -> Reply:
        return self._reply(names.REJECT, Answer, ticket=ticket, note=note)

    def stop(self) -> Reply:
        return self._reply(names.STOP)

    def reset(self) -> Reply:
        return self._reply(names.RESET)

    def resume(self, discard: bool = False) -> Reply:
        return self._reply(names.RESUME, Resume, discard=discard)

    def reload(self) -> Reply:
        return self._reply(names.RELOAD)

    def act(
        self,
        skill: str,
        action: str = "",
        params: dict[str, Any] | None = None,
        *,
        task: str = "",
        proposer: str = "agent",
        timeout_s: float | None = None,
    ) -> Decision:
        """Proposes one action and follows it to its end. A timeout or an interrupt cancels it."""
        request = self.propose([Candidate(skill, params or {}, action)], task, proposer=proposer)
        return request.follow(timeout_s)

    def preview(
        self,
        skill: str,
        action: str = "",
        params: dict[str, Any] | None = None,
        *,
        task: str = "",
        proposer: str = "agent",
    ) -> Decision:
        """What `act` would be told now. Nothing is sent, and no operator is asked."""
        candidates = [Candidate(skill, params or {}, action)]
        return self.propose(candidates, task, proposer=proposer, intent=Intent.PREVIEW, wait=False).follow()

    def propose(
        self,
        candidates: Iterable[Candidate],
        task: str = "",
        *,
        proposer: str = "agent",
        intent: Intent = Intent.ACT,
        wait: bool = True,
        upstream: dict[str, Any] | None = None,
    ) -> Request[Decision]:
        """Returns once the gate has the proposal."""
        return self.send_goal(codec.goal_message(candidates, task, intent, wait, upstream or {}), proposer)

    def send_goal(self, goal: Any, proposer: str = "agent") -> Request[Decision]:
        """Like `propose`, for a `Propose.Goal` that is already made."""
        return self._send(names.propose(proposer), Propose, goal, lambda m: codec.read_decision(m.decision))

    def pursue(
        self, goal: str = "", task: str = "", steps: Iterable[Candidate] = (), *, proposer: str = "agent"
    ) -> Request[PlanReport]:
        """`goal` is a condition over facts. Without one, S2 derives it from `task`."""
        message = Pursue.Goal(goal=goal, task=task, steps=[codec.candidate_message(step) for step in steps])
        return self._send(names.pursue(proposer), Pursue, message, lambda m: codec.read_plan(m.report))

    def _send(self, name: str, kind: Any, goal: Any, read: Callable[[Any], Record]) -> Request[Record]:
        request: Request[Record] = Request(self)
        client = self._client(name, lambda path: ActionClient(self.node, kind, path))
        self._wait(client.server_is_ready, name)

        def finish(future: Any) -> None:
            if future.result().status == GoalStatus.STATUS_UNKNOWN:
                request.final.set_exception(NoGateError(f"{self.gate} no longer knows the request"))
            else:
                request.final.set_result(read(future.result().result))

        sent = self.in_turn(
            client.send_goal_async, goal, lambda message: request.updates.append(read(message.feedback))
        )
        try:
            request.goal = self._answer(sent, name)
        except BaseException:
            # A gate that was only stalled will still take the goal, which nobody then waits for.
            sent.add_done_callback(lambda late: late.result().cancel_goal_async())
            raise
        self.in_turn(lambda: request.goal.get_result_async().add_done_callback(finish))
        return request
