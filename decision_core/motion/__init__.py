"""The velocity lane: layers, S0 rules and limits, and the stopping envelope."""
