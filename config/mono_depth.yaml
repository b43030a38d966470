# Every parameter, at its default. Those that are commented out are unset, and show an example.
# Copy this file, edit the copy, and launch with params_file:=/path/to/the/copy.yaml
/**:
  ros__parameters:
    ## Camera
    # raw reads Image from the topic image; compressed reads CompressedImage from image/compressed. (raw, compressed)
    image_transport: raw
    # A calibration file to use instead of camera_info: a path, or a file:// or package:// URL.
    camera_info_url: ""
    # The angle that the picture spans from left to right, in degrees, for a camera with no calibration.
    # horizontal_fov_deg: 70.0
    # Whether the image is already undistorted. auto assumes so if the topic's name contains 'rect'. (auto, true, false)
    rectified: auto
    # The path of an image that is white where the camera sees the robot. Those pixels get no depth.
    self_mask: ""

    ## Network
    # The path of an ONNX file from 'mono-depth export'. Empty uses the embedded model.
    model: ""
    # The library that runs the network. auto takes the fastest that works; a named one never falls back. (auto, tensorrt, torch, openvino, onnxruntime)
    backend: auto
    # fp16 runs fp16 on a GPU that passes its check, and int8 on a CPU. fp32 is slower, on both. (fp16, fp32)
    precision: fp16
    # The path of a TensorRT engine from 'mono-depth engine --out'. Empty builds one and caches it.
    engine: ""
    # How many pixels the network sees. More give finer depth and take longer. (fast, balanced, accurate)
    quality: balanced
    # How many CPU threads the network uses. 0 takes one per core, up to 4.
    threads: 0

    ## Outputs
    # The depth image is this many times narrower than the camera's. 0 makes it at most 640 pixels wide.
    decimation: 0
    # The point cloud takes every n-th row and column of the depth image.
    cloud_decimation: 2
    # Depth beyond this many metres becomes +Inf and gives no point. Unset uses the model's range.
    # max_range: 5.0
    # Remove flying pixels: the false points between an object's edge and what lies behind it.
    filter_edges: true
    # Correct depth by the camera's own motion, wherever its pose is known.
    use_motion: true
    # Correct small errors of the mount's pitch and roll while the robot drives. It needs use_motion.
    refine_mount: true

    ## Mount and anchors. With mount_height set, the mount_* values are used instead of TF.
    # A TF frame whose z = 0 is the floor or table. It gives the mount. Empty takes no mount from TF.
    floor_frame: "base_footprint"
    # The height of the lens above the floor or table, in metres.
    # mount_height: 0.3
    # How far the camera looks down, in radians (10 degrees is 0.175). Unset means level.
    # mount_pitch: 0.2
    # How far the camera's right side dips, in radians. Unset means upright.
    # mount_roll: 0.0
    # A TF frame that stands still. It gives the camera's pose, for memory and motion, and carries anchors to the image's time.
    fixed_frame: "odom"

    ## Navigation
    # Things lower than this many metres above the floor are not obstacles.
    obstacle_min_height: 0.05
    # The robot passes under things that are more than this many metres above the floor.
    obstacle_max_height: 1.5
    # Ground that lies this many metres below the floor is a drop-off, which counts as an obstacle.
    cliff_depth: 0.1
    # The node works on at most this many images a second. Unset, it takes as many as it can.
    # max_rate: 10.0
    # depth/stop turns true when the newest usable image is older than this many seconds.
    stale_after: 0.5

    ## Lifecycle
    # The node configures and activates itself. Set it to false if a lifecycle manager does that.
    autostart: true
