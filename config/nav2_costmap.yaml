# A layer for both costmaps, fed by the depth node. nav2.launch.py builds on this file. To merge it by hand, add
# depth_layer to each costmap's plugins before inflation_layer. Topics are absolute because a costmap has its
# own namespace.
local_costmap:
  local_costmap:
    ros__parameters:
      # A layer of its own: a lidar that passes over low clutter would clear it from a shared one.
      depth_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        enabled: true
        combination_method: 1
        # The node has already judged heights. These limits only have to let everything through,
        # drop-offs included, which mark at the height of the floor.
        min_obstacle_height: -1.0
        max_obstacle_height: 3.0
        observation_sources: depth_marking depth_clearing depth_near_clearing
        depth_marking:
          topic: /depth/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -1.0
          max_obstacle_height: 3.0
          obstacle_min_range: 0.0
          # Farther off, depth smears enough to close gaps that are open. Raise it for a fast robot.
          obstacle_max_range: 1.7
          expected_update_rate: 0.5
        depth_clearing:
          topic: /depth/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -1.0
          max_obstacle_height: 3.0
          # This must lie beyond where the floor enters the picture. Nearer cells are out of sight, and
          # without memory, clearing them would forget a low obstacle just as the robot reaches it.
          raytrace_min_range: 1.2
          # Short of the marking range. A ray also clears its last cell, and a wall that is not marked again
          # would draw the planner back to it.
          raytrace_max_range: 1.5
        # This clears right from the camera, but only while the node remembers what is out of sight.
        depth_near_clearing:
          topic: /depth/clearing_scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -1.0
          max_obstacle_height: 3.0
          raytrace_min_range: 0.0
          raytrace_max_range: 1.5

# The same layer again, since ROS reads no YAML aliases.
global_costmap:
  global_costmap:
    ros__parameters:
      depth_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        enabled: true
        combination_method: 1
        min_obstacle_height: -1.0
        max_obstacle_height: 3.0
        observation_sources: depth_marking depth_clearing depth_near_clearing
        depth_marking:
          topic: /depth/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -1.0
          max_obstacle_height: 3.0
          obstacle_min_range: 0.0
          obstacle_max_range: 1.7
          expected_update_rate: 0.5
        depth_clearing:
          topic: /depth/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -1.0
          max_obstacle_height: 3.0
          raytrace_min_range: 1.2
          raytrace_max_range: 1.5
        depth_near_clearing:
          topic: /depth/clearing_scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -1.0
          max_obstacle_height: 3.0
          raytrace_min_range: 0.0
          raytrace_max_range: 1.5
