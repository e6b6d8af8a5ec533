"""Simulated robots for the gate to drive."""
