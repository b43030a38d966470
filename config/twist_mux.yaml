# Blocks navigation's velocity while the depth node cannot see, and when the node itself is silent.
# nav2.launch.py builds on this file. It replaces the lock by a gate that lets the robot leave a bare wall.
twist_mux:
  ros__parameters:
    # Nav2 sends plain Twist on Humble and Jazzy, but twist_mux 4.5 would wait for TwistStamped.
    use_stamped: false
    topics:
      navigation:
        topic: cmd_vel_checked
        timeout: 0.5
        priority: 10
      teleop:
        topic: cmd_vel_teleop
        timeout: 0.5
        priority: 100
    locks:
      depth:
        topic: /depth/stop
        # Longer than the collision monitor's source_timeout, so that its zero gets through first.
        timeout: 0.7
        # Inputs of a higher priority, such as a joystick, still get through.
        priority: 50
