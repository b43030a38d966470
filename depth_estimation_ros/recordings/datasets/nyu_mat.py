"""NYU Depth V2's labelled `.mat`, with the official `splits.mat` beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat

from ...errors import InputError
from .frames import NYU_CAMERA, Frame


@dataclass(frozen=True)
class MatFrame:
    path: Path
    row: int
    scene: str
    mount: None = None

    @property
    def name(self) -> str:
        return f"{self.scene}/{self.row + 1}"

    def load(self) -> Frame:
        try:
            with h5py.File(self.path, "r") as file:
                # `depths` is in-painted, so the sensor's own is preferred. MATLAB stores axes in reverse.
                depths = file["rawDepths" if "rawDepths" in file else "depths"]
                image, depth = file["images"][self.row].T, depths[self.row].T
        except (OSError, KeyError, IndexError) as error:
            raise InputError(
                f"Cannot read frame {self.name} of {self.path} ({error}). Download it again."
            ) from None
        depth = np.ascontiguousarray(np.where(np.isfinite(depth) & (depth > 0), depth, 0), np.float32)
        return Frame(np.ascontiguousarray(image), depth, NYU_CAMERA.fitted_to(*depth.shape[::-1]), None)


def list_mat(path: Path, for_testing: bool) -> Iterator[MatFrame]:
    splits = path.with_name("splits.mat")
    try:
        with splits.open("rb") as file:
            rows = loadmat(file)["testNdxs" if for_testing else "trainNdxs"].ravel().astype(int) - 1
    except Exception:  # scipy raises many types
        raise InputError(
            f"Cannot read {splits}, which keeps NYU's test frames out of training. Download it from the "
            "page of the indoor segmentation paper, and put it there."
        ) from None
    try:
        with h5py.File(path, "r") as file:
            scenes = ["".join(map(chr, file[cell][()].ravel())) for cell in file["scenes"][()].ravel()]
        yield from (MatFrame(path, int(row), scenes[row]) for row in rows)
    except (OSError, KeyError, IndexError) as error:
        raise InputError(f"{path} is cut short, or is not nyu_depth_v2_labeled.mat ({error}).") from None
