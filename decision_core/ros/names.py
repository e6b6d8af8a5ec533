"""The gate's own topics, services and actions, under its node's name."""

NODE = "decision_gate"
STATUS = "status"
DECISIONS = "decisions"
PLANS = "plans"
EVIDENCE_REQUESTS = "evidence_requests"
MARKERS = "markers"
PENDING = "pending"
APPROVE = "approve"
REJECT = "reject"
STOP = "stop"
RESET = "reset"
RESUME = "resume"
RELOAD = "reload"
GET_POLICY = "get_policy"


def propose(proposer: str) -> str:
    return f"propose/{proposer}"


def pursue(proposer: str) -> str:
    return f"pursue/{proposer}"
