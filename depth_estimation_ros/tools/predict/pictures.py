"""Runs the estimator over files."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from ...arrays import Pixels
from ...errors import BlindFrameError, InputError
from ...messages.observing import Rig
from ...observation import Observation
from ...recordings.pictures import Source
from ..estimator_pool import EstimatorPool
from .results import frame_stems, remove_results, result_paths, write_camera, write_results

Outcome = tuple[Source, Path, InputError | None]


def predict(
    sources: Sequence[Source],
    pool: EstimatorPool,
    rig: Rig,
    out: Path,
) -> Iterator[str | None]:
    """Yields None for each frame done, and the reason for each frame or file that was skipped."""
    _protect_inputs(sources, out)
    sizes: set[tuple[int, int]] = set()
    given_up: set[Source] = set()

    def predict_frame(source: Source, name: Path, load: Callable[[], Pixels]) -> Outcome:
        try:
            image = load()
            width, height = size = (image.shape[1], image.shape[0])
            frame = pool.estimate_alone(Observation(image, rig.camera(size)[0], rig.mount))
        except InputError as error:
            if not source.is_video:
                remove_results(out / name)  # an earlier run's would pass for this one's
            return source, name, error
        if size not in sizes:
            sizes.add(size)
            write_camera(out / f"depth_camera_for_{width}x{height}.yaml", frame.camera)
        write_results(frame, out / name)
        return source, name, None

    def jobs() -> Iterator[Callable[[], Outcome]]:
        for source in sources:
            if source.is_video:  # an earlier video of this name may have been longer
                for stem in frame_stems(out / source.name):
                    remove_results(stem)
            for name, load in source.frames(rig.calibration):
                if source in given_up:
                    break
                yield partial(predict_frame, source, name, load)

    for source, name, error in pool.run(jobs()):
        if error is None:
            yield None
        elif isinstance(error, BlindFrameError):
            yield f"{name}: {error}"
        elif source not in given_up:
            given_up.add(source)
            yield str(error) if str(source.path) in str(error) else f"{source.path}: {error}"


def _protect_inputs(sources: Sequence[Source], out: Path) -> None:
    inputs = {source.path.resolve() for source in sources}
    for source in sources:
        place = out.resolve() / source.name
        stems = frame_stems(place) if source.is_video else [place]
        for path in inputs.intersection(path for stem in stems for path in result_paths(stem)):
            raise InputError(f"A result would replace the input {path}. Choose another --out.")
