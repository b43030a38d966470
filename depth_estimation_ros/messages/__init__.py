"""ROS messages to and from arrays. The node and bags share this, so it imports no rclpy."""
