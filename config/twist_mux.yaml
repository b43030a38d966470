# Blocks navigation's velocity while the depth node sees no obstacles, and when the node itself is silent.
twist_mux:
  ros__parameters:
    topics:
      navigation:
        topic: cmd_vel_checked
        timeout: 0.5
        priority: 10
    locks:
      depth:
        topic: /depth/stop
        timeout: 0.5
        # Inputs of a higher priority, such as a joystick, still get through.
        priority: 50
