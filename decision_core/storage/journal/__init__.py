"""The journal: every event and effect, as rosbag2 MCAP parts under one hash chain."""
