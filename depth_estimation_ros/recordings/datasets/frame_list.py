"""A list of frames that lives on disk, so that a long one takes no more memory than a short one."""

import os
import pickle
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

from .frames import StoredFrame


class FrameList(Sequence[StoredFrame]):
    """Unpickling is safe here, because the file has no name and holds only what this process wrote.

    Forked workers may read it at the same time.
    """

    def __init__(self, frames: Iterable[StoredFrame]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = array("Q", [0])
        for frame in frames:
            self._ends.append(self._ends[-1] + self._file.write(pickle.dumps(frame)))
        self._file.flush()

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[position] for position in chosen]
        start, end = self._ends[chosen : chosen + 2]
        return pickle.loads(os.pread(self._file.fileno(), end - start, start))
