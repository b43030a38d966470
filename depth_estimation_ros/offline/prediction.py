"""Runs the estimator over files."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from ..camera import Camera
from ..errors import BlindFrameError, InputError
from ..estimator import DepthEstimator
from ..mount import Mount
from .results import result_paths, write_camera, write_results
from .sources import Source

_MAX_PENDING = 4


def predict(
    sources: Sequence[Source],
    estimator: DepthEstimator,
    camera_for: Callable[[tuple[int, int]], Camera],
    mount: Mount | None,
    out: Path,
) -> Iterator[str | None]:
    """Yields None for each frame done, and the reason for each that was skipped."""
    _protect_inputs(sources, out)
    cameras: set[Camera] = set()
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(2) as writers:
        for source in sources:
            try:
                for name, image in source.frames():
                    width, height = size = (image.shape[1], image.shape[0])
                    try:
                        frame = estimator.estimate(image, camera_for(size), mount)
                    except BlindFrameError as error:
                        yield f"{name}: {error}"
                        continue
                    if frame.camera not in cameras:
                        cameras.add(frame.camera)
                        write_camera(out / f"depth_camera_for_{width}x{height}.yaml", frame.camera)
                    pending.append(writers.submit(write_results, frame, out / name))
                    if len(pending) > _MAX_PENDING:
                        pending.popleft().result()
                    yield None
            except InputError as error:
                yield str(error) if str(source.path) in str(error) else f"{source.path}: {error}"
        for written in pending:
            written.result()


def _protect_inputs(sources: Sequence[Source], out: Path) -> None:
    inputs = {source.path.resolve() for source in sources}
    for source in sources:
        for path in inputs.intersection(result_paths(out.resolve() / source.name)):
            raise InputError(f"A result would replace the input {path}. Choose another --out.")
