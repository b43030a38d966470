"""A bag's messages, whatever its storage. The bag is only ever read."""

import contextlib
import re
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from ...errors import InputError
from .files import bag_files
from .salvage import WholeRecords, copy_readable_rows

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MAX_MESSAGE_BYTES = 1 << 29


@cache
def typestore() -> Any:
    """The messages that we read are the same in every ROS 2 release."""
    return get_typestore(Stores.ROS2_JAZZY)


class Record(NamedTuple):
    topic: str
    time: int  # when it was recorded, in nanoseconds
    message: Any


class Bag(contextlib.ExitStack):
    """Its files are read one by one, so that a damaged one, or a lost metadata.yaml, spoils nothing else."""

    def __init__(self, path: Path, warn: Callable[[str], object]) -> None:
        super().__init__()
        self.path, self._warn = path, warn
        self._warned: set[str] = set()
        self._readers: list[tuple[Path, Any]] = []
        self.types: dict[str, str] = {}
        self.counts: dict[str, int] = {}
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self._scratch = Path(self.enter_context(tempfile.TemporaryDirectory()))
            for file in bag_files(path):
                self._add(file)
            if not self.types:
                raise InputError(f"No message in {path} can be read. Give a ROS 2 bag in MCAP or sqlite3.")
            on_failure.pop_all()

    def require_outside(self, out: Path) -> None:
        if self.path.is_dir() and out.resolve().is_relative_to(self.path.resolve()):
            raise InputError(f"{out} is inside the bag. Choose another --out.")

    def warn(self, text: str, key: str = "") -> None:
        """Each text is shown once, and so is the first of several that share a key."""
        if (key or text) not in self._warned:
            self._warned.add(key or text)
            self._warn(text)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for file, reader in self._readers:
            connections = [entry for entry in reader.connections if entry.topic in topics]
            # A salvaged file has no index, and the reader would refuse its slightest disorder.
            read = reader.storage.messages_scan if isinstance(reader.path, WholeRecords) else reader.messages
            try:
                for connection, time, content in read(connections) if connections else ():
                    if (message := self._deserialised(content, connection)) is not None:
                        yield Record(connection.topic, time, message)
            except Exception as error:  # each storage and compression raises its own types
                self.warn(f"{file.name} is damaged ({error}). Using what comes before the damage.")

    def first(self, topic: str) -> Any:
        return next((record.message for record in self.records([topic])), None)

    def _deserialised(self, content: bytes, connection: Any) -> Any:
        try:
            if content[:4] == _ZSTD_MAGIC:
                content = zstd.ZstdDecompressor().decompress(content, _MAX_MESSAGE_BYTES)
            return typestore().deserialize_cdr(content, connection.msgtype)
        except Exception:
            self.warn(f"Some messages on {connection.topic} are damaged, and are skipped.")
            return None

    def _add(self, file: Path) -> None:
        plain = self._decompressed(file) if file.suffix == ".zstd" else file
        try:
            reader = self.enter_context(Reader(plain))
        except Exception:
            try:
                is_mcap = plain.suffix == ".mcap"
                whole: Any = WholeRecords(plain) if is_mcap else copy_readable_rows(plain, self._scratch)
                reader = self.enter_context(Reader(whole))
            except Exception as error:
                self.warn(f"{file.name} cannot be read ({error}), and is skipped.")
                return
            self.warn(
                f"{file.name} is cut short. Using the {reader.message_count} messages that can be read."
            )
        self._readers.append((file, reader))
        for connection in reader.connections:
            if connection.msgcount:
                self.types[connection.topic] = connection.msgtype
                self.counts[connection.topic] = self.counts.get(connection.topic, 0) + connection.msgcount

    def _decompressed(self, file: Path) -> Path:
        plain = self._scratch / re.sub(r"\.zstd$", "", file.name)
        # Whatever came out before a cut is then salvaged like any other short file.
        tolerance = contextlib.suppress(EOFError, zstd.ZstdError, FileNotFoundError)
        with plain.open("wb") as out, tolerance, zstd.open(file) as packed:
            while block := packed.read1(1 << 20):
                out.write(block)
        return plain
