"""Ranking of candidates: who may be offered what, and risk, priority and values."""
