# Use as sensors_3d.yaml in a MoveIt configuration package.
# A frame that stands still. Change it to your robot's. With none, MoveIt may keep the map in the camera's frame.
octomap_frame: world
# Metres. MoveIt's own 0.1 is coarser than most things that a gripper can hold.
octomap_resolution: 0.02
sensors: [mono_depth]
mono_depth:
  sensor_plugin: occupancy_map_monitor/PointCloudOctomapUpdater
  point_cloud_topic: /depth/points
  # Farther points mark nothing, and clear the space before them. Leave the node's own max_range unset.
  max_range: 1.5
  point_subsample: 1
  # The usual 2 cm is less than the error of depth from one camera, and the arm would collide with itself.
  padding_offset: 0.1
  padding_scale: 1.0
  max_update_rate: 5.0
  filtered_cloud_topic: depth/points_without_robot
