"""A node that a test can kill or freeze: `peer.py NAMESPACE reliable|best_effort|subscriber`."""

import sys

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from depth_estimation_ros.recordings.sample import motorcycle
from depth_estimation_ros.ros.messages import MESSAGES

namespace, role = sys.argv[1:]
rclpy.init(args=[])
node = rclpy.create_node(role, namespace=namespace)
if role == "subscriber":
    node.create_subscription(PointCloud2, "depth/points", lambda _: print("cloud", flush=True), 1)
else:
    photo, qos = motorcycle(), 1 if role == "reliable" else qos_profile_sensor_data
    small, camera = photo.image[:480:4, :640:4], photo.camera.cropped(0, 0, 640, 480).resized(160, 120)
    images, infos = (
        node.create_publisher(Image, "image", qos),
        node.create_publisher(CameraInfo, "camera_info", qos),
    )

    def publish():
        header = MESSAGES.header(node.get_clock().now().to_msg(), f"{role}_optical")
        small[0, 0, 0] = (int(small[0, 0, 0]) + 1) % 256  # a camera that repeats its bytes counts as frozen
        images.publish(MESSAGES.image(small, "rgb8", header))
        infos.publish(MESSAGES.camera_info(camera, header))

    node.create_timer(0.1, publish)
rclpy.spin(node)
