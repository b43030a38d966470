# Slows the robot to a halt before what the depth node sees or remembers. Other directions stay open.
# nav2.launch.py builds on this file. To merge it by hand, add to your own polygons and observation_sources.
collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel_checked
    transform_tolerance: 0.2
    # Stale data stops the robot on Jazzy, but is ignored on Humble: use twist_mux.yaml as well. This is
    # shorter than the node's stale_after, so that the zero gets through before that lock closes.
    source_timeout: 0.4
    polygons: [approach_zone]
    approach_zone:
      type: circle
      # The robot's radius and a few centimetres.
      radius: 0.25
      action_type: approach
      time_before_collision: 1.5
      # The robot halts one step short of an obstacle. Long steps keep that outside the circle, where it
      # would block every direction.
      simulation_time_step: 0.5
      # A chair leg may fill a single beam.
      min_points: 1
      # Humble's name for that limit. With 0 it never lets the robot move, and with 1 it needs two points.
      # So the scan is listed twice.
      max_points: 1
      visualize: false
    observation_sources: [depth_scan, depth_scan_again]
    # The scan holds the nearest obstacle of each bearing, in far fewer points than the cloud.
    depth_scan:
      type: scan
      topic: /depth/scan
    depth_scan_again:
      type: scan
      topic: /depth/scan
