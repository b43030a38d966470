"""A frame with true depth, and where it is stored."""

import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from ...arrays import Array, DepthMap, Mask, Pixels
from ...errors import InputError
from ...geometry.calibration_checks import check_centre
from ...geometry.camera import Camera
from ...geometry.mount import Mount
from ...geometry.rigid import Rigid
from ...images.files import read_depth_png, read_image
from ...observation import Observation

MAX_LIST_BYTES = 1 << 30
# The colour camera of NYU Depth V2, from its toolbox.
NYU_CAMERA = Camera(640, 480, 518.8579, 519.4696, 325.5824, 253.7362)


def nyu_sensor_area(rows: int, columns: int) -> Mask:
    """What NYU's depth sensor covers, known as the Eigen crop: rows 45:471 and columns 41:601 at VGA size."""
    inside = np.zeros((rows, columns), bool)
    inside[rows * 45 // 480 : rows * 471 // 480, columns * 41 // 640 : columns * 601 // 640] = True
    return inside


@dataclass(frozen=True)
class Frame:
    image: Pixels
    depth: DepthMap  # 0 where the sensor saw nothing
    camera: Camera
    mount: Mount | None
    stamp: float | None = None
    pose: Array | None = None  # as in `Observation`

    def observation(self) -> Observation:
        """What the estimator is given for this frame, which is everything but the true depth."""
        return Observation(self.image, self.camera, self.mount, stamp=self.stamp, pose=self.pose)


class StoredFrame(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def scene(self) -> str: ...

    @property
    def mount(self) -> Mount | None: ...

    def load(self) -> Frame: ...


@dataclass(frozen=True)
class FrameFiles:
    folder: Path
    name: str  # the image's path from the folder
    depth: str
    intrinsics: tuple[float, ...] | Camera | None  # fx, fy, cx, cy; a camera.yaml's camera; or None for NYU's
    mount: Mount | None = None
    metres_per_count: float = 0.001
    stamp: float | None = None
    cropped: bool = False  # the principal point is truly far from the centre
    pose: tuple[float, ...] | None = None  # x, y, z, qx, qy, qz, qw

    @property
    def scene(self) -> str:
        return posixpath.dirname(self.name)

    def load(self) -> Frame:
        image_path, depth_path = self.folder / self.name, self.folder / self.depth
        image = read_image(image_path)
        depth = read_depth_png(depth_path) * np.float32(self.metres_per_count)
        if depth.shape != image.shape[:2]:
            raise InputError(f"{depth_path} and {image_path} differ in size. Register depth to the image.")
        try:
            camera = self._camera(image.shape[1], image.shape[0])
            pose = Rigid.from_pose(*self.pose).matrix if self.pose else None
            return Frame(image, depth, camera, self.mount, self.stamp, pose)
        except InputError as error:
            raise InputError(f"{image_path}: {error}") from None

    def _camera(self, width: int, height: int) -> Camera:
        if isinstance(self.intrinsics, Camera):
            return self.intrinsics.fitted_to(width, height)
        if self.intrinsics:
            fx, fy, cx, cy = self.intrinsics
            camera = Camera(width, height, fx, fy, cx, cy)
            if not self.cropped:
                advice = " If the images are truly cropped, add a column 'cropped' with 'true' to frames.csv."
                check_centre((fx, fy, cx, cy), camera.size, advice)
            return camera
        if (width, height) != NYU_CAMERA.size:
            raise InputError(
                f"It is not NYU's 640x480. Put its calibration in {self.folder / 'camera.yaml'}."
            )
        return NYU_CAMERA


def stated_intrinsics(folder: Path) -> Camera | None:
    """From the folder's camera.yaml. A set's images are registered to its depth, and taken as undistorted."""
    if not (folder / "camera.yaml").exists():
        return None
    return Camera.from_yaml(folder / "camera.yaml").without_distortion()
