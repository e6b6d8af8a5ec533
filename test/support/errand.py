"""A small robot that carries out the skills of the recharge example, for tests of goals and plans."""

from decision_core import events as ev
from decision_core.effects import AskPlan, Cancel, Commit, Dispatch, Reconcile
from decision_core.events import Progress
from decision_core.plans.search import search
from decision_core.storage.policy_file import load_policy, shipped
from support.harness import Harness

WALK_THROUGH = [
    "go ward",
    "go near charger",
    "charge near charger",
    "go far charger",
    "charge far charger",
    "go ward",
]

LEDGER_STATES = {Progress.CANCELLED: "stopped", Progress.ABORTED: "failed", Progress.SUCCEEDED: "succeeded"}


class Robot:
    """Its battery runs low during the first drive, and the near charger is broken. It outlives the gate."""

    def __init__(self, ticks=4):
        self.ticks = ticks
        self.facts = {"place": "store", "battery_low": False}
        self.orders, self.results, self.ticks_left = {}, {}, {}

    def take(self, command, order):
        assert command not in self.orders, "a command was repeated"
        assert not self.ticks_left, "a command came while another was running"
        self.orders[command], self.ticks_left[command] = order, self.ticks

    def cancel(self, command):
        if self.ticks_left.pop(command, None) is not None:
            self.results[command] = Progress.CANCELLED
        return self.results.get(command, Progress.LOST)

    def tick(self):
        """The commands that have just ended."""
        for command in list(self.ticks_left):
            verb, _, where = self.orders[command].partition(" ")
            self.ticks_left[command] -= 1
            if len(self.orders) == 1:
                self.facts["battery_low"] = True
            if self.ticks_left[command] == 0:
                del self.ticks_left[command]
                works = (verb, where) != ("charge", "near charger")
                self.results[command] = Progress.SUCCEEDED if works else Progress.ABORTED
                if works:
                    self.facts |= {"place": where} if verb == "go" else {"battery_low": False}
                yield command


class Crash(Exception):
    pass


class Errand:
    """The gate, its ledger and the robot. `crash_at` counts boundaries: two for each commit, around it."""

    def __init__(self, robot, rows, run="run", crash_at=None):
        self.robot, self.rows, self.crash_at, self.boundaries, self.done = robot, rows, crash_at, 0, 0
        policy = load_policy(shipped("examples/recharge.yaml"))
        open_rows = tuple(row for row in rows.values() if row.open)
        started = ev.Started(run, "" if run == "run" else "unclean exit", rows=open_rows)
        self.gate = Harness(policy, commits=False, started=started)
        self.gate.rows = rows

    def tick(self):
        for command in self.robot.tick():
            self.gate.send(ev.ControllerReported(command, self.robot.results[command]))
        self.gate.facts(**self.robot.facts)
        self.gate.see("floor", "dry")
        self.gate.wait(0.05)
        while self.done < len(self.gate.effects):
            self.done += 1
            self._carry_out(self.gate.effects[self.done - 1])

    def _boundary(self):
        self.boundaries += 1
        if self.boundaries - 1 == self.crash_at:
            raise Crash

    def _carry_out(self, effect):
        if isinstance(effect, Commit):
            self._boundary()
            self.rows.update({(row.kind, row.key): row for row in effect.rows})
            self._boundary()
            self.gate.send(ev.Committed(effect.ticket))
        elif isinstance(effect, AskPlan):
            self.gate.send(search(self.gate.policy, effect))
        elif isinstance(effect, Dispatch):
            self.robot.take(effect.command, effect.message["behavior_tree"])
            self.gate.send(ev.ControllerReported(effect.command, Progress.ACCEPTED))
        elif isinstance(effect, Cancel | Reconcile):
            self.gate.send(ev.ControllerReported(effect.command, self.robot.cancel(effect.command)))

    def deliver(self):
        self.gate.send(ev.GoalRequested("delivery", "agent", 'place == "ward"', "Deliver the linen"))

    def run(self, ticks=60):
        for _ in range(ticks):
            self.tick()
