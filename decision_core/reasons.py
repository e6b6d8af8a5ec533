"""Named causes: why the gate limited, held, denied or withdrew something, and what would lift it."""

from enum import StrEnum

from msgspec import Struct


class Code(StrEnum):
    """Journals store these names, so a code is never renamed or removed."""

    # The gate as a whole
    INACTIVE = "inactive"
    STOP_LATCHED = "stop_latched"
    CLOCK_JUMP = "clock_jump"
    CLOCK_STALLED = "clock_stalled"
    STORAGE_FAILED = "storage_failed"
    POLICY_CHANGED = "policy_changed"
    RESTARTED = "restarted"
    PAUSED = "paused"
    OVER_LIMIT = "over_limit"
    # Inputs
    NO_DATA = "no_data"
    STALE = "stale"
    CLOCK_SKEW = "clock_skew"
    STAMP_FROZEN = "stamp_frozen"
    INVALID_DATA = "invalid_data"
    NO_TRANSFORM = "no_transform"
    # Velocity lane
    INVALID_COMMAND = "invalid_command"
    COMMAND_TIMEOUT = "command_timeout"
    LOCKED = "locked"
    MASKED = "masked"
    NOT_OWNED = "not_owned"
    SPEED_LIMIT = "speed_limit"
    ACCEL_LIMIT = "accel_limit"
    OBSTACLE = "obstacle"
    BLIND_SECTOR = "blind_sector"
    CONTACT = "contact"
    GUARD_ZONE = "guard_zone"
    OSCILLATION = "oscillation"
    NO_PROGRESS = "no_progress"
    # S0
    RULE = "rule"
    UNKNOWN_FACT = "unknown_fact"
    UNDECLARED_SKILL = "undeclared_skill"
    BAD_PARAMETER = "bad_parameter"
    NOT_AUTHORISED = "not_authorised"
    CONDITION = "condition"
    CONFLICT = "conflict"
    NO_OBSERVATION = "no_observation"
    ARM_LIMIT = "arm_limit"
    # Ranking
    RISK_UNACCEPTABLE = "risk_unacceptable"
    RISK_UNKNOWN = "risk_unknown"
    UNKNOWN_METRIC = "unknown_metric"
    OUTRANKED = "outranked"
    # Review
    UNREVIEWED = "unreviewed"
    HARMLESS = "harmless"
    HAZARD = "hazard"
    MISSING_EVIDENCE = "missing_evidence"
    UNSURE = "unsure"
    UNJUDGED = "unjudged"
    APPROVED = "approved"
    REJECTED = "rejected"
    REVIEWER_FAILED = "reviewer_failed"
    NEEDS_OPERATOR = "needs_operator"
    # Permits and supervision
    SCENE_CHANGED = "scene_changed"
    SCENE_KEEPS_CHANGING = "scene_keeps_changing"
    PERMIT_EXPIRED = "permit_expired"
    CANCELLED = "cancelled"
    TIMED_OUT = "timed_out"
    CONTROLLER = "controller"
    OUTCOME_UNKNOWN = "outcome_unknown"
    # Plans
    NO_PLAN = "no_plan"
    SEARCH_BUDGET = "search_budget"
    GOAL_NOT_MET = "goal_not_met"
    BACKING_OFF = "backing_off"
    PREEMPTED = "preempted"
    BAD_GOAL = "bad_goal"
    HOLD_FAILED = "hold_failed"
    INPUTS_CHANGED = "inputs_changed"
    LATE_RESULT = "late_result"


_AGAIN = "propose it again"
REMEDIES: dict[Code, str] = {
    Code.INACTIVE: "activate the node",
    Code.STOP_LATCHED: "remove the cause, then run `decision-gate reset`",
    Code.CLOCK_JUMP: "send a new command",
    Code.CLOCK_STALLED: "resume /clock",
    Code.STORAGE_FAILED: "free disk space or repair the state folder",
    Code.POLICY_CHANGED: _AGAIN,
    Code.RESTARTED: "run `decision-gate reset`, then `decision-gate resume`",
    Code.PAUSED: "run `decision-gate resume`",
    Code.OVER_LIMIT: "stay within the stated limit",
    Code.NO_DATA: "publish it, and check its topic, type and QoS",
    Code.STALE: "a fresh message lifts this",
    Code.CLOCK_SKEW: "put the source on the gate's clock (use_sim_time, NTP)",
    Code.STAMP_FROZEN: "a message with a newer stamp lifts this",
    Code.INVALID_DATA: "a valid message lifts this",
    Code.NO_TRANSFORM: "publish the transform, or give the mount in the policy",
    Code.INVALID_COMMAND: "send a finite command",
    Code.COMMAND_TIMEOUT: "send a new command",
    Code.LOCKED: "release the lock, and keep up its heartbeat",
    Code.MASKED: "wait until the higher layer falls silent",
    Code.NOT_OWNED: "get an action approved for this layer",
    Code.OBSTACLE: "clear the way, or move away from it",
    Code.BLIND_SECTOR: "move where the sensors see, or grant the layer creeping",
    Code.CONTACT: "move away from it",
    Code.GUARD_ZONE: "clear the zone",
    Code.RULE: "the facts that the rule reads must change",
    Code.UNKNOWN_FACT: "publish a fresh value",
    Code.CONDITION: "the facts that the condition reads must change",
    Code.CONFLICT: "wait for the other action, or cancel it",
    Code.NO_OBSERVATION: "publish a fresh observation",
    Code.RISK_UNKNOWN: "supply what the risk is computed from",
    Code.UNKNOWN_METRIC: "give the candidate this metric",
    Code.MISSING_EVIDENCE: "publish a fresh observation of it",
    Code.UNSURE: "S2 must decide",
    Code.UNJUDGED: _AGAIN,
    Code.REVIEWER_FAILED: "restore the reviewer, then propose it again",
    Code.NEEDS_OPERATOR: "an operator must approve it (`decision-gate pending`)",
    Code.SCENE_CHANGED: "it needs a new review",
    Code.SCENE_KEEPS_CHANGING: "propose it again when the scene has settled",
    Code.PERMIT_EXPIRED: _AGAIN,
    Code.CANCELLED: _AGAIN,
    Code.PREEMPTED: "it is taken up again when it ranks highest",
    Code.HOLD_FAILED: "restore what the hold keeps",
    Code.SEARCH_BUDGET: "raise goals.search_states, or give the steps",
    Code.OUTCOME_UNKNOWN: "check the robot, then run `decision-gate reset`",
}


class Reason(Struct, frozen=True, omit_defaults=True, gc=False):
    """`code` and `subject` identify a cause; `detail` is for people, and may hold measured numbers."""

    code: Code
    subject: str = ""
    detail: str = ""

    def __str__(self) -> str:
        text = f"{self.code} {self.subject}".rstrip()
        if self.detail:
            text += f": {self.detail}"
        remedy = REMEDIES.get(self.code)
        return f"{text} ({remedy})" if remedy else text


class BadInput(Exception):
    """Something that a user supplied cannot be used. The message is one line naming file and cause."""
