# Stops the robot before what the depth node sees. Fit the zone to your robot.
collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel_checked
    # Stale data stops the robot on Jazzy, but is ignored on Humble: use twist_mux.yaml as well.
    source_timeout: 0.5
    polygons: [stop_zone]
    stop_zone:
      type: circle
      radius: 0.5
      action_type: stop
      # A chair leg may fill a single beam.
      min_points: 1
      # Humble's name for the same limit: the most points that do not stop the robot.
      max_points: 0
      visualize: false
    observation_sources: [depth_scan]
    # The scan holds the nearest obstacle of each bearing, in a hundredth of the cloud's points.
    depth_scan:
      type: scan
      topic: /depth/scan
