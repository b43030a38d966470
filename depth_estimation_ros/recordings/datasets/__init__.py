"""RGB-D sets, in the layouts that users have. docs/training.md describes each."""

from collections.abc import Iterable
from pathlib import Path

from ...errors import InputError
from .bts import list_bts_file, list_bts_folder
from .frame_list import FrameList
from .frames import Frame, StoredFrame
from .frames_csv import list_csv
from .tum import list_tum

__all__ = ["Frame", "FrameList", "StoredFrame", "list_frames"]
_NYU_MAT = "nyu_depth_v2_labeled.mat"


def list_frames(source: Path, for_testing: bool = False) -> FrameList:
    """In a layout with an official split, `for_testing` chooses the test frames over the training frames."""
    frames = FrameList(_frames(source, for_testing))
    if not frames:
        raise InputError(
            f"{source} gives no pair of image and depth. Give a folder with a frames.csv, a TUM sequence, "
            f"NYU in the BTS layout, or {_NYU_MAT}."
        )
    return frames


def _frames(source: Path, for_testing: bool) -> Iterable[StoredFrame]:
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if source.is_dir():
        known = (source / name for name in ("frames.csv", "rgb.txt", _NYU_MAT))
        if not (index := next(filter(Path.exists, known), None)):
            return list_bts_folder(source, for_testing)
        source = index
    if source.suffix.lower() == ".mat":
        from .nyu_mat import list_mat  # needs the [train] extra

        return list_mat(source, for_testing)
    if source.name == "rgb.txt":
        return list_tum(source.parent)
    return list_bts_file(source) if source.suffix.lower() == ".txt" else list_csv(source)
