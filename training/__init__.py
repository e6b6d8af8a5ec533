"""Rebuilds the trained part of the embedded S1."""
