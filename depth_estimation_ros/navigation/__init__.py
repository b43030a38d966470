"""From corrected depth to obstacles, a scan, and whether the robot can see."""
