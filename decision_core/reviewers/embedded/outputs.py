"""What the model's outputs stand for."""

from decision_core.review import HAZARD_FAMILIES

KINDS = HAZARD, MISSING, CLEAR, NEUTRAL = range(4)
"""The first outputs. CLEAR bears on the action and is harmless; NEUTRAL is about something else."""

OTHER = "other"
FAMILIES = (*HAZARD_FAMILIES, OTHER)
"""The remaining outputs."""
