"""The ROS 2 adapter: the only code that imports rclpy."""
