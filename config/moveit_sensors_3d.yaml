# Use as sensors_3d.yaml in a MoveIt configuration package.
sensors: [mono_depth]
mono_depth:
  sensor_plugin: occupancy_map_monitor/PointCloudOctomapUpdater
  point_cloud_topic: /depth/points
  max_range: 1.5
  point_subsample: 1
  # The usual 2 cm is less than the error of depth from one camera, and the arm would collide with itself.
  padding_offset: 0.1
  padding_scale: 1.0
  max_update_rate: 5.0
  filtered_cloud_topic: depth/points_without_robot
