"""S0 for an arm: trajectories, the tool's path, loads and the gripper."""
