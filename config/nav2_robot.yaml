# Nav2 for a small round differential robot, on Humble and Jazzy. nav2.launch.py adds the depth layer, the
# collision monitor's zone and twist_mux from the files beside this one, and fills in the robot's size and frames.
# What is not set here has Nav2's default: the NavFn planner, and the usual behaviours.
bt_navigator:
  ros__parameters:
    global_frame: map
    robot_base_frame: base_footprint
    odom_topic: odom
    # Milliseconds. The default of 20 aborts goals on a small computer that also runs the network.
    default_server_timeout: 500
    wait_for_service_timeout: 5000
    bt_loop_duration: 50

planner_server:
  ros__parameters:
    expected_planner_frequency: 1.0

controller_server:
  ros__parameters:
    controller_frequency: 10.0
    # Seconds for which a blocked path is borne, so that a new plan can come first.
    failure_tolerance: 1.5
    controller_plugins: [FollowPath]
    progress_checker:
      required_movement_radius: 0.15
      movement_time_allowance: 8.0
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.2
      lookahead_dist: 0.4
      transform_tolerance: 0.3
      # The robot turns on the spot until its path is in the picture, and never reverses along it.
      use_rotate_to_heading: true
      rotate_to_heading_min_angle: 0.5
      rotate_to_heading_angular_vel: 0.8
      allow_reversing: false
      inflation_cost_scaling_factor: 4.0
      cost_scaling_dist: 0.3

behavior_server:
  ros__parameters:
    local_frame: odom
    global_frame: map
    robot_base_frame: base_footprint
    transform_tolerance: 0.3
    max_rotational_vel: 0.8

velocity_smoother:
  ros__parameters:
    max_velocity: [0.22, 0.0, 1.0]
    min_velocity: [-0.15, 0.0, -1.0]

collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    # Long enough for a slow lidar.
    source_timeout: 1.0

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      update_frequency: 5.0
      publish_frequency: 2.0
      # A costmap holds each scan until TF has its frame 0.05 s later, which for depth/clearing_scan comes with
      # the next picture. After this many seconds it drops the scan, so Nav2's 0.3 would fail below 3.3 Hz.
      transform_tolerance: 0.6
      rolling_window: true
      width: 4
      height: 4
      resolution: 0.05
      plugins: [inflation_layer]
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        cost_scaling_factor: 4.0
      # Used if the launch file is given a scan.
      lidar_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan: {data_type: LaserScan, marking: true, clearing: true, inf_is_valid: true, max_obstacle_height: 2.0}

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_base_frame: base_footprint
      update_frequency: 2.0
      publish_frequency: 1.0
      transform_tolerance: 0.6
      # So that the planner takes no gap that the controller or the collision monitor would refuse.
      footprint_padding: 0.06
      # Without a map it follows the robot, and a goal must lie inside it.
      rolling_window: true
      width: 20
      height: 20
      resolution: 0.05
      plugins: [inflation_layer]
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        cost_scaling_factor: 4.0
      lidar_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan: {data_type: LaserScan, marking: true, clearing: true, inf_is_valid: true, max_obstacle_height: 2.0}
      # Used if the launch file is given a map_frame.
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_subscribe_transient_local: true
