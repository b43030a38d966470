"""ROS 2 bags, read and written through `rosbags` with no ROS installed."""
