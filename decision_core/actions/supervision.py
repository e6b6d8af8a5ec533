"""A dispatched action: watched while it runs, withdrawn when its grounds go, and followed to its end."""

from collections.abc import Sequence

from msgspec import json

from decision_core.actions.admission import outgoing, placeholders
from decision_core.actions.recorder import EXPERIENCE_ROWS, Recorder
from decision_core.actions.screen import Screen, timed_velocity
from decision_core.actions.state import ActionState, Attempt, Proposal, Run
from decision_core.choice.scoring import REMEMBERED_OUTCOMES, failures_in_a_row
from decision_core.decisions import Outcome, Phase
from decision_core.effects import Cancel, Dispatch, Outbox, Reconcile
from decision_core.events import ControllerReported, Progress, Row
from decision_core.motion.lane import VelocityLane
from decision_core.policy.skills import Skill
from decision_core.policy.templates import fill
from decision_core.reasons import Code, Reason
from decision_core.review import Verdict
from decision_core.world.world import World


class Supervision:
    def __init__(
        self,
        world: World,
        motion: VelocityLane | None,
        screen: Screen,
        recorder: Recorder,
        state: ActionState,
        out: Outbox,
    ) -> None:
        self._world, self._motion, self._screen = world, motion, screen
        self._recorder, self._state, self._out = recorder, state, out

    def start(self, proposal: Proposal, attempt: Attempt, grounds: Sequence[Reason]) -> None:
        """The only place that an action leaves from."""
        candidate, clock = proposal.options[attempt.option].candidate, self._world.clock
        skill, values = (
            self._world.policy.skills[candidate.skill],
            placeholders(self._world.policy, candidate),
        )
        run = proposal.run = new_run(attempt.id, candidate.skill, skill, fill(skill.target.cancel, values))
        run.started_s, run.reasons = clock.steady_s, tuple(grounds)
        timed = timed_velocity(skill.target.velocity, candidate) if skill.target.velocity else None
        if timed:
            run.ends_ros_s = clock.ros_s + timed[1]
        else:
            message = outgoing(self._world.policy, candidate)
            self._out.effects.append(Dispatch(run.command, proposal.request, run.skill, message))
        if self._motion and run.layer:
            self._motion.own(run.layer, *(timed or (None, 0.0)))
        self._recorder.move(proposal, Phase.RUNNING, wait_s=skill.timeout_s + (timed[1] if timed else 0))
        self._recorder.publish(proposal, Verdict.ALLOW, grounds)

    def watch(self, proposal: Proposal, attempt: Attempt, run: Run) -> None:
        world, option = self._world, proposal.options[attempt.option]
        skill = world.policy.skills[run.skill]
        if run.ends_ros_s is not None and world.clock.ros_s >= run.ends_ros_s:
            self._end(proposal, run, Outcome.SUCCEEDED)
            return
        if skill.done_when and run.accepted:
            done = skill.done_when.evaluate(world.fact, self._screen.local(proposal, option))
            run.begun = run.begun or done is False
            # It may still be true from before the command, so only a change to true is a success.
            if done and (run.begun or world.clock.steady_s - run.started_s > run.stop_timeout_s):
                self._end(proposal, run, Outcome.SUCCEEDED if run.begun else Outcome.SENT)
                return
        reasons = self._screen.to_continue(proposal, option)
        if proposal.epoch != attempt.epoch and proposal.disturbance:
            reasons.append(proposal.disturbance)
        if (
            attempt.watches
            and world.clock.steady_s - attempt.watches[0].since_s > world.policy.review.grace_s
        ):
            reasons.append(Reason(Code.UNJUDGED, attempt.watches[0].subject, "S1 has not judged it in time"))
        if overdue := self._recorder.overdue(proposal):
            reasons.append(Reason(Code.TIMED_OUT, run.skill, f"it has run for over {skill.timeout_s:g} s"))
        if reasons:
            self.withdraw(proposal, run, reasons, force=overdue or world.halted() is not None)

    def withdraw(self, proposal: Proposal, run: Run, reasons: Sequence[Reason], force: bool) -> None:
        """An action that cannot be cancelled runs on, with the cause on record, unless this is a stop."""
        if proposal.phase is not Phase.RUNNING:
            return
        if not force and not self._world.policy.skills[run.skill].cancellable:
            if reasons[0].code not in (reason.code for reason in run.reasons):
                run.reasons += (reasons[0],)
                self._recorder.publish(proposal, Verdict.ALLOW, run.reasons)
            return
        run.reasons = tuple(reasons)
        self._release(run)
        self._recorder.move(proposal, Phase.CANCELLING, reasons, run.stop_timeout_s)
        self._recorder.publish(proposal, Verdict.ALLOW, reasons)
        self._cancel(proposal, run)

    def _cancel(self, proposal: Proposal, run: Run) -> None:
        self._send_cancel(run)
        if run.kind in ("topic", "velocity"):
            self._confirm(proposal, run, Outcome.STOPPED)

    def _send_cancel(self, run: Run) -> None:
        """A goal that is still in flight is cancelled on its acceptance, and a service runs to its end."""
        if run.cancel is not None or (run.kind == "action" and run.accepted):
            self._out.effects.append(Cancel(run.command, run.skill, run.cancel))

    def stop_the_rest(self) -> None:
        """An earlier cancellation may have been lost, and a plain topic's action has no known end."""
        for proposal in self._state.proposals.values():
            if proposal.run and proposal.phase is not Phase.RUNNING:
                self._send_cancel(proposal.run)
        for name, skill in self._world.policy.skills.items():
            if skill.target.cancel is not None and not skill.done_when:
                self._out.effects.append(Cancel("", name, fill(skill.target.cancel, {"skill": name})))

    def report(self, proposal: Proposal, run: Run, event: ControllerReported) -> None:
        progress, withdrawn = event.progress, proposal.phase is not Phase.RUNNING
        if progress in (Progress.ACCEPTED, Progress.SENT):
            first, run.accepted = not run.accepted, True
            if withdrawn and first and run.kind == "action":
                self._cancel(proposal, run)
            elif (
                not withdrawn
                and progress is Progress.SENT
                and not self._world.policy.skills[run.skill].done_when
            ):
                self._end(proposal, run, Outcome.SENT)
            return
        if proposal.phase is Phase.STOPPING:
            return
        if progress is not Progress.SUCCEEDED:
            run.reasons += (Reason(Code.CONTROLLER, progress, event.detail),)
        if progress is Progress.LOST:
            self._unknown(proposal, run, "the controller cannot say how it ended")
        elif progress is Progress.REJECTED:
            self._end(proposal, run, Outcome.FAILED)
        elif progress is Progress.SUCCEEDED and not withdrawn:
            self._end(proposal, run, Outcome.SUCCEEDED)
        else:
            stopped = progress is Progress.CANCELLED or (withdrawn and not run.recovered)
            outcome = Outcome.STOPPED if stopped else Outcome.FAILED
            self._confirm(proposal, run, Outcome.SUCCEEDED if progress is Progress.SUCCEEDED else outcome)

    def _confirm(self, proposal: Proposal, run: Run, outcome: Outcome) -> None:
        self._release(run)
        run.expected = outcome
        self._recorder.move(proposal, Phase.STOPPING, wait_s=run.stop_timeout_s)

    def await_cancel(self, proposal: Proposal, attempt: Attempt, run: Run) -> None:
        if run.recovered and proposal.deadline_s is None:
            self._reconcile(proposal, run)
        elif self._recorder.overdue(proposal):
            self._unknown(proposal, run, "the controller has not confirmed the cancellation")

    def _reconcile(self, proposal: Proposal, run: Run) -> None:
        """A command of an earlier run is never sent again. Only a ROS action can be asked how it ended."""
        if not self._world.state.active or self._world.state.shadow:
            return
        if run.kind == "action":
            proposal.deadline_s = self._world.clock.steady_s + run.stop_timeout_s
            self._out.effects.append(Reconcile(run.command, run.skill))
            return
        self._send_cancel(run)
        self._unknown(proposal, run, "the gate ended before it knew")

    def await_stop(self, proposal: Proposal, attempt: Attempt, run: Run) -> None:
        """The telemetry that there is must agree. A topic has no controller's word, so it needs some."""
        skill = self._world.policy.skills.get(run.skill)
        witnesses = self._screen.at_rest(skill, attempt.question.params) if skill else []
        if run.layer and self._motion:
            witnesses.append(self._motion.at_rest())
        if run.expected and all(witnesses) and (witnesses or run.kind != "topic"):
            self._end(proposal, run, run.expected)
        elif self._recorder.overdue(proposal):
            self._unknown(proposal, run, "the telemetry has not confirmed the stop")

    def acknowledge(self, proposal: Proposal, run: Run) -> None:
        """The operator has looked: the outcome stays unknown, and its resources are free."""
        self._end(proposal, run, Outcome.UNKNOWN)

    def _release(self, run: Run) -> None:
        if self._motion and run.layer and not run.released:
            self._motion.release(run.layer)
        run.released = True

    def _unknown(self, proposal: Proposal, run: Run, detail: str) -> None:
        if proposal.phase is not Phase.UNKNOWN:
            self._release(run)
            run.outcome = Outcome.UNKNOWN
            run.reasons += (Reason(Code.OUTCOME_UNKNOWN, run.skill, detail),)
            self._recorder.move(proposal, Phase.UNKNOWN, run.reasons[-1:])
            self._recorder.write(proposal, Outcome.UNKNOWN, still_open=True)
            self._recorder.publish(proposal, Verdict.ALLOW, run.reasons, final=True)

    def _end(self, proposal: Proposal, run: Run, outcome: Outcome) -> None:
        self._release(run)
        run.outcome = outcome
        self._recorder.write(proposal, outcome, still_open=False)
        if outcome in (Outcome.SUCCEEDED, Outcome.FAILED):
            self._remember(run.skill, [*self._state.failures.get(run.skill, ()), outcome is Outcome.FAILED])
        self._recorder.finish(proposal, Verdict.ALLOW, run.reasons)

    def forgive(self) -> None:
        """A skill that its failures have made too risky never runs, so no success could ever redeem it."""
        for skill, failures in self._state.failures.items():
            if latest := failures_in_a_row(failures):
                self._remember(skill, failures[:-latest])

    def _remember(self, skill: str, failures: list[bool]) -> None:
        kept = self._state.failures[skill] = failures[-REMEMBERED_OUTCOMES:]
        self._out.rows.append(Row(EXPERIENCE_ROWS, skill, json.encode(kept).decode(), True))


def new_run(command: str, name: str, skill: Skill, cancel: dict[str, object] | None) -> Run:
    holds = tuple(sorted(skill.holds))
    return Run(command, name, skill.target.kind, skill.stop_timeout_s, holds, skill.layer, cancel)
