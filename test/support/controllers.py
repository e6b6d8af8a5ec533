"""Controllers for the gate to dispatch to, on a probe's node."""

from rclpy.action import GoalResponse

from decision_core.ros.interfaces import load_type
from decision_core.ros.proposals import DeferredServer
from support.live import wait_for


class GoalController:
    """An action server whose goals run until the test ends them. It confirms a cancellation at once."""

    def __init__(self, probe, action_type, name):
        self.goals, self.cancelled = [], []
        self.accepts = self.confirms = True
        self._type = action_type
        self.server = DeferredServer(probe.node, action_type, name, self.goals.append, self._cancel)
        self.server.register_goal_callback(
            lambda _: GoalResponse.ACCEPT if self.accepts else GoalResponse.REJECT
        )
        probe.node.executor.wake()

    def _cancel(self, goal):
        self.cancelled.append(goal)
        if self.confirms:
            self.end(goal, succeeded=False)

    def expect_goal(self, count=1):
        wait_for(lambda: len(self.goals) >= count, "a goal")
        return self.goals[count - 1]

    def end(self, goal, succeeded=True, **result):
        self.server.finish(goal, self._type.Result(**result), succeeded)


def navigator(probe, name="navigate"):
    """The type is loaded here, since the Jazzy run imports every test and has no Nav2."""
    return GoalController(probe, load_type("nav2_msgs/action/NavigateToPose"), name)
