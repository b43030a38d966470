"""Removes depth that was invented around the edge of a sensor's view."""

from dataclasses import replace

import numpy as np

from depth_estimation_ros.recordings.datasets.frames import NYU_CAMERA, Frame, nyu_sensor_area


def without_painted_margin(frame: Frame) -> Frame:
    """NYU's labelled frames have depth for the whole picture, but the sensor never saw the outer fifth.

    That margin is painted in flat, and its blank border can lie much nearer than what is beside it. A network
    that learns from it can bend surfaces and invent obstacles along the edges of its pictures.
    """
    camera = frame.camera
    if camera.size != NYU_CAMERA.size or not np.allclose(camera.matrix, NYU_CAMERA.matrix, atol=0.5):
        return frame
    return replace(frame, depth=frame.depth * nyu_sensor_area(*frame.depth.shape))
