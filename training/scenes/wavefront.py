"""Reads the subset of Wavefront OBJ and MTL that the furniture libraries use.

A rendered set must continue with the same frames, which needs the file's own order of triangles, its shared
vertices, and texture coordinates for each corner. trimesh reorders triangles, and gives either of the other
two but not both, so it is not used here.
"""

from dataclasses import dataclass

import numpy as np

from depth_estimation_ros.arrays import Array


@dataclass(frozen=True)
class ObjFile:
    vertices: Array
    faces: Array
    uv: Array
    material_index: Array
    material_names: list[str]


def parse_obj(text: str) -> ObjFile:
    vertices: list[list[str]] = []
    uv = [["0", "0"]]
    triangles = []
    materials = {"": 0}
    material = 0
    for line in text.replace("\\\n", " ").splitlines():
        keyword, *words = line.split() or [""]
        if keyword == "v":
            vertices.append(words[:3])
        elif keyword == "vt":
            uv.append([*words, "0"][:2])
        elif keyword == "usemtl":
            material = materials.setdefault(" ".join(words), len(materials))
        elif keyword == "f":
            corners = []
            for word in words:
                fields = (word + "/").split("/")
                vertex, texel = int(fields[0]), int(fields[1] or 0)
                corners.append(
                    (vertex - 1 if vertex > 0 else len(vertices) + vertex, texel + len(uv) * (texel < 0))
                )
            triangles += [
                (*corners[0], *corners[i], *corners[i + 1], material) for i in range(1, len(corners) - 1)
            ]
    table = np.array(triangles)
    texels = np.array(uv, np.float32)[table[:, 1:6:2]]
    return ObjFile(np.array(vertices, float), table[:, 0:6:2], texels, table[:, 6], list(materials))


def parse_mtl(text: str) -> dict[str, dict[str, list[str]]]:
    """Each material's statements, by keyword."""
    materials: dict[str, dict[str, list[str]]] = {}
    statements: dict[str, list[str]] = {}
    for line in text.splitlines():
        keyword, *words = line.split() or [""]
        if keyword == "newmtl":
            statements = materials.setdefault(" ".join(words), {})
        else:
            statements[keyword] = words
    return materials
