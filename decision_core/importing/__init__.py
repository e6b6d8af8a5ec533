"""Policies from the parameter files of twist_mux and of Nav2's collision monitor."""
