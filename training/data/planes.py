"""The floor or table in training: which pixels lie on it, and which mount the network is given."""

import math
from dataclasses import replace

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.geometry.floor_plane import FloorPlane
from depth_estimation_ros.geometry.mount import MIN_HEIGHT, Mount
from depth_estimation_ros.recordings.datasets import Frame

_TABLE_SHARE = 0.06
_FOOT_ROWS = 3


def plane_on_depth_grid(frame: Frame, mount: Mount) -> FloorPlane:
    """The plane on the depth map's grid, which is coarser than the image's."""
    rows, columns = frame.depth.shape
    return FloorPlane(frame.camera.resized(columns, rows), mount)


def floor_labels(frame: Frame, mount: Mount) -> Array:
    """1 on the plane, 0 off it, and -1 in between, where a sensor's noise leaves doubt."""
    plane = plane_on_depth_grid(frame, mount)
    gap = np.abs(plane.heights(frame.depth))
    tolerance = np.minimum(0.008 + 0.007 * frame.depth, 0.04 * mount.height)
    labels = np.where(gap < tolerance, 1, np.where(gap > 1.8 * tolerance, 0, -1))
    labels = np.where(frame.depth > 0, labels, -1).astype(np.float32)
    # The base of a wall is also within the tolerance. Unlike the floor's, its depth barely changes by row.
    floor_step = mount.down[1] * frame.camera.height / len(labels) / frame.camera.fy
    is_upright = (gap[:-1] > gap[1:]) & (
        np.abs(np.diff(frame.depth, axis=0)) * plane.descent[1:] < 0.5 * floor_step * frame.depth[1:]
    )
    is_upright &= frame.depth[1:] > 0
    for _ in range(_FOOT_ROWS):
        labels[1:][is_upright & (labels[:-1] == 0)] = 0
    return labels


def raised_plane(frame: Frame, mount: Mount) -> Mount | None:
    """The mount above a table or bed in view, if there is one. Its edges give real examples of drop-offs."""
    below_camera = frame.depth * plane_on_depth_grid(frame, mount).descent
    level = (np.abs(np.gradient(below_camera, axis=0)) < 0.3 * np.abs(np.gradient(frame.depth, axis=0))) & (
        below_camera > 0.2
    )
    candidates = below_camera[level & (below_camera < mount.height - 0.25)]
    if candidates.size < _TABLE_SHARE * frame.depth.size:
        return None
    counts = np.convolve(np.bincount((candidates * 100).astype(int)), np.ones(3), "same")
    if counts.max() < _TABLE_SHARE * frame.depth.size:
        return None
    return replace(mount, height=(int(counts.argmax()) + 0.5) / 100)


def vary_plane(frame: Frame, mount: Mount, rng: np.random.Generator) -> tuple[Frame, Array]:
    """Augment the mount: use a table as the floor, shrink the scene, or add calibration error.

    Returns the frame with the mount that the network is given, and floor labels made without that error.
    """
    if rng.random() < 0.5:
        mount = raised_plane(frame, mount) or mount
    labels = floor_labels(frame, mount)
    depth = frame.depth
    if mount.height > 0.5 and (labels == 1).mean() > 0.08 and rng.random() < 0.25:
        # Shrinking the room teaches the network to take scale from the mount, not from familiar objects.
        scale = math.exp(rng.uniform(math.log(0.25), 0))
        depth, mount = depth * scale, replace(mount, height=mount.height * scale)
    if rng.random() < 0.4:
        tilt = cv2.Rodrigues(rng.normal(0, math.radians(0.7), 3))[0]
        height = mount.height + rng.normal(0, min(0.007, 0.05 * mount.height))
        mount = Mount.from_down(tilt @ mount.down, max(height, MIN_HEIGHT))
    return replace(frame, depth=depth, mount=mount), labels
