"""Standing holds: started through the gate, recovered within bounds, and released on the way out."""

from collections.abc import Mapping

from decision_core.actions.lane import ActionLane
from decision_core.decisions import Decision, Outcome, Phase
from decision_core.effects import Outbox
from decision_core.events import Proposed
from decision_core.plans.state import Instance, Standing
from decision_core.policy.plans import Hold
from decision_core.reasons import Code, Reason
from decision_core.review import Verdict
from decision_core.world.world import World


class Holds:
    def __init__(self, world: World, actions: ActionLane, standing: dict[str, Standing], out: Outbox) -> None:
        self._world, self._actions, self._standing, self._out = world, actions, standing, out

    def settle(self, decision: Decision) -> None:
        for standing in self._standing.values():
            if standing.request == decision.request:
                sound = decision.outcome in (None, Outcome.SENT, Outcome.SUCCEEDED)
                withdrawn = decision.phase is Phase.CANCELLING
                standing.live = decision.verdict is Verdict.ALLOW and sound and not withdrawn
                if decision.phase is Phase.DONE:
                    standing.request = ""

    def release(self, keep: Mapping[str, Hold], cause: Reason, force: bool) -> bool:
        """Cancels every other hold, and says whether all of them have ended."""
        others = {key: standing for key, standing in self._standing.items() if key not in keep}
        for key, standing in others.items():
            if standing.request:
                self._actions.cancel(standing.request, cause, force)
            else:
                del self._standing[key]
        return not any(standing.request for standing in others.values())

    def keep_up(self, instance: Instance, holds: Mapping[str, Hold]) -> Reason | bool:
        """Whether all the holds are good now, or why one has failed."""
        good, now_s = True, self._world.clock.steady_s
        for key, hold in holds.items():
            standing = self._standing.setdefault(key, Standing())
            if standing.live and hold.keeps.evaluate(self._world.fact):
                standing.attempts, standing.recover_by_s = 0, None
                continue
            good = False
            if (standing.live or instance.step_request) and standing.recover_by_s is None:
                standing.recover_by_s = now_s + hold.recovery_s
            if standing.recover_by_s is not None and now_s > standing.recover_by_s:
                return Reason(Code.HOLD_FAILED, key, f"`{hold.keeps.text}` did not come back in time")
            if not standing.request and standing.attempts < hold.attempts:
                standing.attempts += 1
                standing.request = f"{instance.id}/hold/{self._out.new_id()}"
                aim = instance.aim
                self._actions.propose(Proposed(standing.request, aim.proposer, (hold.candidate(),), aim.task))
            elif not standing.request and not standing.live:
                return Reason(Code.HOLD_FAILED, key, f"{hold.skill} could not be kept running")
        return good

    def forgive(self) -> None:
        """Gives every hold a new budget: after a failure has been counted, or after a pause."""
        for standing in self._standing.values():
            standing.attempts, standing.recover_by_s = 0, None
