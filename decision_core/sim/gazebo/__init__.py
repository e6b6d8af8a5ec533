"""A robot in Gazebo: its world, a bridge to ROS, and seeded trials of the gate."""
