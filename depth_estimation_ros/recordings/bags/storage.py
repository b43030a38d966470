"""A bag's messages, whatever its storage. The bag is only ever read."""

import contextlib
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ...errors import InputError
from ...files import scratch_folder
from ...geometry.optical_frame import plain_frame
from ...messages.builders import Messages
from .files import bag_files
from .salvage import WholeRecords, copy_readable_rows
from .transports import VIDEO_TYPES, ZSTD_MAGIC, decompress, unwrapped, zstd


@cache
def typestore() -> Any:
    """Jazzy's types serve every bag, because the messages that we read are the same in each ROS 2 release."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, definition in VIDEO_TYPES.items():
        store.register(get_types_from_msg(definition, name))
    return store


MESSAGES = Messages(lambda name: typestore().types[name], lambda values: values)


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
            self._scratch = self.enter_context(scratch_folder())
            for file in bag_files(path):
                self._add(file)
            if not self.types:
                raise InputError(f"No message in {path} can be read. Give a ROS 2 bag in MCAP or sqlite3.")
            on_failure.pop_all()

    def require_outside(self, out: Path) -> None:
        if self.path.is_dir() and out.resolve().is_relative_to(self.path.resolve()):
            raise InputError(f"{out} is inside the bag. Choose another --out.")

    def warn(self, text: str, key: str = "") -> None:
        """Show a warning once. Of several warnings with the same key, only the first is shown."""
        if (key or text) not in self._warned:
            self._warned.add(key or text)
            self._warn(text)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for file, reader in self._readers:
            connections = [entry for entry in reader.connections if entry.topic in topics]
            # A salvaged file has no index. It is scanned, because the usual reader would then refuse any
            # message that is out of order.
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
            plain = decompress(content) if content[:4] == ZSTD_MAGIC else content
            message = unwrapped(typestore().deserialize_cdr(plain, connection.msgtype), MESSAGES)
        except Exception:
            self.warn(f"Some messages on {connection.topic} are damaged, and are skipped.")
            return None
        if hasattr(message, "header"):  # so that the frames of any two messages can be compared
            message.header.frame_id = plain_frame(message.header.frame_id)
        return message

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
