"""Bounds on everything that others can make the gate hold or compute."""

TEXT_CHARS = 2_000
"""An observation, a task, an action's words or a text parameter."""
NAME_CHARS = 200
"""A subject, a skill's name or a candidate's id."""
PROPOSAL_BYTES = 1_000_000
CANDIDATES = 1_000
UNDECLARED_PARAMETERS = 3
"""That the refusal of a candidate names."""
REVIEWS = 16
"""Of one proposal, over all its candidates."""
REASONS = 32
"""In the summary of a decision. Each option keeps all its own."""
PENDING_PROPOSALS = 32
"""For each proposer, so that one cannot crowd out another."""
PLAN_STEPS = 100
GOALS = 32
"""That clients have asked for, and that have not ended."""
SUBJECTS = 64
"""For each source of observations."""
FINDINGS = 2_048
"""S1's answers that the engine remembers."""
UNJUDGED_CHANGES = 256
"""Changes of the scene that may wait for S1 under one review or running action."""
ARRAY_ITEMS = 4_096
"""In one fact."""
BEAMS = 100_000
"""In one scan."""
CLOUD_POINTS = 4_000_000
POLICY_BYTES = 1_000_000
POLICY_VALUES = 100_000
"""With YAML aliases expanded."""
NESTING = 32
"""In a policy, a condition, a fact or a parameter."""
EXPRESSION_CHARS = 2_000
