"""What the gate says about itself: decisions, status, evidence requests, diagnostics and the log."""

from collections.abc import Mapping, Sequence
from typing import Any

from decision_gate import msg
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from decision_core.decisions import Decision, PlanReport
from decision_core.effects import AskOperator, Notice, RequestEvidence
from decision_core.ros import codec, names
from decision_core.runtime.log import Log
from decision_core.runtime.worker import Worker
from decision_core.status import Status

_OK, _WARN, _ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Reports:
    def __init__(self, node: Node, log: Log) -> None:
        self._node, self._log = node, log
        self._status = node.create_publisher(msg.Status, f"~/{names.STATUS}", 1)
        self._decisions = node.create_publisher(msg.Decision, f"~/{names.DECISIONS}", 100)
        self._plans = node.create_publisher(msg.PlanReport, f"~/{names.PLANS}", 100)
        self._evidence = node.create_publisher(msg.EvidenceRequest, f"~/{names.EVIDENCE_REQUESTS}", 10)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._holds: set[tuple[str, str]] = set()
        self._faults: set[str] = set()
        self._deaths: dict[str, int] = {}

    def decision(self, decision: Decision, message: Any) -> None:
        self._decisions.publish(message)
        if decision.final:
            verdict = " ".join(filter(None, (decision.verdict, decision.selected, decision.outcome)))
            why = "; ".join(map(str, decision.reasons[:3]))
            self._log.say("info", f"decision {decision.id} for {decision.proposer}: {verdict}. {why}")

    def plan(self, report: PlanReport, message: Any) -> None:
        self._plans.publish(message)
        if report.final:
            self._log.say(
                "info", f"goal {report.goal}: {report.phase}. {'; '.join(map(str, report.reasons[:3]))}"
            )

    def announce(self, effect: RequestEvidence | AskOperator | Notice, now_s: float) -> None:
        match effect:
            case RequestEvidence(decision, wanted):
                message = msg.EvidenceRequest(
                    stamp=codec.stamp(now_s), decision=decision, wanted=list(wanted)
                )
                self._evidence.publish(message)
            case AskOperator(ticket):
                self._log.say("info", f"{ticket} waits for the operator: see `decision-gate pending`")
            case Notice(reason):
                self._holds.add(key := (reason.code, reason.subject))
                self._log.say("warning", str(reason), key)

    def status(self, status: Status, run: str, now_s: float) -> None:
        self._status.publish(codec.status_message(status, run, now_s))
        holds = {(reason.code, reason.subject): reason for reason in status.holds}
        for key in holds.keys() - self._holds if status.active else ():
            self._log.say("warning", f"holding: {holds[key]}", key)
        self._holds = set(holds) if status.active else set()

    def diagnostics(
        self,
        status: Status,
        faults: Sequence[str],
        warnings: Sequence[str],
        workers: Mapping[str, Worker],
        now_s: float,
    ) -> None:
        """`faults` are errors of wiring; `warnings` may be intended, such as an absent controller."""
        dead = [f"{name}: {worker.fault}" for name, worker in workers.items() if worker.fault]
        for fault in {*faults, *dead} - self._faults:
            self._log.say("error", fault)
        self._faults = {*faults, *dead}
        # A worker may have died and been replaced since the last look.
        deaths = {f"{name} deaths": worker.deaths for name, worker in workers.items() if worker.deaths}
        for name, count in deaths.items() - self._deaths.items():
            self._log.say("error", f"worker {name}: {count}", name)
        self._deaths = deaths
        holds = [str(reason) for reason in status.holds]
        about = {"active": status.active, "shadow": status.shadow, "policy": status.policy[:12]}
        pids = {f"{name} pid": worker.pid for name, worker in workers.items() if worker.pid}
        entries = [
            self._entry("state", _ERROR if status.latched else _WARN, holds, about),
            self._entry("wiring", _ERROR if faults else _WARN, [*faults, *warnings], {}),
            self._entry("workers", _ERROR, dead, pids | deaths),
        ]
        self._diagnostics.publish(DiagnosticArray(header=Header(stamp=codec.stamp(now_s)), status=entries))

    def crash(self, error: Exception, now_s: float) -> None:
        entries = [self._entry("state", _ERROR, [f"the gate has failed, and is exiting: {error!r}"], {})]
        self._diagnostics.publish(DiagnosticArray(header=Header(stamp=codec.stamp(now_s)), status=entries))

    def _entry(self, name: str, level: bytes, problems: Sequence[str], values: Mapping[str, object]) -> Any:
        return DiagnosticStatus(
            level=level if problems else _OK,
            name=f"{self._node.get_name()}: {name}",
            message="; ".join(problems) or "ok",
            hardware_id=self._node.get_fully_qualified_name(),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def destroy(self) -> None:
        for publisher in (self._status, self._decisions, self._plans, self._evidence, self._diagnostics):
            self._node.destroy_publisher(publisher)
