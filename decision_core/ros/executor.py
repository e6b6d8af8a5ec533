"""A single-threaded executor that keeps its wait set, and serves subscriptions and services first.

rclpy's own rebuilds its wait set for every message, which costs more than the gate's whole decision, and
its experimental events executor can crash when an entity is destroyed, as a reload does.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.task import Task
from rclpy.waitable import NumberOfEntities


def _run(task: Any) -> None:
    task()
    task.result()  # raises what the task has kept


class KeptExecutor(SingleThreadedExecutor):
    """Drive it with `spin_once`. It serves no timers or guard conditions, and no callback may await.

    Only `create_task` may be called from another thread.
    """

    def __init__(self) -> None:
        self._jobs: deque[Any] = deque()
        self._stale = True
        super().__init__()

    def wake(self) -> None:
        """A node calls this whenever it creates or destroys an entity."""
        self._stale = True
        super().wake()

    def create_task(self, callback: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        self._jobs.append(task := Task(callback, arguments, options, executor=self))
        super().wake()
        return task

    def _rebuild(self) -> None:
        self._stale, nodes = False, self.get_nodes()
        self._readers = {each.handle.pointer: each for node in nodes for each in node.subscriptions}
        self._callers = {each.handle.pointer: each for node in nodes for each in node.clients}
        self._servers = {each.handle.pointer: each for node in nodes for each in node.services}
        self._waitables = [each for node in nodes for each in node.waitables]
        count = NumberOfEntities(len(self._readers), 1, 0, len(self._callers), len(self._servers))
        for waitable in self._waitables:
            count += waitable.get_num_entities()
        self._set = wait_set = rclpy_implementation.WaitSet(
            count.num_subscriptions,
            count.num_guard_conditions,
            count.num_timers,
            count.num_clients,
            count.num_services,
            count.num_events,
            self.context.handle,
        )
        self._additions = [
            partial(wait_set.add_guard_condition, self._guard.handle),
            *(partial(wait_set.add_subscription, each.handle) for each in self._readers.values()),
            *(partial(wait_set.add_client, each.handle) for each in self._callers.values()),
            *(partial(wait_set.add_service, each.handle) for each in self._servers.values()),
            *(partial(each.add_to_wait_set, wait_set) for each in self._waitables),
        ]

    def spin_once(self, timeout_sec: float) -> None:
        """Takes one message of each ready subscription and service, then runs at most one other job."""
        if self._stale:
            self._rebuild()
        wait_set = self._set
        wait_set.clear_entities()
        for add in self._additions:
            add()
        wait_set.wait(0 if self._jobs else int(timeout_sec * 1e9))
        for pointer in wait_set.get_ready_entities("subscription"):
            if (reader := self._readers.get(pointer)) and not self._stale:
                self._read(reader)
        for pointer in wait_set.get_ready_entities("service"):  # a stop must not queue behind proposals
            if (
                (server := self._servers.get(pointer))
                and not self._stale
                and (job := self._take_service(server))
            ):
                _run(Task(job, executor=self))
        # What is not taken stays ready, and the middleware's queues are bounded where `_jobs` is not.
        if not self._jobs and not self._stale:
            self._take_others()
        if self._jobs:
            _run(self._jobs.popleft())

    def _read(self, reader: Any) -> None:
        if taken := reader.handle.take_message(reader.msg_type, reader.raw):
            with_info = reader._callback_type is reader.CallbackType.WithMessageInfo
            reader.callback(*taken) if with_info else reader.callback(taken[0])

    def _take_others(self) -> None:
        ready = self._set.get_ready_entities("client")
        taken = [self._take_client(self._callers[each]) for each in ready if each in self._callers]
        taken += [self._take_waitable(each) for each in self._waitables if each.is_ready(self._set)]
        self._jobs.extend(Task(job, executor=self) for job in taken if job)
