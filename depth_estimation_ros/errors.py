"""The one exception that users are meant to read."""

import difflib
import re
from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user supplied cannot be used. The message names the cause and the remedy."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that helps with a misspelt name."""
    choices = sorted(known)
    closest = difflib.get_close_matches(name.lower(), choices, n=1)
    return f"Did you mean '{closest[0]}'?" if closest else f"Choose from: {', '.join(choices)}."


class BlindFrameError(InputError):
    """A frame shows nothing to measure, as through a covered lens."""


_REMEDIES = {
    "cv2": "OpenCV is missing. Install python3-opencv, or, away from ROS, this package's [opencv] extra.",
    "rclpy": "ROS 2 is missing. Source its setup.bash; scripts/demo.sh runs without an installation.",
    **dict.fromkeys(
        (
            "torch",
            "pydantic",
            "safetensors",
            "huggingface_hub",
            "onnxscript",
            "transformers",
            "tensorboard",
            "h5py",
            "scipy",
            "matplotlib",
        ),
        "This command needs PyTorch and its companions. Install this package's [train] extra.",
    ),
    **dict.fromkeys(
        ("cuda", "cuda.bindings"),
        "TensorRT needs NVIDIA's cuda-bindings, in the major version of your CUDA: see docs/jetson.md.",
    ),
    "av": "Video in a bag needs PyAV. Install this package's [bags] extra.",
    "rosbags": "Bags need the rosbags library. Install this package's [bags] extra.",
    "skimage": "The demo and drive need scikit-image. Install this package's [demo] extra.",
    "embreex": "Rendering needs Embree. Install this package's [render] extra.",
}


# How the loader, the threads, OpenCV and the runtimes each say it.
_NO_MEMORY = re.compile(
    r"bad_alloc|(out of|insufficient|allocate) memory|failed to (map segment|allocate)|start new thread"
    r"|cannot map zero-fill",
    re.IGNORECASE,
)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


def explain(error: BaseException) -> str:
    """One line for a user, with the remedy where it is known."""
    if is_out_of_memory(error) and not isinstance(error, InputError):
        detail = str(error).strip().rpartition("\n")[2] or type(error).__name__
        return f"There is too little memory ({detail}). Free some, raise the limit, or use smaller images."
    if isinstance(error, ModuleNotFoundError):
        return _REMEDIES.get(error.name or "", f"{error}. Install this package as the README says.")
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
