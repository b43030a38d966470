<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS: a shared-memory segment that holds whole images. The stock one has 0.5 MB.
  The size counts on the publisher's side, so set this for the camera driver:
    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds_shm.xml
  16 MiB lets three processes fit in Docker's 64 MB /dev/shm.
  No network transport is named here, so ROS's own discovery range still holds.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>images</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="depth_estimation_ros" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>images</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
