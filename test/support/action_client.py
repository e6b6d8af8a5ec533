"""An ordinary rclpy action client on a probe's node, which knows nothing of the gate."""

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient

from support.waiting import wait_for

STATUSES = {
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_ABORTED: "aborted",
    GoalStatus.STATUS_CANCELED: "cancelled",
}


class SentGoal:
    def __init__(self, client, executor, goal):
        self.feedback, self._executor = [], executor
        sent = self._call(client.send_goal_async, goal, lambda each: self.feedback.append(each.feedback))
        wait_for(sent.done, "the goal's acceptance")
        self._handle = sent.result()
        self.future = self._call(self._handle.get_result_async)

    def _call(self, function, *arguments):
        """On the executor's thread, or an answer could be taken before rclpy has noted its request."""
        task = self._executor.create_task(function, *arguments)
        wait_for(task.done, "the executor")
        return task.result()

    def cancel(self):
        wait_for(self._call(self._handle.cancel_goal_async).done, "the answer to the cancellation")

    def end(self):
        """The status in a word, and the result."""
        wait_for(self.future.done, "the result")
        return STATUSES[self.future.result().status], self.future.result().result


def sender(probe, action_type, name):
    """A function that sends a goal, and returns its `SentGoal`."""
    client = ActionClient(probe.node, action_type, name)
    probe.node.executor.wake()

    def send(goal):
        wait_for(client.server_is_ready, f"a server of {name}")
        return SentGoal(client, probe.node.executor, goal)

    return send
