"""A decision gate between whatever wants to move a robot and its controller."""
