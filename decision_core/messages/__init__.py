"""ROS messages become the engine's inputs here, whether they come from rclpy, from a bag or as bytes."""
