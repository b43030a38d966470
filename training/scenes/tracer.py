"""Casts rays into a mesh with Embree."""

from typing import NamedTuple

import numpy as np

from depth_estimation_ros.arrays import Array

from .mesh import Mesh

FAR = 60.0


class Hits(NamedTuple):
    """A ray that hits nothing has distance `FAR`. Distances are in units of the ray's length."""

    distance: Array
    triangle: Array
    u: Array
    v: Array


class Tracer:
    def __init__(self, mesh: Mesh) -> None:
        from embreex import mesh_construction, rtcore_scene

        self.mesh = mesh
        self._scene = rtcore_scene.EmbreeScene()
        vertices = mesh.corners.reshape(-1, 3)
        faces = np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)
        mesh_construction.TriangleMesh(self._scene, vertices, faces)

    def cast(self, origins: Array, directions: Array) -> Hits:
        """Both arguments are (3, N), or (3, 1) if shared by all the rays."""
        rays = [
            np.stack(list(part), axis=1).astype(np.float32, copy=False)
            for part in np.broadcast_arrays(origins, directions)
        ]
        found = self._scene.run(*rays, output=1)
        is_hit = found["primID"] >= 0
        return Hits(
            np.where(is_hit, found["tfar"], np.float32(FAR)),
            np.maximum(found["primID"], 0).astype(np.intp),
            np.where(is_hit, found["u"], 0),
            np.where(is_hit, found["v"], 0),
        )
