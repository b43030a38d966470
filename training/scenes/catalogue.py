"""Furniture and household models at their real size, from Sweet Home 3D's libraries."""

import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from depth_estimation_ros.arrays import Array
from depth_estimation_ros.errors import InputError

from .mesh import Mesh, corner_normals
from .sampling import is_held_out
from .texture import GAMMA, Material, Texture
from .wavefront import parse_mtl, parse_obj

DEFAULT_ASSETS = Path("/usr/share/sweethome3d/furniture")
# Named one by one because Sweet Home 3D's other libraries are under the Free Art licence or the GPL.
PERMISSIVE_LIBRARIES = ("BlendSwap-CC-0", "BlendSwap-CC-BY", "KatorLegaz", "Reallusion", "Scopia")

# Building the ray tracer's tree for larger models would cost more than rendering the views.
_MAX_MODEL_BYTES = 1_600_000
_Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
_OUTDOOR = ("Exterior", "Vehicles", "Staircases")
_ALSO_INDOORS = "chair|bench|table|sofa|box|bicycle|bike|stroller|tricycle|skateboard|lift"
_UNPLACEABLE = (
    "ceiling|pendant|chandelier|hanging|fluorescent|track light|hood|cooktop|induction|street|lamppost|"
    "shower|^horse|railing|carpet|rug$|doormat"
)


@dataclass(frozen=True, eq=False)
class Model:
    """One catalogue entry. Its mesh stands on z = 0, centred, with its front towards -y."""

    archive: zipfile.ZipFile
    entry: dict[str, str]

    @property
    def id(self) -> str:
        return self.entry["id"]

    @property
    def size(self) -> Array:
        return np.array([float(self.entry[side]) / 100 for side in ("width", "depth", "height")])

    @property
    def elevation(self) -> float:
        return float(self.entry.get("elevation", 0)) / 100

    @property
    def member(self) -> str:
        return self.entry["model"].lstrip("/")

    def is_named(self, pattern: str) -> bool:
        return re.search(pattern, self.entry["name"], re.IGNORECASE) is not None

    def roles(self) -> list[str]:
        """Where in a room the model may go."""
        span, height = self.size[:2].max(), self.size[2]
        if (
            self.entry.get("doorOrWindow") == "true"
            or (self.entry["category"] in _OUTDOOR and not self.is_named(_ALSO_INDOORS))
            or self.is_named(_UNPLACEABLE)
            or max(span, height) > 2.6
            or self.archive.getinfo(self.member).file_size > _MAX_MODEL_BYTES
        ):
            return []
        if self.elevation > 0:
            return ["socket" if self.is_named("plug|socket|switch") else "hanging"]
        if self.entry["category"] == "Characters" and height > 0.9:
            return ["person"]
        if self.is_named("chair|stool") and span < 0.8 and height > 0.5:
            return ["chair"]
        if height < 0.012:
            return []
        if max(span, height) < 0.37:
            return ["small", "clutter"]
        return ["clutter"] if span < 0.85 and height < 0.6 else ["furniture"]

    @cached_property
    def mesh(self) -> Mesh:
        obj = parse_obj(self.archive.read(self.member).decode("latin-1"))
        rotation = np.array(self.entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
        vertices = obj.vertices @ rotation.T @ _Y_UP_TO_Z_UP
        used = vertices[obj.faces.ravel()]
        vertices = (vertices - used.min(axis=0)) / (np.ptp(used, axis=0) + 1e-12)
        vertices = ((vertices - (0.5, 0.5, 0)) * self.size).astype(np.float32)
        finishes = tuple(self._material(self._statements.get(name, {})) for name in obj.material_names)
        normals = corner_normals(vertices, obj.faces)
        return Mesh(vertices[obj.faces], normals, obj.uv, obj.material_index, finishes)

    @cached_property
    def files(self) -> dict[str, str]:
        """The archive's members in the model's folder, by file name."""
        folder = self.member.rpartition("/")[0] + "/"
        return {name[len(folder) :]: name for name in self.archive.namelist() if name.startswith(folder)}

    def image(self, file: str) -> Array | None:
        """A texture as RGB, with the bottom row first to match texture coordinates."""
        if not file or file not in self.files:
            return None
        image = cv2.imdecode(np.frombuffer(self.archive.read(self.files[file]), np.uint8), cv2.IMREAD_COLOR)
        return None if image is None else np.ascontiguousarray(image[::-1, :, ::-1])

    @cached_property
    def _statements(self) -> dict[str, dict[str, list[str]]]:
        texts = [self.archive.read(member) for member in self.files.values() if member.endswith(".mtl")]
        return parse_mtl(b"\n".join(texts).decode("latin-1"))

    def _material(self, statements: dict[str, list[str]]) -> Material:
        image = self.image(" ".join(statements.get("map_Kd", [])))
        if image is not None:
            return Material(np.full(3, 0.9), Texture(image, 256))
        colour = np.array(statements.get("Kd", ["0.7"] * 3)[:3], float).clip(0, 1)
        return Material(0.015 + 0.8 * colour**GAMMA, gloss=0.3)


class Catalogue:
    """The training models or the held-out ones, by role. With no folder it is empty, and props stand in."""

    def __init__(self, folder: Path | None, held_out: bool) -> None:
        libraries = [folder / f"{name}.sh3f" for name in PERMISSIVE_LIBRARIES] if folder else []
        if missing := [library.name for library in libraries if not library.is_file()]:
            raise InputError(
                f"{folder} lacks the furniture libraries {', '.join(missing)}. Install them with "
                "`apt-get install --no-install-recommends sweethome3d-furniture`, or name their folder "
                "with --assets."
            )
        self.models = [
            model for library in libraries for model in _read(library) if is_held_out(model.id) == held_out
        ]
        self.by_role: dict[str, list[Model]] = defaultdict(list)
        for model in self.models:
            for role in model.roles():
                self.by_role[role].append(model)


def _read(library: Path) -> list[Model]:
    archive = zipfile.ZipFile(library)
    text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*)$", text, re.MULTILINE):
        entries[number][key] = value.strip()
    return [Model(archive, entry) for entry in entries.values()]
