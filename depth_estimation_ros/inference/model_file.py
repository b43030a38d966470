"""A model file: the ONNX graph and metadata that training hands to the robot. See docs/model-format.md."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from ..arrays import Array, Pixels
from ..errors import InputError
from ..geometry.camera import Camera
from ..geometry.mount import Mount
from .network_inputs import Framing, intrinsics_input, plane_input

FORMAT_VERSION = 1
LENS_BLIND = "lens_blind"
METADATA_KEY = "depth_estimation_ros"
EMBEDDED = Path(__file__).parents[1] / "models" / "default.onnx"
_MAX_BYTES = 2 << 30
_REMEDY = "Give a file from 'mono-depth export', or leave the model unset to use the embedded one."


@dataclass(frozen=True)
class Metadata:
    # "metres": the graph is given the focal length, and its depth needs no further scale.
    # "lens_blind": it ignores the focal length, so its metres hold only for lenses like those in training.
    scale: str
    max_range: float
    size_multiple: int
    output_stride: int
    quality_pixels: dict[str, int]
    recipe: dict[str, Any] = field(default_factory=dict)
    activation_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    def framing(self, camera: Camera, quality: str) -> Framing:
        """How this camera's image is fitted into the network's input at this quality."""
        return Framing.choose(camera, self.quality_pixels[quality], self.size_multiple, self.output_stride)

    def attach(self, model: onnx.ModelProto) -> None:
        """Store this metadata in `model`."""
        content = json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})
        onnx.helper.set_model_props(model, {METADATA_KEY: content})


@dataclass(frozen=True)
class ModelFile:
    path: Path
    digest: str
    metadata: Metadata
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    @classmethod
    def open(cls, path: str | Path | None = None) -> "ModelFile":
        path = Path(path).expanduser() if path else EMBEDDED
        model, digest = _read(path)
        inputs = tuple(entry.name for entry in model.graph.input)
        outputs = tuple(entry.name for entry in model.graph.output)
        return cls(path, digest, _metadata(model, path), inputs, outputs)

    @property
    def takes_mount(self) -> bool:
        return "plane" in self.inputs

    def feed(self, image: Pixels, framing: Framing, mount: Mount | None) -> dict[str, Array]:
        """The inputs that this model takes, by name, as a batch of one."""
        offered = {
            "image": framing.image_input(image),
            "intrinsics": intrinsics_input(framing.content),
            "plane": plane_input(mount),
        }
        return {name: offered[name][None] for name in self.inputs}

    def graph(self) -> onnx.ModelProto:
        """Read the graph from disk again. It is not kept, so that a node does not hold the weights twice."""
        model, digest = _read(self.path)
        if digest != self.digest:
            raise InputError(f"{self.path} has changed since it was opened. Restart to use the new model.")
        return model


def _read(path: Path) -> tuple[onnx.ModelProto, str]:
    try:
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:
            raise InputError(f"The model {path} is missing, or over ONNX's limit of 2 GiB. {_REMEDY}")
        content = path.read_bytes()
        return onnx.load_model_from_string(content), hashlib.sha256(content).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}. Check its permissions.") from None
    except DecodeError:
        raise InputError(f"The model {path} is cut short or is not ONNX. {_REMEDY}") from None


def _metadata(model: onnx.ModelProto, path: Path) -> Metadata:
    properties = {entry.key: entry.value for entry in model.metadata_props}
    try:
        content = json.loads(properties[METADATA_KEY])
        version = content.pop("format_version")
        metadata = Metadata(**content) if version == FORMAT_VERSION else None
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError(
            f"The model {path} lacks the metadata that says how to read its output. {_REMEDY}"
        ) from None
    if metadata is None:
        raise InputError(
            f"The model {path} has format {version}, and this release reads format {FORMAT_VERSION}. "
            "Upgrade depth_estimation_ros."
        )
    if metadata.scale not in ("metres", LENS_BLIND):
        raise InputError(f"The model {path} gives '{metadata.scale}' depth, not metres. {_REMEDY}")
    return metadata
