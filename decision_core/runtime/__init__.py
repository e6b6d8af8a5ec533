"""Carries out the engine's effects, with slow work in child processes. It imports no ROS."""
