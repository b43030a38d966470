# Every parameter, at its default. Those that are commented out are unset, and show an example.
/**:
  ros__parameters:
    ## Camera
    # compressed reads the topic image/compressed. (raw, compressed)
    image_transport: raw
    # A calibration file: a path, file:// or package://. It wins over the topic.
    camera_info_url: ""
    # Degrees. Stands in while there is no usable calibration.
    # horizontal_fov_deg: 70.0
    # Whether the image is already undistorted. auto: if 'rect' is in the topic's name. (auto, true, false)
    rectified: auto
    # An image that is white where the camera sees the robot itself.
    self_mask: ""

    ## Network
    # An ONNX file from 'mono-depth export'. Empty: the embedded model.
    model: ""
    # The runtime. auto takes the fastest that works; a named one never falls back. (auto, tensorrt, torch, openvino, onnxruntime)
    backend: auto
    # fp16 on a GPU, if it passes its check, and int8 on a CPU; or fp32 on both. (fp16, fp32)
    precision: fp16
    # A file from 'mono-depth engine --out'. Empty: build and cache one.
    engine: ""
    # How many pixels the network sees. (fast, balanced, accurate)
    quality: balanced
    # CPU threads for the network. 0: one per core, up to 4.
    threads: 0

    ## Outputs
    # Depth has the image's size over this. 0: at most 640 wide.
    decimation: 0
    # The cloud takes every n-th row and column of the depth.
    cloud_decimation: 2
    # Metres. Anything farther is +Inf. Unset: the model's range.
    # max_range: 5.0
    # Remove the veil of points between foreground and background.
    filter_edges: true

    ## Mount and anchors. The mount_* values win over TF.
    # A TF frame whose z = 0 is the floor or table. Empty: none.
    floor_frame: "base_footprint"
    # Metres from the floor or table up to the lens.
    # mount_height: 0.3
    # Radians; positive looks down. Unset: 0.
    # mount_pitch: 0.2
    # Radians; positive dips the right side. Unset: 0.
    # mount_roll: 0.0
    # A TF frame that stands still, to carry anchors to the image's time.
    fixed_frame: "odom"

    ## Navigation
    # Metres above the floor. Lower things are no obstacle.
    obstacle_min_height: 0.05
    # Metres above the floor. The robot passes under higher things.
    obstacle_max_height: 1.5
    # Metres. Ground this far below the floor is a drop-off.
    cliff_depth: 0.1
    # Frames a second to work on, at most. Unset: as many as it can.
    # max_rate: 10.0
    # Seconds without obstacles after which depth/stop turns true.
    stale_after: 0.5

    ## Lifecycle
    # Configure and activate without a lifecycle manager.
    autostart: true
