# A costmap layer fed by the depth node. Merge it into your Nav2 parameters, and add depth_layer to the
# costmap's plugins before inflation_layer. Topics are absolute because a costmap has its own namespace.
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
        observation_sources: depth_marking depth_clearing
        depth_marking:
          topic: /depth/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -1.0
          max_obstacle_height: 3.0
          obstacle_min_range: 0.0
          obstacle_max_range: 2.5
          expected_update_rate: 0.5
        depth_clearing:
          topic: /depth/clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -1.0
          max_obstacle_height: 3.0
          # Set this to where the floor enters the picture, plus a margin. Nearer cells are out of sight,
          # and clearing them would forget a low obstacle just as the robot reaches it.
          raytrace_min_range: 0.6
          raytrace_max_range: 2.5
