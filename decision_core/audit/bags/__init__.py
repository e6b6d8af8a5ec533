"""Audits: what the gate would have done to an ordinary recording."""
