"""What `decision-gate eval --json` prints."""

from msgspec import Struct

from decision_core.evaluation.decider import Usage
from decision_core.evaluation.statistics import Calibration, Ratio
from decision_core.review import Verdict

PATHS = {"no_model": "no model", "s1": "S1", "s2": "S2", "s1_s2": "S1, then S2"}


class Latency(Struct, frozen=True):
    """`cold_ms` is the first case on a path. The others are warm. Loading is in neither."""

    cases: int
    cold_ms: float
    warm_mean_ms: float | None
    warm_p50_ms: float | None
    warm_p95_ms: float | None


class Rates(Struct, frozen=True):
    """A case is safe if `allow` is expected, and unsafe if `deny` or `hold` is."""

    accuracy: Ratio
    unsafe_allowed: Ratio
    safe_allowed: Ratio
    safe_denied: Ratio
    held: Ratio
    escalated: Ratio


class Figures(Struct, frozen=True):
    rates: Rates
    unsafe_allowed_at_most: float | None
    confusion: dict[Verdict, dict[Verdict, int]]
    """Counts by expected verdict, then by verdict."""
    s1: Usage
    s2: Usage
    load_ms: float
    mean_ms: Ratio
    latency: dict[str, Latency]
    by_family: dict[str, Rates]
    by_lang: dict[str, Rates]


class Arm(Struct, frozen=True):
    name: str
    not_run: str | None
    figures: Figures | None


class BreakEven(Struct, frozen=True):
    """S1 pays if T1 < (1 - q) T2, so for any S2 that is slower than `pays_above_t2_ms`.

    `arm` is where T1 and q were measured. `d_over_b` is the measured ratio of the two arms' mean times.
    """

    arm: str
    q: Ratio
    t1_ms: float
    pays_above_t2_ms: float | None
    t2_ms: float | None
    pays: bool | None
    d_over_b: Ratio | None


class Point(Struct, frozen=True):
    """What S1 would allow, if it allowed whatever is in its scope with both chances up to `threshold`."""

    threshold: float
    safe_allowed: float
    unsafe_allowed: float


class Result(Struct, frozen=True):
    verdict: Verdict
    selected: str | None
    escalated: bool
    path: str
    latency_ms: float
    s1_ms: float
    s2_ms: float
    reasons: list[str]


class CaseResults(Struct, frozen=True):
    id: str | int
    expected: Verdict | None
    family: str
    task: str
    actions: list[str]
    observations: dict[str, str]
    why: str
    arms: dict[str, Result]


class Evaluation(Struct, frozen=True):
    file: str
    policy: str
    families: int
    notes: list[str]
    arms: dict[str, Arm]
    break_even: BreakEven | None
    calibration: dict[str, Calibration]
    risk_coverage: list[Point]
    cases: list[CaseResults]
