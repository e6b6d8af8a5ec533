"""The ROS 2 node, its controller adapters, and clients of it."""
