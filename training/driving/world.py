"""A course's true geometry and light: what a sensor would get, and what the robot's body touches."""

import numpy as np

from depth_estimation_ros.arrays import Array, DepthMap, Pixels
from depth_estimation_ros.settings import Settings

from ..scenes.lights import draw_lights
from ..scenes.mesh import circle, join
from ..scenes.palette import Palette
from ..scenes.renderer import render
from ..scenes.sampling import Rng
from ..scenes.tracer import Tracer
from ..scenes.vectors import column
from ..scenes.viewpoint import Viewpoint, pixel_grid
from .course import Course
from .robot import Pose, Robot
from .walker import TracerWithWalker

# The robot rolls over what the default settings take for no obstacle.
_GROUND_CLEARANCE = Settings().obstacle_min_height
_AROUND = np.hstack([circle(120), np.zeros((120, 1))]).T  # under 12 mm apart at the rim of the widest robot
_PROBE_SPACING = 0.03
_WHEELS_AT = 0.8  # of the radius
_SENSOR_NOISE = 1.0  # grey levels


class World:
    """Materials and light are drawn once, and stay."""

    def __init__(self, rng: Rng, course: Course, palette: Palette) -> None:
        self.course = course
        room = join(course.layout.meshes)
        self._tracer = TracerWithWalker(room, course.walker) if course.walker else Tracer(room)
        self._materials = palette.draw_materials(rng, self._tracer.mesh.finishes)
        x, y = (course.start.place + course.goal) / 2
        midway = Robot().viewpoint(Pose(x, y, course.start.yaw))
        self._lights = draw_lights(rng, course.layout.bounds, course.ceiling, midway)
        self._look = int(rng.integers(2**32))
        self._noise = np.random.default_rng([self._look, 1])

    def picture(self, viewpoint: Viewpoint) -> tuple[Pixels, DepthMap]:
        # The renderer draws its exposure, gloss and shadows anew, and the same seed keeps them the same.
        rng = np.random.default_rng(self._look)
        image, depth = render(rng, self._tracer, self._materials, self._lights, viewpoint)
        noise = _SENSOR_NOISE * self._noise.standard_normal(image.shape, np.float32)
        return (image + noise + 0.5).clip(0, 255).astype(np.uint8), depth

    def depth(self, viewpoint: Viewpoint) -> DepthMap:
        rays = viewpoint.rays(*pixel_grid(viewpoint.camera))
        return self.ranges(column(viewpoint.position), rays).reshape(viewpoint.camera.size[::-1])

    def ranges(self, origins: Array, directions: Array) -> Array:
        return self._tracer.cast(origins, directions).distance

    def touches(self, robot: Robot, pose: Pose) -> bool:
        """Whether any surface lies inside the robot's cylinder."""
        heights = np.append(np.arange(_GROUND_CLEARANCE, robot.height, _PROBE_SPACING), robot.height)
        axis = np.stack(np.broadcast_arrays(pose.x, pose.y, heights.repeat(_AROUND.shape[1])))
        outwards = self.ranges(axis, np.tile(_AROUND, len(heights)))
        # A thin table top may lie between two heights, so the rim is probed upwards too.
        rim = column([pose.x, pose.y, _GROUND_CLEARANCE]) + robot.radius * _AROUND
        upwards = self.ranges(rim, column([0, 0, 1]))
        return bool(outwards.min() < robot.radius or upwards.min() < robot.height - _GROUND_CLEARANCE)

    def falls(self, robot: Robot, pose: Pose) -> bool:
        """Whether a wheel, which may be anywhere on a ring under the body, has no floor under it."""
        ring = column([pose.x, pose.y, _GROUND_CLEARANCE]) + _WHEELS_AT * robot.radius * _AROUND
        return bool(self.ranges(ring, column([0, 0, -1])).max() > 2 * _GROUND_CLEARANCE)
